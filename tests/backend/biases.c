/* Dense layers whose bias and relu a library applies. */
#include "base/numbers.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "support/op_cases.h"
#include "support/plan_checks.h"
#include "support/trial.h"

enum { STEPS = 3, WIDTH = 72, BATCH = 6, SAMPLES = 9 };

static Value dense(Sketch *s, Value x, int units)
{
    Value w = sketch_input(s, SHAPE(units, shape_channels(ir_shape(s->g, x))));
    Value product = ir_matmul(s->g, x, w);
    return ir_add(s->g, product, sketch_input(s, SHAPE(units)));
}

static Value with_relu(Sketch *s, Value x)
{
    return dense(s, ir_relu(s->g, dense(s, x, WIDTH)), 5);
}

static Value with_no_activation(Sketch *s, Value x)
{
    return dense(s, dense(s, dense(s, x, WIDTH), WIDTH), 5);
}

static Value flattened(Sketch *s, Value x)
{
    Value hidden = ir_relu(s->g, dense(s, x, WIDTH));
    return dense(s, ir_reshape(s->g, hidden, SHAPE(STEPS * WIDTH)), 5);
}

static Value with_tanh(Sketch *s, Value x)
{
    return dense(s, ir_tanh(s->g, dense(s, x, WIDTH)), 5);
}

static Value read_before_its_relu(Sketch *s, Value x)
{
    Value hidden = dense(s, x, WIDTH);
    return ir_add(s->g, dense(s, ir_relu(s->g, hidden), 5), dense(s, hidden, 5));
}

static Value ragged(Sketch *s, Value x)
{
    return dense(s, ir_relu(s->g, dense(s, x, WIDTH + 1)), 5);
}

static Value shifted_by_step(Sketch *s, Value x)
{
    Value y = ir_matmul(s->g, x, sketch_input(s, SHAPE(WIDTH, WIDTH)));
    return dense(s, ir_add(s->g, y, sketch_input(s, SHAPE(STEPS, 1))), 5);
}

/* A weight moves by the sum, over the live rows, of one layer's result times another's. */
static Value multiplied_over_the_batch(Sketch *s, Value x)
{
    Graph *g = s->g;
    Value first = dense(s, x, WIDTH);
    Value second = dense(s, x, WIDTH);
    Node sum = {OP_MATMUL, {first, second}, SHAPE(WIDTH, WIDTH), .as.contraction.gives = GIVES_W};
    graph_assign(g, sketch_slot(s, SLOT_PARAMETER, sum.shape, 1), graph_add(g, sum));
    return dense(s, x, 5);
}

static const struct {
    const char *why;
    Value (*build)(Sketch *s, Value x);
    int biases, relus; /* the products that have each epilogue */
} cases[] = {
    {"a relu between two layers", with_relu, 0, 1},
    {"only biases between three", with_no_activation, 2, 0},
    {"a reshape takes a copy, which can apply them", flattened, 0, 0},
    {"another activation takes the bias with it", with_tanh, 0, 0},
    {"a sum that has another reader keeps its sign", read_before_its_relu, 1, 0},
    {"a result that is not in whole chunks", ragged, 0, 0},
    {"a parameter that is not one for each channel", shifted_by_step, 0, 0},
    {"one operand of a sum over the batch must keep zeros in its dead rows",
     multiplied_over_the_batch, 1, 0},
};

/* A full batch and a short one. Only the last layer follows its gradient, since rounding flips the
 * gradient of a relu near zero. The others grow, so that a stale copy of a bias would show. */
static Trial case_trial(Arena *arena, int row)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value y = cases[row].build(&s, sketch_field(&s, SHAPE(STEPS, WIDTH), STORAGE_F32));
    graph_output(g, "y", y);
    const int count = s.inputs.count;
    Value loss = sketch_loss(&s, y);
    for (int i = 0; i < count; i++) {
        Value parameter = s.inputs.items[i];
        Value change = parameter;
        if (i >= count - 2)
            ir_gradients(g, loss, &parameter, 1, &change);
        graph_assign(g, graph_node(g, parameter)->as.slot, ir_add(g, parameter, change));
    }
    Trial trial = trial_new(arena, g, SAMPLES, BATCH, 0);
    trial.label = cases[row].why;
    return trial;
}

TEST(a_library_applies_only_what_the_next_product_reads)
{
    for (int row = 0; row < COUNT_OF(cases); row++) {
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
            test_context("%s, in %s", cases[row].why, precision_name(precision));
            Target target = target_typical_gpu(precision, ENGINE_LIBRARY);
            Plan plan = checked_plan(arena, case_trial(arena, row).graph, target, BATCH);
            int counts[LIBRARY_BIAS_RELU + 1] = {0};
            VEC_EACH (step, plan.steps)
                counts[step->product.library_epilogue]++;
            CHECK_INT(counts[LIBRARY_BIAS], cases[row].biases);
            CHECK_INT(counts[LIBRARY_BIAS_RELU], cases[row].relus);
        }
    }
}

static void layers_agree_with_the_oracle(Arena *arena, TestDevice device)
{
    for (int row = 0; row < COUNT_OF(cases); row++) {
        Trial trial = case_trial(arena, row);
        trial_check(arena, &trial, test_backend(device));
    }
}
BACKEND_VARIANT(layers_agree_with_the_oracle, cpu, false, .precision = PRECISION_FP32)
BACKEND_VARIANT(layers_agree_with_the_oracle, gpu_fp32, true, PRECISION_FP32, ENGINE_LIBRARY)
BACKEND_VARIANT(layers_agree_with_the_oracle, gpu_tf32, true, PRECISION_TF32, ENGINE_LIBRARY)
BACKEND_VARIANT(layers_agree_with_the_oracle, gpu_bf16, true, PRECISION_BF16, ENGINE_LIBRARY)
