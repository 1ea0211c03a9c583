#include "library/tune.h"

#include "base/numbers.h"
#include "compile/kernel.h"
#include "runtime/cache.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TIMED = 10,
    TIMED_RUNS = 8,
    LEAST_TIMED_FLOPS = 100000000, /* anything smaller takes one launch's time with any engine */
};

/* A later engine must win by this much, so that noise seldom decides. */
static const double MARGIN = 0.97;

/* Everything that the list of configs depends on. */
static const char *problem_text(Arena *arena, const Gpu *gpu, const Plan *plan,
                                const Product *product)
{
    ProductShapes shapes = product->shapes;
    const Window *w = &product->window;
    return arena_format(arena, "%s %s %s %s %d %s %s %d %d %d %d %d %d", gpu->name,
                        gpu->cudnn.version, precision_name(plan->target.precision),
                        contraction_name(product->op, product->gives), plan->batch_size,
                        shape_text(arena, shapes.x), shape_text(arena, shapes.w), w->stride[0],
                        w->stride[1], w->padding[0], w->padding[1], w->dilation[0], w->dilation[1]);
}

/* The config that a list of choices gives for the key; -1 if none. */
static int find_choice(const char *choices, const char *key, const Conv *conv)
{
    const char *found = choices ? strstr(choices, key) : NULL;
    long config = found ? strtol(found + strlen(key), NULL, 10) : -1;
    return config >= 0 && config < conv->configs.count ? (int)config : -1;
}

/* In milliseconds, replayed from a graph as in training; infinite if the engine fails. */
static double time_engine(Gpu *gpu, Conv *conv, const ConvEngine *engine, const Operands *operands)
{
    CUstream stream = gpu->streams[0];
    Error error;
    CUgraphExec graph = NULL;
    bool ok = conv_run(conv, engine, operands, stream, &error) && gpu_begin_capture(gpu, &error);
    if (!ok)
        return INFINITY;
    for (int i = 0; ok && i < TIMED_RUNS; i++)
        ok = conv_run(conv, engine, operands, stream, &error);
    ok = gpu_end_capture(gpu, ok, &graph, &error);
    double best = INFINITY;
    for (int round = 0; ok && round < 3; round++) {
        float milliseconds = 0;
        ok =
            GPU_TRY(gpu, &error, cuEventRecord, gpu->events[0], stream) &&
            GPU_TRY(gpu, &error, cuGraphLaunch, graph, stream) &&
            GPU_TRY(gpu, &error, cuEventRecord, gpu->events[1], stream) &&
            GPU_TRY(gpu, &error, cuStreamSynchronize, stream) &&
            GPU_TRY(gpu, &error, cuEventElapsedTime, &milliseconds, gpu->events[0], gpu->events[1]);
        best = fmin(best, milliseconds);
    }
    if (graph)
        gpu->cu.cuGraphExecDestroy(graph);
    return ok ? best : INFINITY;
}

/* The fastest of the first few configs, on borrowed memory; -1 if none was timed. */
static int fastest(Gpu *gpu, Conv *conv, const Plan *plan, const Product *product)
{
    const int buffers[] = {product->in[0], product->in[1], product->out};
    int64_t offsets[4] = {0};
    for (int i = 0; i < 3; i++)
        offsets[i + 1] =
            offsets[i] + round_up(buffer_bytes(plan, &plan->buffers.items[buffers[i]]), PLAN_ALIGN);
    CUdeviceptr memory = 0;
    if (gpu->cu.cuMemAlloc(&memory, (size_t)offsets[3] + MAX_WORKSPACE_BYTES) != CUDA_SUCCESS)
        return -1;
    /* These bytes are a small number as fp32 and as bf16. */
    gpu->cu.cuMemsetD8Async(memory, 0x3b, (size_t)offsets[3], gpu->streams[0]);
    Operands operands = {{memory, memory + offsets[1]}, memory + offsets[2], memory + offsets[3]};

    int winner = -1;
    double best = INFINITY;
    for (int config = 0; config < conv->configs.count && config < MOST_TIMED; config++) {
        ConvEngine engine;
        Error ignored;
        if (!conv_build(conv, config, &engine, &ignored) ||
            engine.workspace_bytes > MAX_WORKSPACE_BYTES)
            continue;
        double time = time_engine(gpu, conv, &engine, &operands);
        if (time < MARGIN * best) {
            best = time;
            winner = config;
        }
    }
    gpu->cu.cuMemFree(memory);
    return winner;
}

/* One process times at once, so that they neither disturb each other nor choose differently. */
static int cached_or_timed(Gpu *gpu, Conv *conv, const Plan *plan, const Product *product,
                           const char *problem)
{
    CacheKey key = cache_key_add(0, problem);
    Bytes value;
    int lock = cache_lock("conv");
    int config = -1;
    if (cache_get(conv->arena, "conv", key, &value) && value.size == 1) {
        config = value.data[0] < conv->configs.count ? value.data[0] : -1;
    } else if (lock >= 0) {
        config = fastest(gpu, conv, plan, product);
        uint8_t byte = (uint8_t)config;
        if (config >= 0 && !cache_put("conv", key, (Bytes){&byte, 1}))
            config = -1;
    }
    cache_unlock(lock);
    return config;
}

static bool is_worth_timing(const Plan *plan, const Product *product)
{
    ProductShapes shapes = product->shapes;
    double flops =
        2.0 * plan->batch_size * (double)shape_span(shapes.y, 0, 2) * (double)shape_count(shapes.w);
    return plan->graph->assignments.count && flops >= LEAST_TIMED_FLOPS;
}

/* Builds the first config that works, from `preferred` on if that is not -1. Returns it, or -1. */
static int build_first(Conv *conv, int preferred, Error *error)
{
    if (preferred >= 0 && conv_build(conv, preferred, &conv->engine, error))
        return preferred;
    for (int frugal = 1; frugal >= 0; frugal--)
        for (int config = 0; config < conv->configs.count; config++)
            if (conv_build(conv, config, &conv->engine, error) &&
                (!frugal || conv->engine.workspace_bytes <= MAX_WORKSPACE_BYTES))
                return config;
    return -1;
}

bool tune_conv(Tuner *tuner, Conv *conv, const Plan *plan, const Product *product, Error *error)
{
    const char *problem = problem_text(conv->arena, tuner->gpu, plan, product);
    const char *key =
        arena_format(conv->arena, "%016" PRIx64 "=", hash_bytes(0, problem, strlen(problem)));
    int config = find_choice(text_string(&tuner->choices), key, conv);
    bool listed = config >= 0;
    if (config < 0)
        config = find_choice(tuner->earlier, key, conv);
    if (config < 0 && is_worth_timing(plan, product))
        config = cached_or_timed(tuner->gpu, conv, plan, product, problem);
    config = build_first(conv, config, error);
    if (config >= 0 && !listed)
        text_printf(&tuner->choices, "%s%d ", key, config);
    return config >= 0;
}
