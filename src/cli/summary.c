#include "cli/summary.h"

#include "base/table.h"
#include "cli/cells.h"
#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *split, *metric;
} Measure;

typedef struct {
    int trial; /* its first */
    int runs;  /* that finished */
    double merit;
} Group;

typedef struct {
    const SweepResults *results;
    Axis seeds;
    VEC(Axis) axes;        /* the others that vary */
    VEC(Measure) measures; /* the first is ranked by */
    VEC(Group) groups;
} Summary;

typedef struct {
    double mean, sd; /* NAN where there are too few runs */
} Spread;

static const Json *end_of(const Summary *summary, int trial, int seed)
{
    return summary->results->ends[trial + seed * summary->seeds.stride];
}

static Spread spread_of(const Summary *summary, int trial, Measure measure)
{
    int count = 0;
    double mean = 0;
    double squares = 0;
    for (int seed = 0; seed < summary->seeds.values.count; seed++) {
        const Json *metrics = json_get(end_of(summary, trial, seed), "metrics");
        const Json *found = json_get(json_get(metrics, measure.split), measure.metric);
        if (!found)
            continue;
        double value = json_number(found, NAN);
        double before = value - mean;
        mean += before / ++count;
        squares += before * (value - mean);
    }
    return (Spread){count ? mean : NAN, count > 1 ? sqrt(squares / (count - 1)) : NAN};
}

static void add_measure(Summary *summary, Table *known, Measure measure)
{
    const char *key = arena_format(known->arena, "%s.%s", measure.split, measure.metric);
    if (table_intern(known, key, strlen(key), summary->measures.count) == summary->measures.count)
        VEC_PUSH(known->arena, summary->measures, measure);
}

static void find_measures(Arena *arena, Summary *summary)
{
    const SweepResults *results = summary->results;
    Table known = {.arena = arena};
    add_measure(summary, &known, (Measure){results->split, results->metric});
    for (int trial = 0; trial < results->trials->count; trial++) {
        const Json *splits = json_get(results->ends[trial], "metrics");
        for (int i = 0; i < json_count(splits); i++) {
            const Json *split = &splits->items[i];
            for (int k = 0; k < json_count(split); k++)
                add_measure(summary, &known, (Measure){split->key, split->items[k].key});
        }
    }
}

static int best_first(const void *a, const void *b)
{
    const Group *first = a;
    const Group *second = b;
    int order = (first->merit < second->merit) - (first->merit > second->merit);
    return order ? order : first->trial - second->trial;
}

static Summary summarize(Arena *arena, const SweepResults *results)
{
    Summary summary = {.results = results, .seeds = {.values.count = 1, .stride = 1}};
    VEC_EACH (axis, results->trials->axes) {
        if (strcmp(axis->key, "seed") == 0)
            summary.seeds = *axis;
        else if (axis->values.count > 1)
            VEC_PUSH(arena, summary.axes, *axis);
    }
    find_measures(arena, &summary);
    for (int trial = 0; trial < results->trials->count; trial++) {
        if (trial / summary.seeds.stride % summary.seeds.values.count)
            continue;
        double mean = spread_of(&summary, trial, (Measure){results->split, results->metric}).mean;
        Group group = {trial, 0, isnan(mean) ? -INFINITY : results->maximize ? mean : -mean};
        for (int seed = 0; seed < summary.seeds.values.count; seed++)
            group.runs += end_of(&summary, trial, seed) != NULL;
        VEC_PUSH(arena, summary.groups, group);
    }
    if (summary.groups.count)
        qsort(summary.groups.items, (size_t)summary.groups.count, sizeof(Group), best_first);
    return summary;
}

static bool write_csv(Arena *arena, const Summary *summary, const char *path, Error *error)
{
    Text csv = {.arena = arena};
    cells_put_text(&csv, "rank");
    VEC_EACH (axis, summary->axes)
        cells_put_text(&csv, axis->key);
    cells_put_text(&csv, "runs");
    cells_put_text(&csv, "failed");
    VEC_EACH (measure, summary->measures) {
        cells_put_text(&csv, arena_format(arena, "%s.%s.mean", measure->split, measure->metric));
        cells_put_text(&csv, arena_format(arena, "%s.%s.sd", measure->split, measure->metric));
    }
    cells_end_row(&csv);
    VEC_EACH (group, summary->groups) {
        text_printf(&csv, "%d", (int)(group - summary->groups.items) + 1);
        VEC_EACH (axis, summary->axes)
            cells_put_text(&csv, trials_value(axis, group->trial));
        text_printf(&csv, ",%d,%d", group->runs, summary->seeds.values.count - group->runs);
        VEC_EACH (measure, summary->measures) {
            Spread spread = spread_of(summary, group->trial, *measure);
            cells_put_float(&csv, (float)spread.mean);
            cells_put_float(&csv, (float)spread.sd);
        }
        cells_end_row(&csv);
    }
    return file_write(path, csv.bytes, csv.length, error);
}

static void print_table(Arena *arena, const Summary *summary)
{
    size_t columns = 2 + (size_t)summary->axes.count + (size_t)summary->measures.count;
    Listing listing = {.arena = arena,
                       .layout = memset(arena_alloc(arena, columns + 1, 1), 'l', columns)};
    listing_add(&listing, "rank");
    VEC_EACH (axis, summary->axes)
        listing_add(&listing, "%s", axis->key);
    listing_add(&listing, "runs");
    VEC_EACH (measure, summary->measures)
        listing_add(&listing, "%s %s", measure->split, measure->metric);
    VEC_EACH (group, summary->groups) {
        listing_add(&listing, "%d", (int)(group - summary->groups.items) + 1);
        VEC_EACH (axis, summary->axes)
            listing_add(&listing, "%s", trials_value(axis, group->trial));
        listing_add(&listing, "%d/%d", group->runs, summary->seeds.values.count);
        VEC_EACH (measure, summary->measures) {
            Spread spread = spread_of(summary, group->trial, *measure);
            const char *mean = isnan(spread.mean) ? "-" : format_metric(arena, spread.mean);
            if (isnan(spread.sd))
                listing_add(&listing, "%s", mean);
            else
                listing_add(&listing, "%s \u00B1 %.2g", mean, spread.sd);
        }
    }
    listing_print(&listing, stdout);
}

bool summary_report(Arena *arena, const SweepResults *results, const char *path, bool print,
                    Error *error)
{
    Summary summary = summarize(arena, results);
    if (print)
        print_table(arena, &summary);
    return write_csv(arena, &summary, path, error);
}
