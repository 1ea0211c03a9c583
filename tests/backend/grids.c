/* Models that each put our kernels for a whole GPU to a particular use, against the oracle. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "support/plan_cases.h"

static bool convolves_in_bands(const Plan *plan)
{
    int kinds = 0;
    VEC_EACH (step, plan->steps) {
        if (step->kind == STEP_PRODUCT && step->product.op == OP_CONV &&
            step_runs(step, RUNS_IN_LIBRARY))
            return false;
        if (step->product.implementation == &banded_conv_implementation)
            kinds |= 1 << step->product.gives;
    }
    return kinds == 7;
}

static bool pairs_pixels(const Plan *plan)
{
    int paired = 0;
    VEC_EACH (step, plan->steps)
        paired += step->product.window.size[0] == 7 && step->product.window.size[1] == 4;
    return paired == 2;
}

static bool splits_a_dense_gradient(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &dense_gradient_implementation &&
            step->mapping.tiling.splits > 1)
            return true;
    return false;
}

static bool convolves_without_a_library(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->kind == STEP_PRODUCT && step->product.op == OP_CONV &&
            step->product.window.groups > 1)
            return false;
    return true;
}

static bool bands_keep_their_taps(const Plan *plan)
{
    int count = 0;
    VEC_EACH (step, plan->steps)
        count += step->product.implementation == &banded_conv_implementation &&
                 step->product.window.size[0] > 1;
    return count == 2;
}

static bool cuts_signals(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->product.pool.wide == 2 &&
            step->product.implementation == &banded_conv_implementation)
            return convolves_in_bands(plan);
    return false;
}

static bool trails_and_sums_widely(const Plan *plan)
{
    bool trails = false;
    bool is_wide = false;
    VEC_EACH (launch, plan->launches)
        trails |= launch->kind == LAUNCH_GRID && launch->trails_until;
    VEC_EACH (step, plan->steps)
        is_wide |= step_sums_blocks(step) && step->mapping.teams.down > 1 &&
                   step->mapping.teams.across > 8;
    return trails && is_wide;
}

static bool slides_every_window(const Plan *plan)
{
    int count = 0;
    VEC_EACH (step, plan->steps)
        count += step->product.implementation == &sliding_depthwise_implementation;
    return count == 6;
}

static bool sums_biases_in_a_grid(const Plan *plan)
{
    int count = 0;
    VEC_EACH (step, plan->steps)
        count += step->kernel.reduction.over_batch && !step->kernel.reduction.per_block &&
                 step->kernel.count == 320;
    return plan->strategy.block_rows > 1 && count == 1;
}

static bool unpools_every_gradient(const Plan *plan)
{
    int count = 0;
    VEC_EACH (step, plan->steps)
        count += step->product.unpools;
    return count == 3;
}

static bool splits_taps_both_ways(const Plan *plan)
{
    bool splits[3] = {false};
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &banded_conv_implementation)
            splits[step->product.gives] |= step->mapping.tiling.splits > 1;
    return splits[GIVES_X] && splits[GIVES_Y];
}

static bool sums_columns(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step_sums_columns(step))
            return true;
    return false;
}

static bool weaves(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->mapping.woven_lines)
            return true;
    return false;
}

#define DEPTHWISE                                                                                  \
    CONV(12, "kernel: 1")                                                                          \
    CONV(12, SAME ", groups: 12")                                                                  \
    CONV(12, "kernel: [3, 4], stride: [2, 3], padding: [1, 2], groups: 12")                        \
    CONV(12, "kernel: [2, 1], dilation: 2, groups: 12") "flatten, "
#define LARGE_DEPTHWISE(channels)                                                                  \
    CONV(channels, "kernel: 1")                                                                    \
    CONV(channels, "kernel: [5, 7], dilation: [2, 1], padding: [4, 2], groups: " #channels)        \
    CONV(channels, "kernel: [7, 6], stride: 2, padding: 3, groups: " #channels) "flatten, "

static const PlanCase cases[] = {
    {"a grid takes images in bands, with their pools", POOLS, REAL_FIELD("x", 45, 41, 3), 2,
     convolves_in_bands, .shared_kib = 32, .tf32_kib = 48},
    {"a pool's gradient is made inside both gradients of its convolution",
     POOLED(16, 3, "2") POOLED(24, 3, "2") "global_avg_pool, ", REAL_FIELD("x", 55, 47, 3), 2,
     unpools_every_gradient, .shared_kib = 32, .tf32_kib = 48},
    {"whether their bands and panels start on odd lines or even",
     POOLED(8, 4, "2") POOLED(16, 5, "2") "global_avg_pool, ", REAL_FIELD("x", 97, 62, 5), 3,
     unpools_every_gradient, .shared_kib = 32, .tf32_kib = 48, .processors = 4},
    {"the warps of a small band share the taps of each tile",
     CONV(48, "kernel: 1") POOLED(80, 3, "2")
         CONV(80, "kernel: [2, 5], padding: [0, 1]") "global_avg_pool, ",
     REAL_FIELD("x", 11, 13, 3), 2, splits_taps_both_ways, .shared_kib = 48, .tf32_kib = 96},
    {"and with strides, dilation and slices of the channels",
     CONV(32, "kernel: [5, 3], stride: 2, padding: 1")
         CONV(48, "kernel: [3, 2], dilation: 2, padding: [3, 0]")
             CONV(12, "kernel: [4, 1], stride: [3, 1]") "global_avg_pool, ",
     REAL_FIELD("x", 61, 30, 9), 3, convolves_in_bands, .shared_kib = 32, .tf32_kib = 48},
    {"a stride of two over few channels takes pixels in pairs",
     CONV(16, "kernel: [7, 6], stride: 2, padding: 3") CONV(16, SAME) "global_avg_pool, ",
     REAL_FIELD("x", 70, 65, 2), 2, pairs_pixels, .shared_kib = 32, .tf32_kib = 48},
    {"bands take a first layer's few channels as they are", CONV(16, SAME) "global_avg_pool, ",
     REAL_FIELD("x", 90, 75, 3), 2, bands_keep_their_taps, .shared_kib = 32, .tf32_kib = 48,
     .processors = 1},
    {"even with a stride of two", CONV(8, "kernel: 3, stride: 2, padding: 1") "global_avg_pool, ",
     REAL_FIELD("x", 301, 75, 3), 2, bands_keep_their_taps, .shared_kib = 32, .tf32_kib = 48,
     .processors = 1},
    {"a filter's gradient trails behind a batch norm's, and its many partial sums are added by "
     "wide teams",
     PLAIN("conv", "filters: 32, kernel: 1") NORM PLAIN("conv", "filters: 32, kernel: 3") NORM
     "global_avg_pool, ",
     REAL_FIELD("x", 46, 50, 4), 4, trails_and_sums_widely, .shared_kib = 48, .tf32_kib = 64,
     .processors = 36},
    {"the gradient of a large window takes slabs of few channels",
     CONV(16, "kernel: 1") CONV(16, "kernel: [7, 6], padding: 2") "global_avg_pool, ",
     REAL_FIELD("x", 44, 33, 4), 2, convolves_in_bands, .shared_kib = 40, .tf32_kib = 80},
    {"a long signal is cut into bands along its length",
     "{type: conv, filters: 24, kernel: [1, 7], padding: [0, 2]}, {type: max_pool, size: [1, 2]}, "
     "tanh, " CONV(20, "kernel: [1, 4], stride: [1, 3]") "global_avg_pool, ",
     REAL_FIELD("x", 1, 2101, 9), 3, cuts_signals, .shared_kib = 32, .tf32_kib = 48,
     .processors = 5},
    {"a bias's gradient between two tiled layers waits for the update", DENSE(320) DENSE(1000),
     REAL_FIELD("x", 256), 280, sums_biases_in_a_grid, .processors = 132},
    {"or the product before it leaves its sums, even on ragged tiles",
     DENSE(328) DENSE(328) DENSE(320), REAL_FIELD("x", 256), 302, sums_columns, .processors = 66},
    {"a grid flattens several channels of an image together", CONV(16, SAME) "flatten, ",
     REAL_FIELD("x", 70, 66, 2), 3, weaves, .engine = ENGINE_AUTO},
    {"a dense gradient over a long batch is split", DENSE(200) DENSE(130), REAL_FIELD("x", 70), 700,
     splits_a_dense_gradient, .engine = ENGINE_AUTO, .block_rows = 2},
    {"depthwise convolutions in a grid", DEPTHWISE, REAL_FIELD("x", 21, 25, 2), 3,
     convolves_without_a_library, .engine = ENGINE_LIBRARY},
    {"and in a block", DEPTHWISE, REAL_FIELD("x", 7, 8, 2), 3, convolves_without_a_library,
     .engine = ENGINE_AUTO},
    {"large depthwise windows slide along runs of pixels", LARGE_DEPTHWISE(12),
     REAL_FIELD("x", 27, 35, 2), 3, slides_every_window, .engine = ENGINE_LIBRARY, .processors = 1},
    {"whatever their channels", LARGE_DEPTHWISE(13), REAL_FIELD("x", 30, 32, 2), 3,
     slides_every_window, .engine = ENGINE_LIBRARY, .processors = 1},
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
