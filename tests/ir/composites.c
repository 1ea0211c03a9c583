/* A composite's own gradient is that of its decomposition, and so are the forms that a back end
 * gives it. */
#include "base/numbers.h"
#include "ir/build.h"
#include "ir/composite.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/trial.h"

static Value softmax(Sketch *s, Value x)
{
    return ir_softmax(s->g, x);
}

static Value log_softmax(Sketch *s, Value x)
{
    return ir_log_softmax(s->g, x);
}

static Value smoothed_cross_entropy(Sketch *s, Value x)
{
    Shape shape = ir_shape(s->g, x);
    double classes = (double)shape_channels(shape);
    shape.dim[shape.rank - 1] = 1;
    Value unit = ir_abs(s->g, sketch_field(s, shape, STORAGE_F32));
    return ir_cross_entropy(s->g, x, ir_floor(s->g, ir_scale(s->g, unit, classes)), 0.2);
}

static Value layer_norm(Sketch *s, Value x)
{
    return ir_standardize(s->g, x, 1U << 2, 1e-3);
}

static Value group_norm(Sketch *s, Value x)
{
    return ir_standardize(s->g, x, 1U << 0 | 1U << 2, 1e-3);
}

static Value rms_norm(Sketch *s, Value x)
{
    return ir_rms_normalize(s->g, x, 1U << 1 | 1U << 2, 1e-3);
}

static Value norm_of_a_weight(Sketch *s, Value x)
{
    Value repeated = ir_broadcast(s->g, sketch_input(s, SHAPE(5)), ir_shape(s->g, x));
    return ir_mul(s->g, layer_norm(s, repeated), x);
}

/* The same mean is a node of the norm's decomposition. */
static Value norm_and_its_mean(Sketch *s, Value x)
{
    return ir_mul(s->g, layer_norm(s, x), ir_scale(s->g, ir_sum(s->g, x, 2, 1), 1.0 / 5));
}

static Value mean_alone(Sketch *s, Value x)
{
    return ir_mul(s->g, x, ir_batch_moments(s->g, x).mean);
}

static Value variance_alone(Sketch *s, Value x)
{
    return ir_mul(s->g, x, ir_batch_moments(s->g, x).variance);
}

static Value batch_norm(Sketch *s, Value x)
{
    Graph *g = s->g;
    Shape channels = SHAPE(shape_channels(ir_shape(g, x)));
    Moments moments = ir_batch_moments(g, x);
    Value inverse = ir_div(g, ir_const(g, 1), ir_sqrt(g, ir_shift(g, moments.variance, 1e-3)));
    Value weight = sketch_input(s, channels);
    Value shift = ir_mul(g, moments.mean, ir_mul(g, weight, inverse));
    return ir_rescale(g, x, weight, inverse, ir_sub(g, sketch_input(s, channels), shift));
}

static Value conv_block(Sketch *s, Value x)
{
    Graph *g = s->g;
    x = ir_conv(g, x, sketch_input(s, SHAPE(3, 1, 1, 5)), window_square(1, 1));
    return ir_max_pool(g, ir_relu(g, batch_norm(s, x)), window_square(2, 2));
}

static const struct {
    const char *why;
    Value (*build)(Sketch *s, Value x);
} cases[] = {
    {"softmax", softmax},
    {"log softmax", log_softmax},
    {"cross-entropy", smoothed_cross_entropy},
    {"a norm over the last axis", layer_norm},
    {"a norm over axes that are apart", group_norm},
    {"a norm that does not centre", rms_norm},
    {"a norm of what is the same in every row", norm_of_a_weight},
    {"a node of a decomposition that is read from outside", norm_and_its_mean},
    {"the first result alone", mean_alone},
    {"the second result alone", variance_alone},
    {"both results", batch_norm},
    {"moments that are rewritten, and a pool that moves", conv_block},
};

static Value build_case(Sketch *s, int row)
{
    s->g->label = cases[row].why;
    return cases[row].build(s, sketch_input(s, shape_batched(SHAPE(4, 6, 5))));
}

TEST(composites_match_finite_differences)
{
    for (int row = 0; row < COUNT_OF(cases); row++) {
        test_context("%s", cases[row].why);
        Sketch s = sketch_new(arena);
        Value loss = sketch_loss(&s, build_case(&s, row));
        CHECK(s.g->composites.count > 0);
        Trial trial = trial_new(arena, s.g, 3, 3, 0);
        trial_check_gradients(arena, &trial, loss);
    }
}

/* A full batch and a short one. */
BACKEND_TEST(composites)
{
    Sketch s = sketch_new(arena);
    for (int row = 0; row < COUNT_OF(cases); row++) {
        s.inputs.count = 0;
        Value y = build_case(&s, row);
        Value gradient = 0;
        ir_gradients(s.g, sketch_loss(&s, y), s.inputs.items, 1, &gradient);
        graph_output(s.g, cases[row].why, y);
        graph_output(s.g, arena_format(arena, "%s: gradient", cases[row].why), gradient);
    }
    Trial trial = trial_new(arena, s.g, 7, 5, 0);
    trial_check(arena, &trial, test_backend(device));
}

TEST(a_composite_that_simplifies_to_its_operand_is_not_recorded)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_input(&s, SHAPE(3));
    Value one = ir_const(s.g, 1);
    CHECK(ir_rescale(s.g, x, one, one, ir_const(s.g, 0)) == x);
    CHECK(!composite_of(s.g, x));
}
