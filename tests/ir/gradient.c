#include "ir/gradient.h"

#include "ir/build.h"
#include "support/op_cases.h"
#include "support/trial.h"

TEST(every_op_matches_finite_differences)
{
    /* These have no gradient: the compiler makes them, or they follow the backward pass. */
    bool checked[OP_COUNT] = {
        [OP_NONE] = true,       [OP_COPY] = true,      [OP_PATCHES] = true,
        [OP_ALL_REDUCE] = true, [OP_ATTENTION] = true, [OP_ATTENTION_GRAD] = true,
        [OP_RESULT] = true};
    checked[OP_RECUR] = checked[OP_RECUR_GRAD] = true; /* in tests/backend/recurrent.c */
    checked[OP_POOLED_CONV_GRAD] = true;               /* in tests/backend/convolutions.c */
    checked[OP_BIASED_MATMUL] = checked[OP_RECTIFIED_MATMUL] = true; /* in tests/backend/biases.c */
    checked[OP_CROSS_ENTROPY] = true; /* in tests/backend/cross_entropy.c */
    for (const OpCase *row = op_cases; row < op_cases + op_case_count; row++) {
        if (row->large)
            continue;
        test_context("%s", row->why);
        Sketch s = sketch_new(arena);
        Value loss = sketch_loss(&s, op_case_build(&s, row));
        Trial trial = trial_new(arena, s.g, 3, 3, 10);
        trial_check_gradients(arena, &trial, loss);

        /* The ops that only gradients make are checked by the rows of the ops that they are for. */
        bool present = false;
        VEC_EACH (node, s.g->nodes) {
            present |= node->op == row->op;
            checked[node->op] |= node->op == row->op || op_kind(node->op) == OP_KIND_POOL ||
                                 op_kind(node->op) == OP_KIND_PRODUCT;
        }
        CHECK(present);
    }
    for (Op op = OP_NONE; op < OP_COUNT; op++)
        if (!checked[op])
            FAIL("%s has no row in tests/support/op_cases.c", op_name(op));
}

static Value stopped(Graph *g, Value x)
{
    return ir_add(g, x, ir_stop_grad(g, ir_exp(g, x)));
}

static Value largest(Graph *g, Value x)
{
    return ir_largest(g, x, 0, 3);
}

static Value pooled(Graph *g, Value x)
{
    return ir_max_pool(g, x, window_square(2, 2));
}

static Value at_least_zero(Graph *g, Value x)
{
    return ir_max(g, x, ir_const(g, 0));
}

/* Where finite differences have no say, PyTorch does. */
TEST(gradients_at_kinks_and_ties)
{
    static const struct {
        const char *why;
        Value (*build)(Graph *g, Value x);
        float x[4], wanted[4];
    } cases[] = {
        {"nothing passes a stop", stopped, {1, 2, 3, 4}, {1, 1, 1, 1}},
        {"tied maxima share", largest, {2, 1, 2, 0}, {0.5F, 0, 0.5F, 0}},
        {"a pool's first maximum takes all", pooled, {1, 2, 2, 0}, {0, 1, 0, 0}},
        {"max splits a tie", at_least_zero, {-1, 0, 1, 0}, {0, 0.5F, 1, 0.5F}},
        {"relu is flat at zero", ir_relu, {-1, 0, 1, 0}, {0, 0, 1, 0}},
        {"abs is flat at zero", ir_abs, {-1, 0, 1, 0}, {-1, 0, 1, 0}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_context("%s", cases[i].why);
        Sketch s = sketch_new(arena);
        Graph *g = s.g;
        Value x = sketch_input(&s, SHAPE(2, 2, 1));
        Value loss = ir_batch_sum(g, ir_sum_per_sample(g, cases[i].build(g, x)), 0);
        Value gradient = 0;
        ir_gradients(g, loss, &x, 1, &gradient);
        Trial trial = trial_new(arena, g, 1, 1, 0);
        double state[] = {cases[i].x[0], cases[i].x[1], cases[i].x[2], cases[i].x[3]};
        Oracle oracle = oracle_evaluate(arena, g, state, NULL, &trial.cursor, 0, false);
        for (int k = 0; k < 4; k++)
            CHECK_CLOSE(oracle.values[gradient][k], cases[i].wanted[k], 0);
    }
}

/* The builder moves a pool ahead of a scale, a bias and a relu. A minimum that changes nothing
 * stands in its way, and so gives what the layers mean. */
TEST(a_pool_moved_ahead_of_a_scale_changes_nothing)
{
    enum { CHANNELS = 3, PIXELS = 16, POOLED = 4 };
    Sketch s = sketch_new(arena);
    Graph *g = s.g;
    const Value wrt[] = {sketch_input(&s, SHAPE(CHANNELS)),
                         sketch_input(&s, shape_batched(SHAPE(4, 4, CHANNELS)))};
    Value deviation = ir_sqrt(g, ir_shift(g, ir_iota(g, CHANNELS), 2));
    Value inverse = ir_div(g, ir_const(g, 1), deviation);
    Value image = ir_relu(g, ir_rescale(g, wrt[1], wrt[0], inverse, ir_sin(g, deviation)));
    const Value pools[] = {pooled(g, image), pooled(g, ir_min(g, image, ir_const(g, 1e9)))};
    CHECK(graph_node(g, pools[0])->op == OP_RELU && graph_node(g, pools[1])->op == OP_MAX_POOL);
    Value gradients[2][2];
    for (int i = 0; i < 2; i++)
        ir_gradients(g, ir_batch_sum(g, ir_sum_per_sample(g, pools[i]), 0), wrt, 2, gradients[i]);

    Trial trial = trial_new(arena, g, 1, 1, 0);
    double *state = ARENA_ARRAY(arena, double, g->state->floats);
    state[0] = -0.7;
    state[1] = 0.4;
    state[2] = 0;
    Oracle oracle = oracle_evaluate(arena, g, state, &trial.set, &trial.cursor, 0, false);
    for (int k = 0; k < POOLED * CHANNELS; k++)
        CHECK_CLOSE(oracle.values[pools[0]][k], oracle.values[pools[1]][k], 1e-12);
    for (int k = 0; k < PIXELS * CHANNELS; k++)
        CHECK_CLOSE(oracle.values[gradients[0][1]][k], oracle.values[gradients[1][1]][k], 1e-12);
    /* At a scale of zero all of a window ties, and any of its pixels gives a true slope. */
    for (int k = 0; k < CHANNELS - 1; k++)
        CHECK_CLOSE(oracle.values[gradients[0][0]][k], oracle.values[gradients[1][0]][k], 1e-12);
}
