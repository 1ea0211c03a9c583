#include "model.h"

#include "kernels/problem.h"

#include <stddef.h>
#include <string.h>

CUdeviceptr model_address(const CudaBackend *b, int64_t offset)
{
    return b->memory + (CUdeviceptr)offset;
}

/* Scratch memory starts as NaN, so that a read of anything unwritten cannot go unnoticed. */
static bool fill_memory(CudaBackend *b, int64_t scratch_end, Error *error)
{
    Gpu *gpu = &b->gpu;
    bool ok = GPU_TRY(gpu, error, cuMemsetD8Async, b->memory, 0, (size_t)b->map.scratch,
                      gpu->streams[0]) &&
              GPU_TRY(gpu, error, cuMemsetD8Async, model_address(b, b->map.scratch), 0xff,
                      (size_t)(scratch_end - b->map.scratch), gpu->streams[0]);
    for (int i = 0; ok && i < b->job.routine_count; i++)
        ok = gpu_write(gpu, model_address(b, b->map.literals[i]), b->base.plans[i].literals.items,
                       b->base.plans[i].literals.count * (int64_t)sizeof(float), error);
    return ok;
}

static const char *fingerprint(CudaBackend *b)
{
    const Gpu *gpu = &b->gpu;
    Text text = {.arena = &b->gpu.arena};
    text_printf(&text, "%s, %d multiprocessors, %s, %s engine, NVRTC %s", gpu->name,
                gpu->target.processors, precision_name(gpu->target.precision),
                engine_name(b->base.plans[0].engine), gpu->nvrtc.version);
    if (gpu->cublas.version)
        text_printf(&text, ", cuBLASLt %s", gpu->cublas.version);
    if (gpu->cudnn.version)
        text_printf(&text, ", cuDNN %s", gpu->cudnn.version);
    return text_string(&text);
}

bool model_start(CudaBackend *b, int64_t scratch_end, Error *error)
{
    b->header = arena_alloc(&b->gpu.arena, 1, (size_t)b->map.counters);
    b->base.memory_bytes = b->map.end;
    b->base.data_bytes = b->feed.bytes;
    b->base.streams = b->feed.slot_rows > 0 && !b->feed.has_windows;
    b->base.tuning = arena_format(&b->gpu.arena, "%s%s", b->plan_choice ? b->plan_choice : "",
                                  text_string(&b->calls.tuner.choices));
    b->base.fingerprint = fingerprint(b);
    return fill_memory(b, scratch_end, error);
}

static bool write_shadow(CudaBackend *b, const Slot *slot, const float *values, Error *error)
{
    Arena scratch = {0};
    int64_t count = shape_count(slot->shape);
    uint16_t *shadow = ARENA_ARRAY(&scratch, uint16_t, count);
    for (int64_t i = 0; i < count; i++)
        element_store(shadow, true, i, values[slot->offset + i]);
    const int64_t size = sizeof *shadow;
    bool ok = gpu_write(&b->gpu, model_address(b, b->map.shadow + slot->offset * size), shadow,
                        count * size, error);
    arena_free(&scratch);
    return ok;
}

static int64_t state_bytes(const CudaBackend *b)
{
    return b->job.state->floats * (int64_t)sizeof(float);
}

bool model_write_state(Backend *backend, const float *values, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    bool ok = gpu_enter(&b->gpu, error) &&
              gpu_write(&b->gpu, model_address(b, b->map.state), values, state_bytes(b), error);
    for (int slot = 0; ok && slot < b->job.state->slots.count; slot++)
        ok = !b->map.shadowed[slot] ||
             write_shadow(b, &b->job.state->slots.items[slot], values, error);
    return ok;
}

bool model_read_state(Backend *backend, float *values, Error *error)
{
    CudaBackend *b = (CudaBackend *)backend;
    return gpu_enter(&b->gpu, error) &&
           gpu_read(&b->gpu, values, model_address(b, b->map.state), state_bytes(b), error);
}

bool model_read_outputs(CudaBackend *b, const Run *run, uint64_t batch, int64_t *done, Error *error)
{
    const Plan *plan = &b->base.plans[run->routine];
    int64_t live = cursor_batch(&run->cursor, batch).live;
    for (int output = 0; output < plan->graph->outputs.count; output++) {
        const Buffer *buffer = &plan->buffers.items[plan->outputs[output]];
        int64_t count = shape_count(buffer->shape);
        if (!gpu_read(&b->gpu, run->outputs[output] + *done * count,
                      model_address(b, b->map.scratch + buffer->offset),
                      live * count * (int64_t)sizeof(float), error))
            return false;
    }
    *done += live;
    return true;
}

RunHeader model_begin_run(CudaBackend *b, const Run *run)
{
    const int64_t start = offsetof(RunState, progress);
    RunHeader header = {(Progress *)(b->header + start), b->map.counters - start};
    memset(header.progress, 0, (size_t)header.bytes);
    *header.progress = (Progress){run->cursor, run->first, .diverged = NOT_DIVERGED};
    feed_describe(&b->feed, run, header.progress, (CUdeviceptr *)(b->header + b->map.columns));
    return header;
}

void model_end_run(const CudaBackend *b, Run *run)
{
    uint64_t diverged = ((const RunState *)b->header)->progress.diverged;
    const double *meters = (const double *)(b->header + b->map.meters);
    run->diverged = diverged == NOT_DIVERGED ? -1 : (int64_t)diverged;
    for (int i = 0; run->meters && i < b->base.plans[run->routine].graph->meters.count; i++)
        run->meters[i] += meters[i];
}
