/* Models that each put a resident block to a particular use, against the oracle. The plan is
 * checked first, so that no row can quietly stop covering what it is for. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "support/plan_checks.h"
#include "support/programs.h"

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

static bool splits_a_dense_gradient(const Plan *plan)
{
    VEC_EACH (step, plan->steps)
        if (step->product.implementation == &dense_gradient_implementation &&
            step->mapping.tiling.splits > 1)
            return true;
    return false;
}

static bool takes_parts(const Plan *plan)
{
    int launches = 0;
    VEC_EACH (launch, plan->launches)
        launches += launch->parts > 1;
    return launches >= 2;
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
    return plan->strategy.block_rows > 1 && count > 0;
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

static bool fetches_in_a_preamble(const Plan *plan)
{
    VEC_EACH (launch, plan->launches)
        VEC_EACH (fetch, launch->fetches)
            if (fetch->phase == PREAMBLE && fetch->needed == 0)
                return true;
    return false;
}

typedef struct {
    const char *why, *layers;
    Field x;
    int batch_size;
    bool (*takes_path)(const Plan *plan);
    Engine engine;
    int block_rows, shared_kib, processors; /* 0 for the card's own */
    int tf32_kib;                           /* in place of shared_kib, for that precision */
} BlockCase;

#define DENSE(units) "{type: dense, units: " #units ", activation: tanh}, "
#define CONV(filters, options)                                                                     \
    "{type: conv, filters: " #filters ", " options ", activation: tanh}, "
#define SAME "kernel: 3, padding: same"
#define NORM "{type: batch_norm, activation: tanh}, "
#define PLAIN(type, size) "{type: " type ", " size ", bias: false}, "
#define DEPTHWISE                                                                                  \
    CONV(12, "kernel: 1")                                                                          \
    CONV(12, SAME ", groups: 12")                                                                  \
    CONV(12, "kernel: [3, 4], stride: [2, 3], padding: [1, 2], groups: 12")                        \
    CONV(12, "kernel: [2, 1], dilation: 2, groups: 12") "flatten, "
#define LARGE_DEPTHWISE(channels)                                                                  \
    CONV(channels, "kernel: 1")                                                                    \
    CONV(channels, "kernel: [5, 7], dilation: [2, 1], padding: [4, 2], groups: " #channels)        \
    CONV(channels, "kernel: [7, 6], stride: 2, padding: 3, groups: " #channels) "flatten, "

#define POOLED(filters, kernel, size)                                                              \
    "{type: conv, filters: " #filters ", kernel: " #kernel                                         \
    ", padding: 1}, {type: max_pool, size: " size "}, tanh, "
#define POOLS POOLED(20, 3, "2") POOLED(40, 2, "[1, 2]") POOLED(6, 3, "[2, 1]") "flatten, "

static const BlockCase cases[] = {
    {"products pool their own sums", POOLS, REAL_FIELD("x", 13, 15, 1), 3, pools_in_products,
     .engine = ENGINE_RESIDENT},
    {"of several images too", POOLS, REAL_FIELD("x", 11, 9, 8), 3, pools_in_products,
     .engine = ENGINE_RESIDENT, .block_rows = 2},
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
    {"a bias's gradient between two tiled layers waits for the update",
     DENSE(320) DENSE(1000), REAL_FIELD("x", 256), 280, sums_biases_in_a_grid,
     .processors = 132},
    {"or the product before it leaves its sums, even on ragged tiles",
     DENSE(328) DENSE(328) DENSE(320), REAL_FIELD("x", 256), 302, sums_columns, .processors = 66},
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
    {"a grid flattens several channels of an image together", CONV(16, SAME) "flatten, ",
     REAL_FIELD("x", 70, 66, 2), 3, weaves, .engine = ENGINE_AUTO},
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
    {"a dense gradient over a long batch is split", DENSE(200) DENSE(130), REAL_FIELD("x", 70), 700,
     splits_a_dense_gradient, .engine = ENGINE_AUTO, .block_rows = 2},
    {"blocks take groups of channels",
     CONV(32, "kernel: 1") "{type: group_norm, groups: 4, activation: tanh}, " CONV(
         4, "kernel: 1") "global_avg_pool, ",
     REAL_FIELD("x", 32, 40, 2), 2, takes_parts, .engine = ENGINE_LIBRARY, .processors = 8},
    {"or runs of positions", DENSE(48) "layer_norm, " DENSE(40) "softmax, " DENSE(1) "flatten, ",
     REAL_FIELD("x", 600, 3), 2, takes_parts, .engine = ENGINE_LIBRARY, .processors = 8},
    {"depthwise convolutions in a grid", DEPTHWISE, REAL_FIELD("x", 21, 25, 2), 3,
     convolves_without_a_library, .engine = ENGINE_LIBRARY},
    {"and in a block", DEPTHWISE, REAL_FIELD("x", 7, 8, 2), 3, convolves_without_a_library,
     .engine = ENGINE_AUTO},
    {"large depthwise windows slide along runs of pixels", LARGE_DEPTHWISE(12),
     REAL_FIELD("x", 27, 35, 2), 3, slides_every_window, .engine = ENGINE_LIBRARY, .processors = 1},
    {"whatever their channels", LARGE_DEPTHWISE(13), REAL_FIELD("x", 30, 32, 2), 3,
     slides_every_window, .engine = ENGINE_LIBRARY, .processors = 1},
};

/* A full batch and a short one. */
static Trial block_trial(Arena *arena, const BlockCase *row)
{
    Trial trial =
        classifier_trial(arena, row->layers, row->x, row->batch_size, row->batch_size * 3 / 2);
    trial.label = row->why;
    return trial;
}

static void adjust(Target *target, const BlockCase *row)
{
    target->block_rows = row->block_rows;
    if (row->shared_kib)
        target->shared_bytes = row->shared_kib << 10;
    if (row->tf32_kib && target->precision == PRECISION_TF32)
        target->shared_bytes = row->tf32_kib << 10;
    if (row->processors)
        target->processors = row->processors;
}

TEST(each_row_takes_its_path)
{
    for (const BlockCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        for (Precision precision = PRECISION_TF32; precision <= PRECISION_BF16; precision++) {
            test_context("%s, in %s", row->why, precision_name(precision));
            Target target = target_typical_gpu(precision, row->engine);
            adjust(&target, row);
            Plan plan = checked_plan(arena, block_trial(arena, row).graph, target, row->batch_size);
            if (!row->takes_path(&plan))
                FAIL("%s", plan_text(&plan, arena));
        }
    }
}

static void rows_agree_with_the_oracle(Arena *arena, TestDevice device)
{
    for (const BlockCase *row = cases; row < cases + COUNT_OF(cases); row++) {
        device.engine = row->engine;
        Backend *backend = test_backend(device);
        adjust(&backend->target, row);
        Trial trial = block_trial(arena, row);
        /* Rounding flips a few of a pool's winners, unless the oracle rounds alike. */
        if (strstr(row->layers, "max_pool")) {
            trial.convolves_in_tf32 = device.precision == PRECISION_TF32;
            trial.tolerance = trial.convolves_in_tf32 ? 0 : 0.2;
        }
        trial_check(arena, &trial, backend);
    }
}
BACKEND_VARIANT(rows_agree_with_the_oracle, gpu_tf32, true, .precision = PRECISION_TF32)
BACKEND_VARIANT(rows_agree_with_the_oracle, gpu_bf16, true, .precision = PRECISION_BF16)
