#include "data/series/windows.h"

#include "base/sorting.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The times of all rows, in order. Gives their number. */
static int64_t sort_times(Timeline timeline, bool only_distinct, double *times)
{
    int64_t count = 0;
    for (int64_t i = 0; i < timeline.count; i++)
        if (!timeline.steps[i].is_absent)
            times[count++] = timeline.steps[i].time;
    numbers_sort(times, count);
    int64_t kept = 1;
    for (int64_t i = 1; i < count; i++)
        if (!only_distinct || times[i] != times[kept - 1])
            times[kept++] = times[i];
    return kept;
}

/* All series are cut at the same times, so that none is trained on the future of another. */
bool windows_divide(const DataContext *cx, const char *name, Timeline timeline,
                    double bounds[SPLIT_COUNT + 1])
{
    NumberList stated = cx->spec->series->splits;
    double lengths[SPLIT_COUNT] = {1 - cx->spec->holdout, cx->spec->holdout};
    double total = 0;
    for (int split = 0; split < stated.count; split++)
        total += lengths[split] = stated.items[split];
    bool are_counts = total > 1 + 1e-9;
    Arena arena = {0};
    double *times = ARENA_ARRAY(&arena, double, (size_t)timeline.count);
    int64_t count = sort_times(timeline, are_counts, times);
    double end = 0;
    bounds[0] = -INFINITY;
    for (int split = 0; split < SPLIT_COUNT; split++) {
        end += lengths[split] * (are_counts ? 1 : (double)count);
        bounds[split + 1] = llround(end) < count ? times[llround(end)] : INFINITY;
    }
    arena_free(&arena);
    return llround(end) <= count ||
           error_at(cx->error, tree_position(cx->spec->series->tree, "splits"),
                    "'splits' adds up to %.0f steps, but %s has only %" PRId64
                    "; give smaller numbers, or shares such as [0.7, 0.1, 0.2]",
                    total, name, count);
}

/* Gives the place in the stretch of the first step that is added. */
static int64_t append(Stretch *stretch, const Step *steps, int64_t count)
{
    Timeline *timeline = &stretch->timeline;
    memcpy(timeline->steps + timeline->count, steps, (size_t)count * sizeof *steps);
    timeline->count += count;
    return timeline->count - count;
}

static int is_gap(const Step *step, const bool *lacks)
{
    return step->is_absent || lacks[step->row];
}

/* At least half of a look-back must be real, and all of a horizon, or under `gaps: fill` half. */
static void add_windows(const DataContext *cx, const Step *steps, int64_t count, const bool *lacks,
                        Stretch *stretch)
{
    const SeriesOptions *options = cx->spec->series;
    int64_t length = (int64_t)options->lookback + options->horizon;
    int64_t first = append(stretch, steps, count);
    stretch->longest = max64(stretch->longest, count);
    int64_t behind = 0;
    int64_t ahead = 0;
    for (int64_t end = 1; end <= count; end++) {
        int64_t start = end - length;
        int crossing = end > options->horizon && is_gap(&steps[end - 1 - options->horizon], lacks);
        ahead += is_gap(&steps[end - 1], lacks) - crossing;
        behind += crossing - (start > 0 && is_gap(&steps[start - 1], lacks));
        if (start < 0 || start % options->stride)
            continue;
        if (2 * behind > options->lookback ||
            2 * ahead > (options->gaps == SERIES_GAPS_FILL ? options->horizon : 0))
            stretch->dropped++;
        else
            VEC_PUSH(cx->arena, stretch->starts, first + start);
    }
}

Stretch windows_between(const DataContext *cx, Timeline timeline, const bool *lacks, double from,
                        double to)
{
    const Step *steps = timeline.steps;
    Stretch stretch = {.timeline.steps = ARENA_ARRAY(cx->scratch, Step, (size_t)timeline.count)};
    for (int64_t start = 0, end = 0; start < timeline.count; start = end) {
        end = timeline_series_end(timeline, start);
        /* A series starts with its first target, since nothing earlier could fill a gap there. */
        while (start < end && is_gap(&steps[start], lacks))
            start++;
        int64_t first = start;
        while (first < end && steps[first].time < from)
            first++;
        int64_t last = first;
        while (last < end && steps[last].time < to)
            last++;
        start = max64(start, first - cx->spec->series->lookback);
        if (last > first)
            add_windows(cx, steps + start, last - start, lacks, &stretch);
    }
    return stretch;
}

/* Starts must rise, so the last look-back of each series is there a second time, at the end. */
Stretch windows_to_predict(const DataContext *cx, Timeline timeline, const bool *is_unknown,
                           int64_t *endings)
{
    const SeriesOptions *options = cx->spec->series;
    Stretch stretch = {.timeline.steps =
                           ARENA_ARRAY(cx->scratch, Step, 2 * (size_t)timeline.count)};
    append(&stretch, timeline.steps, timeline.count);
    VEC(int64_t) last_starts = {0};
    for (int64_t start = 0, next = 0; start < timeline.count; start = next) {
        int64_t end = next = timeline_series_end(timeline, start);
        while (is_unknown && end > start && is_gap(&timeline.steps[end - 1], is_unknown))
            end--;
        stretch.longest = max64(stretch.longest, end - start);
        int64_t last = end - options->lookback;
        if (last < start) {
            stretch.dropped++;
            continue;
        }
        for (int64_t at = start + (last - start) % options->stride; at < last;
             at += options->stride)
            if (!timeline.steps[at + options->lookback - 1].is_absent)
                VEC_PUSH(cx->arena, stretch.starts, at);
        VEC_PUSH(cx->scratch, last_starts,
                 append(&stretch, timeline.steps + last, options->lookback));
    }
    VEC_EACH (start, last_starts)
        VEC_PUSH(cx->arena, stretch.starts, *start);
    *endings = last_starts.count;
    return stretch;
}
