/* Models that each put a resident block to a particular use, against the oracle. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "support/plan_cases.h"

#include <string.h>

static bool takes_all_products(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->kind == LAUNCH_LIBRARY)
            return false;
    return true;
}

static bool sums_gradients_in_blocks(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->kernel.per_block &&
            step->product.implementation == &resident_tiles_implementation)
            return takes_all_products(plan);
    return false;
}

static bool streams(const Plan *plan, Gives gives)
{
    VEC_EACH (step, plan->steps)
        if (step_streams_weights(step) && step->product.gives == gives)
            return true;
    return false;
}

static bool streams_both_ways(const Plan *plan)
{
    return streams(plan, GIVES_Y) && streams(plan, GIVES_X);
}

static bool spills(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        VEC_EACH (fetch, launch->fetches)
            if (plan->buffers.items[fetch->from].shape.batched)
                return plan->launches.count == 2;
    return false;
}

static bool stretches(const Plan *plan)
{
    VEC_EACH (w, plan->steps)
        VEC_EACH (x, plan->steps)
            if (w->product.gives == GIVES_W && x->product.gives == GIVES_X &&
                strcmp(w->label, x->label) == 0 && w->mapping.phase < x->mapping.phase && w->region)
                return plan->launches.count == 2;
    return false;
}

static bool pools_in_products(const Plan *plan)
{
    int pooled = 0;
    VEC_EACH (step, plan->steps)
        pooled += step->product.pool.tall > 0;
    return pooled == 3;
}

static bool has_twins(const Plan *plan)
{
    return plan->launches.items[0].twins > 1;
}

static bool has_persistent_blocks(const Plan *plan)
{
    return plan->launches.items[0].persistent_blocks > 0;
}

static bool leaves_some_out(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step_needs_shared_operands(step))
            return plan->notes.count > 0;
    return false;
}

static bool cooperates(const Plan *plan)
{
    return plan->launches.count == 2 && plan->launches.items[0].cooperates;
}

static bool never_cooperates(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        if (launch->cooperates)
            return false;
    return plan->launches.count > 2;
}

static bool takes_parts(const Plan *plan)
{
    int launches = 0;
    VEC_EACH (launch, plan->launches)
        launches += launch->parts > 1;
    return launches >= 2;
}

static bool chains_long_functions(const Plan *plan)
{
    VEC_EACH (step, plan->steps) {
        int count = 0;
        VEC_EACH (instr, step->kernel.instrs)
            count += instr->kind == INSTR_SCALAR && instr->op == OP_TANH;
        if (step->region && step->kernel.count == 1 && count == 10)
            return true;
    }
    return false;
}

static bool streams_under_a_stride(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->product.gives == GIVES_X && step->product.window.stride[0] > 1 &&
            step_streams_weights(step) && step->mapping.threads >= 4 * WARP_THREADS)
            return true;
    return false;
}

static bool sums_with_a_whole_block(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &resident_dense_implementation &&
            step->mapping.workspace)
            return true;
    return false;
}

static bool fetches_in_a_preamble(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        VEC_EACH (fetch, launch->fetches)
            if (fetch->phase == PREAMBLE && fetch->needed == 0)
                return true;
    return false;
}

static const PlanCase cases[] = {
    {"products pool their own sums", POOLS, REAL_FIELD("x", 13, 15, 1), 3, pools_in_products,
     .engine = ENGINE_RESIDENT},
    {"of several images too", POOLS, REAL_FIELD("x", 11, 9, 8), 3, pools_in_products,
     .engine = ENGINE_RESIDENT, .block_rows = 2},
    {"idle multiprocessors share a gradient",
     CONV(40, "kernel: 1") CONV(48, SAME) "global_avg_pool, ", REAL_FIELD("x", 12, 12, 8), 2,
     has_twins, .engine = ENGINE_RESIDENT, .processors = 7},
    {"blocks take their rows in turns", DENSE(64) DENSE(64), REAL_FIELD("x", 8), 430,
     has_persistent_blocks, .engine = ENGINE_RESIDENT, .block_rows = 64, .shared_kib = 32,
     .tf32_kib = 64, .processors = 3},
    {"channels that fill an odd number of chunks",
     CONV(12, SAME) CONV(24, SAME) CONV(20, "kernel: 2") "flatten, ", REAL_FIELD("x", 7, 9, 9), 3,
     takes_all_products, .engine = ENGINE_RESIDENT},
    {"strides, dilation and a transposed convolution",
     CONV(16, "kernel: 3, stride: 2, padding: 1")
         CONV(32, "kernel: [1, 3], dilation: 2, padding: [0, 2]") "{type: conv_transpose, filters: "
                                                                  "8, kernel: 3, stride: 2, "
                                                                  "activation: tanh}, flatten, ",
     REAL_FIELD("x", 11, 20, 8), 3, takes_all_products, .engine = ENGINE_RESIDENT},
    {"several images to a block, of which some are past the batch",
     CONV(8, SAME) "avg_pool, " CONV(16, "kernel: 3, stride: 2") CONV(8, "kernel: 1") "flatten, ",
     REAL_FIELD("x", 12, 14, 1), 7, sums_gradients_in_blocks, .engine = ENGINE_RESIDENT,
     .block_rows = 4},
    {"signals, two to a block",
     CONV(16, "kernel: [1, 5], padding: same") CONV(8, "kernel: [1, 3]") "flatten, ",
     REAL_FIELD("x", 1, 70, 9), 3, sums_gradients_in_blocks, .engine = ENGINE_RESIDENT,
     .block_rows = 2},
    {"a tile of rows through dense layers", DENSE(40) DENSE(21) "layer_norm, " DENSE(64),
     REAL_FIELD("x", 13), 150, sums_gradients_in_blocks, .engine = ENGINE_RESIDENT,
     .block_rows = 64},
    {"a chain of long functions on one number calls them", DENSE(1) "{type: tanh, repeat: 9}, ",
     REAL_FIELD("x", 5), 3, chains_long_functions, .engine = ENGINE_RESIDENT},
    {"dense weights that do not fit are streamed", DENSE(360) DENSE(364), REAL_FIELD("x", 10), 20,
     streams_both_ways, .engine = ENGINE_RESIDENT, .block_rows = 8},
    {"in whole cache lines too", DENSE(256) DENSE(320), REAL_FIELD("x", 10), 45, streams_both_ways,
     .engine = ENGINE_RESIDENT, .block_rows = 32, .shared_kib = 128, .tf32_kib = 227},
    {"and so are filters", CONV(120, "kernel: 1") CONV(124, SAME) "global_avg_pool, ",
     REAL_FIELD("x", 5, 4, 8), 2, streams_both_ways, .engine = ENGINE_RESIDENT},
    {"under a stride, only the taps that reach a tile stream",
     CONV(96, "kernel: 1") "{type: conv_transpose, filters: 88, kernel: [4, 5], stride: [2, 3], "
                           "padding: 1}, global_avg_pool, ",
     REAL_FIELD("x", 5, 4, 8), 2, streams_under_a_stride, .engine = ENGINE_RESIDENT,
     .shared_kib = 160},
    {"the whole block takes a few long sums", DENSE(20) DENSE(700), REAL_FIELD("x", 6), 3,
     sums_with_a_whole_block, .engine = ENGINE_RESIDENT},
    {"a launch fetches its weights while the one before is running", DENSE(512) DENSE(512),
     REAL_FIELD("x", 500), 40, fetches_in_a_preamble, .engine = ENGINE_AUTO},
    {"images that do not all fit are spilled, and fetched again",
     CONV(16, SAME ", repeat: 10") "global_avg_pool, ", REAL_FIELD("x", 15, 15, 8), 2, spills,
     .engine = ENGINE_RESIDENT, .shared_kib = 110},
    {"a layer's two gradients take turns if they do not fit together",
     CONV(40, "kernel: 1") CONV(40, "kernel: 1") "max_pool, global_avg_pool, ",
     REAL_FIELD("x", 16, 16, 8), 2, stretches, .engine = ENGINE_RESIDENT, .shared_kib = 56,
     .tf32_kib = 112},
    {"a layer that is too large leaves the launch by itself",
     CONV(8, SAME) CONV(96, "kernel: 1") CONV(8, "kernel: 1") CONV(8, SAME) "global_avg_pool, ",
     REAL_FIELD("x", 16, 16, 8), 2, leaves_some_out, .shared_kib = 48},
    {"blocks meet to sum a batch norm's statistics",
     PLAIN("conv", "filters: 8, kernel: 3") NORM "flatten, " PLAIN("dense", "units: 12") NORM,
     REAL_FIELD("x", 6, 7, 2), 9, cooperates, .engine = ENGINE_RESIDENT},
    {"and so do blocks of several rows",
     PLAIN("dense", "units: 24") NORM PLAIN("dense", "units: 16") NORM, REAL_FIELD("x", 8), 44,
     cooperates, .engine = ENGINE_RESIDENT, .block_rows = 8},
    {"but not if they might not all run at once", PLAIN("dense", "units: 24") NORM,
     REAL_FIELD("x", 8), 44, never_cooperates, .engine = ENGINE_RESIDENT, .block_rows = 8,
     .processors = 5},
    {"blocks take groups of channels",
     CONV(32, "kernel: 1") "{type: group_norm, groups: 4, activation: tanh}, " CONV(
         4, "kernel: 1") "global_avg_pool, ",
     REAL_FIELD("x", 32, 40, 2), 2, takes_parts, .engine = ENGINE_LIBRARY, .processors = 8},
    {"or runs of positions", DENSE(48) "layer_norm, " DENSE(40) "softmax, " DENSE(1) "flatten, ",
     REAL_FIELD("x", 600, 3), 2, takes_parts, .engine = ENGINE_LIBRARY, .processors = 8},
};

TEST(each_row_takes_its_path)
{
    plan_cases_check_paths(arena, cases, COUNT_OF(cases));
}

static void rows_agree_with_the_oracle(Arena *arena, TestDevice device)
{
    plan_cases_check_results(arena, cases, COUNT_OF(cases), device);
}
BACKEND_VARIANT(rows_agree_with_the_oracle, gpu_tf32, true, .precision = PRECISION_TF32)
BACKEND_VARIANT(rows_agree_with_the_oracle, gpu_bf16, true, .precision = PRECISION_BF16)
