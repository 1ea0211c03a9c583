/* The body of a resident launch: its steps in phases, with barriers and fetches between. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/kernel.h"
#include "emit/launch.h"

#include <inttypes.h>

/* A map of at most this many instructions, counted over all its lanes, has its loop in for_threads
 * unrolled. */
enum { SHORT_STEP_INSTRS = 64 };

static const char *offset_of(LaunchWriter *w, const Buffer *buffer)
{
    return emit_offset(w, memory_map_offset(w->context.map, w->context.plan_number, buffer));
}

static void emit_step_call(LaunchWriter *w, int position)
{
    const Step *step = launch_step(w, position);
    bool is_short = step->kind == STEP_KERNEL && !kernel_reduces(&step->kernel) &&
                    step->mapping.depth == 1 &&
                    step->kernel.instrs.count * step->mapping.lanes <= SHORT_STEP_INSTRS;
    /* A long launch compiles an eighth sooner without a lambda for each step. */
    if (step->mapping.threads <= RESIDENT_THREADS && !step->mapping.among_twins) {
        text_printf(&w->text,
                    "    if (unsigned thread = thread_from_warp(%d); thread < %d)\n        ",
                    step->mapping.first_warp, step->mapping.threads);
        emit_call(w, &w->calls[position]);
        text_puts(&w->text, "\n");
        return;
    }
    if (step->mapping.among_twins)
        text_printf(&w->text, "    for_threads_of_twins<%d, %d>", step->mapping.threads,
                    w->launch->twins);
    else
        text_printf(&w->text, "    for_threads<%d, %s>", step->mapping.threads,
                    is_short ? "true" : "false");
    text_printf(&w->text, "(%d, [&](unsigned thread) { ", step->mapping.first_warp);
    emit_call(w, &w->calls[position]);
    text_puts(&w->text, " });\n");
}

static void emit_fetch(LaunchWriter *w, const Fetch *fetch)
{
    const Buffer *from = &w->plan->buffers.items[fetch->from];
    const Buffer *to = &w->plan->buffers.items[fetch->to];
    int line = to->gap ? to->line * storage_size(to->storage) / fetch->chunk_bytes : 0;
    text_printf(&w->text, "    fetch<%d, %d, %d>(%d, memory + %s", fetch->chunks,
                fetch->chunk_bytes, line, fetch->first_warp, offset_of(w, from));
    int rows = (int)buffer_rows(w->plan, to);
    if (from->shape.batched)
        text_printf(&w->text, " + c.block * %dULL", fetch->chunks * fetch->chunk_bytes);
    text_printf(&w->text, ", %" PRId64, to->offset);
    if (rows > 1)
        text_printf(&w->text, ", min(c.live - c.row, %d) * %d", rows, fetch->chunks / rows);
    text_puts(&w->text, ");\n");
}

/* Stores the results that the steps of the phase before have left in shared memory. */
static void emit_write_backs(LaunchWriter *w, int phase, int first)
{
    for (int i = first - 1; i >= 0 && launch_step(w, i)->mapping.phase == phase - 1; i--) {
        VEC_EACH (result, launch_step(w, i)->kernel.results) {
            if (!result->via)
                continue;
            const Buffer *from = &w->plan->buffers.items[result->via];
            int size = storage_size(from->storage);
            int64_t bytes = buffer_rows(w->plan, from) * shape_count(from->shape) * size;
            int64_t chunk = gcd64(bytes, ACCESS_BYTES);
            text_printf(&w->text,
                        "    write_back<%" PRId64 ", %" PRId64 ", %" PRId64 ">(memory + %s"
                        " + c.block * %" PRId64 "ULL, %" PRId64 ");\n",
                        bytes / chunk, chunk, from->gap ? from->line * (int64_t)size / chunk : 0,
                        offset_of(w, &w->plan->buffers.items[result->buffer]), bytes, from->offset);
        }
    }
}

/* Whether a resident step can run while the launch before is still finishing. */
static bool is_preamble(const LaunchWriter *w, const Step *step)
{
    bool early = step->mapping.phase == 0;
    Accesses reads = step_reads(w->plan, step, w->arena);
    VEC_EACH (read, reads)
        early &= w->plan->buffers.items[read->buffer].space == SPACE_FIELD;
    VEC_EACH (result, step->kernel.results)
        early &= w->plan->buffers.items[result->buffer].space == SPACE_SHARED;
    return early;
}

