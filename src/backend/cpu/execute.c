#include "backend/cpu/execute.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <string.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

/* A stage with less work is quicker on one thread. */
enum { PARALLEL_CYCLES = 20000, SAMPLES_AT_ONCE = 256 };

typedef struct {
    const Schedule *schedule;
    const Stage *stage;
    ThreadMemory threads;
    Frame frame;
} Execution;

/* An x86 core takes some hundred cycles over a denormal, and a decaying average soon is one. */
static unsigned denormals_flush(void)
{
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

static void denormals_restore(__attribute__((unused)) unsigned mode)
{
#ifdef __x86_64__
    _mm_setcsr(mode);
#endif
}

static void run_task(const Execution *execution, const Task *task, const Frame *frame, int worker)
{
    double *seconds = execution->threads.step_seconds;
    double began = seconds ? clock_seconds() : 0;
    task->run(task, frame);
    if (seconds)
        seconds[worker * execution->schedule->list.plan->steps.count + task->step] +=
            clock_seconds() - began;
}

static void run_piece(void *context, int64_t item, int worker)
{
    const Execution *execution = context;
    Piece piece = execution->stage->pieces.items[item];
    const Group *group = &execution->schedule->groups.items[piece.group];
    Frame frame = execution->frame;
    frame.local = execution->threads.memory + worker * execution->threads.floats;
    frame.workspace = frame.local + execution->threads.local_floats;
    frame.shard = piece.shard;
    frame.part = piece.part;

    unsigned mode = denormals_flush();
    int64_t first = (int64_t)piece.shard * group->shard_rows;
    int64_t end = min64(first + group->shard_rows, frame.batch.live);
    for (int64_t row = first; row < end; row += group->chunk_rows) {
        frame.row = (int)row;
        frame.rows = (int)min64(group->chunk_rows, end - row);
        frame.opens_shard = row == first;
        for (const Task *task = group->tasks; task < group->tasks + group->task_count; task++)
            run_task(execution, task, &frame, worker);
    }
    denormals_restore(mode);
}

static void run_stages(Execution *execution, ThreadPool *pool)
{
    VEC_EACH (stage, execution->schedule->stages) {
        execution->stage = stage;
        if (stage->cycles >= PARALLEL_CYCLES)
            pool_for(pool, stage->pieces.count, run_piece, execution);
        else
            for (int item = 0; item < stage->pieces.count; item++)
                run_piece(execution, item, 0);
        const Frame *frame = &execution->frame;
        VEC_EACH (cell, stage->all_reduced)
            world_sum_floats(frame->world, frame_cell(frame, *cell), frame->cells[*cell].floats);
    }
}

static void copy_outputs(const Schedule *schedule, const Frame *frame, float *const *outputs,
                         int64_t rows_before)
{
    for (int i = 0; i < schedule->list.plan->graph->outputs.count; i++) {
        int64_t width = frame->cells[schedule->outputs[i]].floats;
        memcpy(outputs[i] + rows_before * width, frame_cell(frame, schedule->outputs[i]),
               (size_t)(frame->batch.live * width) * sizeof(float));
    }
}

static void find_samples(void *context, int64_t item, __attribute__((unused)) int worker)
{
    const Frame *frame = context;
    int64_t end = min64((item + 1) * SAMPLES_AT_ONCE, frame->batch.live);
    for (int64_t row = item * SAMPLES_AT_ONCE; row < end; row++)
        frame->samples[row] = cursor_sample(frame->cursor, &frame->batch, (uint32_t)row);
}

void execute_run(const Schedule *schedule, ThreadPool *pool, ThreadMemory threads, Frame frame,
                 uint32_t *samples, Run *run)
{
    _Atomic bool diverged = false;
    frame.cells = schedule->list.cells.items;
    frame.samples = samples;
    frame.cursor = &run->cursor;
    frame.meters = run->meters;
    frame.trains = schedule->list.plan->graph->assignments.count > 0;
    frame.diverged = &diverged;
    run->diverged = -1;
    for (int64_t i = 0, rows = 0; i < run->count; i++, rows += frame.batch.live) {
        frame.batch = cursor_batch(&run->cursor, run->first + (uint64_t)i);
        frame.frozen = diverged;
        pool_for(pool, ceil_div(frame.batch.live, SAMPLES_AT_ONCE), find_samples, &frame);
        run_stages(&(Execution){.schedule = schedule, .threads = threads, .frame = frame}, pool);
        if (run->outputs)
            copy_outputs(schedule, &frame, run->outputs, rows);
        if (diverged && !frame.frozen)
            run->diverged = (int64_t)run->first + i;
    }
}
