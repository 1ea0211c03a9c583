#include "budget.h"

#include "base/numbers.h"
#include "base/text.h"
#include "compile/gpu/launch.h"
#include "memory_map.h"

#include <inttypes.h>

int budget_rows(const Job *job)
{
    int64_t rows = 1;
    for (int i = 0; i < job->routine_count; i++)
        rows = max64(rows, job->routines[i].batch_size);
    return (int)rows;
}

/* All that the job would need at that batch size; INT64_MAX if it cannot be planned. */
static int64_t bytes_at(const Feed *feed, int batch_size)
{
    const Job *job = feed->job;
    Arena arena = {0};
    Plan *plans = ARENA_ARRAY(&arena, Plan, job->routine_count);
    int64_t most_rows = 1;
    int64_t libraries = 0;
    bool ok = true;
    for (int i = 0; ok && i < job->routine_count; i++) {
        const Routine *routine = &job->routines[i];
        int64_t rows = max64(min64(batch_size, routine->batch_size), routine->least_batch_size);
        most_rows = max64(most_rows, rows);
        Error ignored;
        ok =
            plan_compile(&arena, routine->graph, feed->gpu->target, (int)rows, &plans[i], &ignored);
        for (int k = 0; ok && k < plans[i].launches.count; k++)
            if (plans[i].launches.items[k].kind == LAUNCH_LIBRARY)
                libraries = BUDGET_LIBRARY_BYTES;
    }
    int64_t bytes = INT64_MAX;
    if (ok)
        bytes = memory_map(&arena, plans, job->routine_count, feed->column_count).end + libraries +
                feed_least_bytes(feed, (int)most_rows);
    arena_free(&arena);
    return bytes;
}

/* The largest power of two below the job's own that fits, or 0. */
static int fitting_batch_size(const Feed *feed, int64_t room)
{
    int size = 1 << 30;
    while (size >= feed->job->routines[0].batch_size)
        size /= 2;
    while (size > 0 && bytes_at(feed, size) > room)
        size /= 2;
    return size;
}

bool budget_check(const Feed *feed, int64_t bytes, int64_t room, Error *error)
{
    const Job *job = feed->job;
    Arena *arena = &feed->gpu->arena;
    int64_t data = feed_least_bytes(feed, budget_rows(job));
    if (job->data_limit && job->data_limit < data)
        return error_set(error, STATUS_INPUT,
                         "data.device_memory is %s, which is too little for batches of %d samples; "
                         "make it at least %" PRId64 "KiB",
                         text_byte_size(arena, (double)job->data_limit), budget_rows(job),
                         ceil_div(data, 1 << 10));
    if (bytes + data <= room)
        return true;
    int fits = fitting_batch_size(feed, room);
    return error_set(error, STATUS_INPUT,
                     "the model needs %s of GPU memory at a batch size of %d, and %s is free; %s",
                     text_byte_size(arena, (double)(bytes + data)), job->routines[0].batch_size,
                     text_byte_size(arena, (double)max64(room, 0)),
                     fits ? arena_format(arena, "a batch size of %d would fit", fits)
                          : "no batch size would fit, so use a smaller model or input");
}
