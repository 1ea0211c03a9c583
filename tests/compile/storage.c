/* Which values `precision: bf16` rounds. */
#include "compile/storage.h"
#include "ir/build.h"
#include "support/op_cases.h"
#include "support/test.h"

static Value dense(Sketch *s, Value x, int units)
{
    Shape weight = SHAPE(units, shape_channels(ir_shape(s->g, x)));
    return ir_matmul(s->g, x, sketch_input(s, weight));
}

static bool is_bf16(const Sketch *s, Value x)
{
    return graph_node(s->g, x)->storage == STORAGE_BF16;
}

/* The rank of the values decides nothing. */
TEST(wide_hidden_activations_are_bf16_and_what_a_user_sees_is_not)
{
    const Shape shapes[] = {SHAPE(64), SHAPE(3, 64), SHAPE(2, 3, 64), SHAPE(2, 2, 3, 64)};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        test_context("rank %d", shapes[i].rank);
        Sketch s = sketch_new(arena);
        Graph *g = s.g;
        Value x = sketch_field(&s, shapes[i], STORAGE_F32);
        Value wide = dense(&s, x, 128);
        Value activation = ir_tanh(g, ir_add(g, wide, sketch_input(&s, SHAPE(128))));
        Value statistic = ir_sum(g, activation, -1, 1);
        Value branch = dense(&s, ir_sub(g, activation, statistic), 64);
        Value stream = ir_add(g, x, branch);
        Value narrow = dense(&s, stream, 8);
        Value latent = dense(&s, narrow, 128);
        Value logits = dense(&s, latent, 1000);
        graph_output(g, "latent", ir_exp(g, latent));
        graph_meter(g, "loss", sketch_loss(&s, logits));
        pass_choose_storage(g);
        CHECK(is_bf16(&s, wide) && is_bf16(&s, activation) && is_bf16(&s, branch));
        CHECK(!is_bf16(&s, statistic) && !is_bf16(&s, stream) && !is_bf16(&s, narrow));
        CHECK(!is_bf16(&s, latent) && !is_bf16(&s, logits));
    }
}

/* A product rounds its operand, but a loss that compares with that image must not see it so. */
TEST(an_image_that_is_also_the_target_stays_exact)
{
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    Value x = ir_scale(g, sketch_field(&s, SHAPE(4, 4, 8), STORAGE_U8), 1 / 255.0);
    Value hidden = ir_conv(g, x, sketch_input(&s, SHAPE(8, 1, 1, 8)), window_square(1, 1));
    Value y = ir_conv(g, hidden, sketch_input(&s, SHAPE(8, 1, 1, 8)), window_square(1, 1));
    Value error = ir_sub(g, y, x);
    graph_meter(g, "loss", sketch_loss(&s, error));
    pass_choose_storage(g);
    CHECK(is_bf16(&s, hidden) && !is_bf16(&s, x) && !is_bf16(&s, error));
}
