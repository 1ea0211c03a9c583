/* Batch norm's variance is right however far its input is from zero, and costs no more near it. */
#include "base/numbers.h"
#include "compile/rewrite.h"
#include "support/programs.h"

#define CONV "{type: conv, filters: 2, kernel: 1, bias: false}, "
#define BIASED "{type: conv, filters: 2, kernel: 1}, "
#define FAR "{type: expr, value: input + 1e4}, "
#define NORM "{type: batch_norm, momentum: 1, name: norm}, "

static Program normalized(Arena *arena, const char *layers, bool bytes)
{
    Field *x = arena_copy(arena, &(Field)REAL_FIELD("x", 6, 6, 1), sizeof *x);
    x->bytes = bytes;
    x->scale = bytes ? 1.0 / 255 : 1;
    const char *yaml = arena_format(arena,
                                    "{model: [%s global_avg_pool], loss: mean(output),"
                                    " optimizer: {type: sgd, lr: 0}, train: {batch_size: 8}}",
                                    layers);
    return test_program(arena, yaml, (Fields){x, 1}, 7);
}

BACKEND_TEST(the_variance_is_right_far_from_zero)
{
    static const struct {
        const char *why, *layers;
        bool bytes;
        float data, bias;
    } cases[] = {
        {"data that is far off", CONV NORM, .data = 1e4F},
        {"the same with no convolution", NORM, .data = 1e4F},
        {"a bias", BIASED NORM, true, .bias = 1e4F},
        {"a bias further back", BIASED CONV NORM, true, .bias = 1e4F},
        {"a constant before the convolution", FAR CONV NORM, .bytes = true},
        {"a constant after an earlier norm", CONV "batch_norm, " FAR NORM, .bytes = true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Program program = normalized(arena, cases[i].layers, cases[i].bytes);
        Trial trial = trial_new(arena, (Graph *)program.train, 7, 8, 256);
        for (int k = 0; !cases[i].bytes && k < 7 * 6 * 6; k++)
            ((float *)trial.set.columns[0].rows)[k] += cases[i].data;
        if (cases[i].bias)
            *trial_tensor(&trial, "conv1.bias") = cases[i].bias;
        int64_t at = trial_tensor(&trial, "norm.running_var") - trial.state;
        float found = trial_run(arena, &trial, test_backend(device)).state[at];
        trial_advance(arena, &trial);
        CHECK_CLOSE(found / trial.state[at], 1, 0.01);
    }
}

/* The longest chain of sums over the batch that the variance waits for. */
static int sums_before_variance(Arena *arena, const Program *program, Target target)
{
    Error error;
    const Graph *g = pass_rewrite(arena, program->train, &target, 1, &error);
    CHECK_OK(g, error);
    int *depths = ARENA_ARRAY(arena, int, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; i < op_arity(node->op); i++)
            depths[value] = (int)max64(depths[value], depths[node->in[i]]);
        depths[value] += node->op == OP_BATCH_SUM;
    }
    VEC_EACH (assignment, g->assignments)
        if (assignment->slot == state_find(g->state, "norm.running_var"))
            return depths[assignment->value];
    FAIL("the variance is not stored");
}

TEST(a_norm_waits_for_one_sum_unless_it_is_the_first_over_floats)
{
    static const struct {
        const char *why, *layers;
        bool bytes;
        Precision precision;
        int sums;
    } cases[] = {
        {"bytes", CONV NORM, true, PRECISION_TF32, 1},
        {"a bias is its own shift", BIASED NORM, true, PRECISION_TF32, 1},
        {"a second norm", CONV "batch_norm, relu, " BIASED NORM, true, PRECISION_TF32, 2},
        {"floats in bf16", BIASED NORM, false, PRECISION_BF16, 1},
        {"other floats", CONV NORM, false, PRECISION_TF32, 2},
        {"and a second norm after them", CONV "batch_norm, " CONV NORM, false, PRECISION_TF32, 3},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Program program = normalized(arena, cases[i].layers, cases[i].bytes);
        Target target = target_typical_gpu(cases[i].precision, ENGINE_AUTO);
        CHECK_INT(sums_before_variance(arena, &program, target), cases[i].sums);
    }
}