/* A block that has no live row leaves at once, after clearing its rows for any library that reads
 * them. */
static void emit_dead_rows(LaunchWriter *w)
{
    const Launch *launch = w->launch;
    text_puts(&w->text, "    if (c.row >= c.live) {\n        wait_for_predecessor();\n");
    VEC_EACH (index, launch->cleared) {
        const Buffer *buffer = &w->plan->buffers.items[*index];
        int64_t count = launch->rows * shape_count(buffer->shape) / launch->parts;
        text_printf(&w->text,
                    "        clear_rows((%s *)(memory + %s) + c.block * %" PRId64 "ULL, %" PRId64
                    ");\n",
                    storage_type(buffer->storage), offset_of(w, buffer), count, count);
    }
    text_printf(&w->text, "        return;\n    }\n    clear_zeros<%d>();\n", launch->zero_bytes);
}

/* Fetches that start together, and that one phase needs, form one group. */
static bool ends_group(const Launch *launch, int number)
{
    const Fetch *fetch = &launch->fetches.items[number];
    return number + 1 == launch->fetches.count || fetch[1].needed != fetch->needed ||
           fetch[1].phase != fetch->phase;
}

static void emit_fetches(LaunchWriter *w, int phase, int *started)
{
    const Launch *launch = w->launch;
    for (; *started < launch->fetches.count && launch->fetches.items[*started].phase == phase;
         ++*started) {
        emit_fetch(w, &launch->fetches.items[*started]);
        if (ends_group(launch, *started))
            text_puts(&w->text, "    close_copies();\n");
    }
}

/* Ends the phase before this one. Fetches from `*awaited` to `started` are under way. */
static void emit_barrier(LaunchWriter *w, int phase, int *awaited, int started)
{
    int before = *awaited;
    for (int i = before; i < started; i++)
        if (w->launch->fetches.items[i].needed <= phase)
            *awaited = i + 1;
    int pending = 0;
    for (int i = *awaited; i < started; i++)
        pending += ends_group(w->launch, i);
    if (*awaited > before)
        text_printf(&w->text, "    await_copies<%d>();\n", pending);
    text_puts(&w->text, "    __syncthreads();\n");
}

/* Of the steps from `first` to the end of the phase. */
static int64_t phase_cost(const LaunchWriter *w, int first, int phase)
{
    int64_t cost = 0;
    for (int i = first; i < w->launch->steps.count && launch_step(w, i)->mapping.phase == phase;
         i++)
        cost += emit_step_cost(launch_step(w, i));
    return cost;
}

void emit_resident(LaunchWriter *w)
{
    const Launch *launch = w->launch;
    int started = 0;
    int awaited = 0;
    emit_dead_rows(w);
    emit_fetches(w, PREAMBLE, &started);
    for (int i = 0; i < launch->steps.count; i++)
        if (is_preamble(w, launch_step(w, i)))
            emit_step_call(w, i);
    if (launch->fetches.count && launch->fetches.items[0].needed == 0)
        emit_barrier(w, 0, &awaited, started);
    text_puts(&w->text, "    wait_for_predecessor();\n");

    for (int phase = 0, i = 0; i < launch->steps.count; phase++) {
        /* A new piece starts before the barrier, so the first warp to get there fetches its
         * code. */
        emit_make_room(w, phase_cost(w, i, phase));
        if (phase > 0)
            emit_barrier(w, phase, &awaited, started);
        /* Phase 0 reads from device memory what no preamble has fetched, and its loads should not
         * queue behind more fetches. */
        if (phase > 0)
            emit_fetches(w, phase, &started);
        emit_write_backs(w, phase, i);
        for (; i < launch->steps.count && launch_step(w, i)->mapping.phase == phase; i++)
            if (!is_preamble(w, launch_step(w, i)))
                emit_step_call(w, i);
        if (phase == 0)
            emit_fetches(w, phase, &started);
    }
}
