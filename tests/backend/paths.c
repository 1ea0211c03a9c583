/* Models that each take a rare path through the compiler, against the oracle. The plan is checked
 * first, so that no row can quietly stop covering what it is for. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/kernel.h"
#include "support/plan_checks.h"
#include "support/programs.h"

#include <string.h>

static bool unfolds(const Plan *plan)
{
    bool any = false;
    VEC_EACH (step, plan->steps) {
        if (step->kind == STEP_PRODUCT && step->product.op == OP_CONV &&
            step->product.gives == GIVES_Y) {
            if (step->product.window.size[0] > 1)
                return false;
            any = true;
        }
    }
    return any;
}

static bool sums_while_pooling(const Plan *plan)
{
    VEC_EACH (step, plan->steps) {
        bool finds_winner = false;
        VEC_EACH (result, step->kernel.results)
            finds_winner |= plan->buffers.items[result->buffer].storage == STORAGE_U8;
        if (finds_winner && kernel_reduces(&step->kernel))
            return true;
    }
    return false;
}

static bool refetches(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        VEC_EACH (fetch, launch->fetches)
            for (const Fetch *other = launch->fetches.items; other < fetch; other++)
                if (other->from == fetch->from)
                    return true;
    return false;
}

/* Whether a resident step reads from device memory what an earlier one of its launch wrote. */
static bool evicts(const Plan *plan)
{
    Arena scratch = {0};
    const int *writers = plan_writers(plan, &scratch);
    bool any = false;
    VEC_EACH (step, plan->steps) {
        Accesses reads = step_reads(plan, step, &scratch);
        VEC_EACH (read, reads)
            any |= plan->buffers.items[read->buffer].space == SPACE_SCRATCH &&
                   plan->steps.items[writers[read->buffer]].wave == step->wave;
    }
    arena_free(&scratch);
    return any;
}

static bool takes_several_rows(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->kind == LAUNCH_RESIDENT && launch->rows > 1)
            return true;
    return false;
}

static bool mixes_engines(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->cleared.count)
            return true;
    return false;
}

static bool trails(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->trails_until)
            return true;
    return false;
}

typedef struct {
    const char *why, *layers;
    Field x;
    int batch_size;
    Precision precision;
    Engine engine;
    bool (*takes_path)(const Plan *plan);
} PathCase;

#define DENSE(units) "{type: dense, units: " #units ", activation: tanh}, "
#define NORMALIZED_POOL                                                                            \
    "tanh, {type: conv, filters: 6, kernel: 3, bias: false}, {type: batch_norm, activation: "      \
    "relu}, "                                                                                      \
    "max_pool, flatten, "

static const PathCase cases[] = {
    {"a thin convolution is unfolded, whatever its stride, padding and dilation",
     "{type: conv, filters: 5, kernel: [2, 3], stride: [2, 1], padding: 1, dilation: [1, 2], "
     "activation: tanh}, flatten, ",
     REAL_FIELD("x", 7, 9, 3), 5, PRECISION_BF16, ENGINE_RESIDENT, unfolds},
    {"a pool's kernel sums a batch norm's statistics", NORMALIZED_POOL, REAL_FIELD("x", 8, 10, 2),
     5, PRECISION_FP32, ENGINE_LIBRARY, sums_while_pooling},
    {"and so it does in a resident block", NORMALIZED_POOL, REAL_FIELD("x", 8, 10, 2), 5,
     PRECISION_FP32, ENGINE_RESIDENT, sums_while_pooling},
    {"weights that do not all fit in shared memory are fetched again for the backward pass",
     DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64)
         DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64) DENSE(64),
     REAL_FIELD("x", 64), 3, PRECISION_FP32, ENGINE_RESIDENT, refetches},
    {"values that do not fit stay in device memory",
     DENSE(15) DENSE(15) DENSE(15) DENSE(15) "flatten, ", REAL_FIELD("x", 1001, 2), 3,
     PRECISION_FP32, ENGINE_RESIDENT, evicts},
    {"blocks take several rows where there are more than multiprocessors",
     "{type: conv, filters: 3, kernel: 2, activation: tanh}, flatten, ", REAL_FIELD("x", 3, 4, 1),
     401, PRECISION_FP32, ENGINE_RESIDENT, takes_several_rows},
    {"a library takes whole batches from resident blocks, and gives them back",
     DENSE(300) DENSE(301), REAL_FIELD("x", 7), 5, PRECISION_FP32, ENGINE_AUTO, mixes_engines},
    {"a library's weight gradients trail behind the backward pass", DENSE(9) DENSE(7) DENSE(5),
     REAL_FIELD("x", 6), 5, PRECISION_FP32, ENGINE_LIBRARY, trails},
};

/* A full batch and a short one. A batch norm's scales are negative, zero and positive in turn,
 * since a pool that is moved ahead of them must then take the least, anything and the largest. */
static Trial path_trial(Arena *arena, const PathCase *row)
{
    Trial trial =
        classifier_trial(arena, row->layers, row->x, row->batch_size, row->batch_size + 2);
    for (int i = 0; strstr(row->layers, "batch_norm") && i < 6; i++) {
        trial_tensor(&trial, "batch_norm1.weight")[i] = (float)(i % 3 - 1);
        trial_tensor(&trial, "batch_norm1.bias")[i] = 0.25F;
    }
    trial.label = row->why;
    return trial;
}

TEST(each_row_takes_its_path)
{
    for (const PathCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        test_context("%s", row->why);
        Plan plan = checked_plan(arena, path_trial(arena, row).graph,
                                 target_typical_gpu(row->precision, row->engine), row->batch_size);
        CHECK(row->takes_path(&plan));
    }
}

static void check_rows(Arena *arena, bool gpu)
{
    for (const PathCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        Backend *backend = test_backend(gpu ? (TestDevice){true, row->precision, row->engine}
                                            : (TestDevice){.gpu = false});
        Trial trial = path_trial(arena, row);
        trial_check(arena, &trial, backend);
    }
}

TEST(agree_with_the_oracle_cpu)
{
    check_rows(arena, false);
}

TEST(agree_with_the_oracle_gpu)
{
    check_rows(arena, true);
}
