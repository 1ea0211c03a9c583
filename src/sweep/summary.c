#include "sweep/summary.h"

#include "base/table.h"
#include "formats/csv_write.h"
#include "train/event.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Json *end_of(const Summary *summary, int trial, int repeat)
{
    return summary->results->ends[trials_repeat(summary->results->trials, trial, repeat)];
}

static const Json *find_score(const Json *end, ScoreName measure)
{
    return json_get(json_get(end_event_scores(end), measure.split), measure.metric);
}

double summary_score(const Json *end, ScoreName measure)
{
    return json_number(find_score(end, measure), NAN);
}

Spread summary_spread(const Summary *summary, const Group *group, ScoreName measure)
{
    Spread spread = {0};
    for (int repeat = 0; repeat < summary->results->trials->repeats; repeat++) {
        const Json *found = find_score(end_of(summary, group->trial, repeat), measure);
        if (found)
            spread_add(&spread, json_number(found, NAN));
    }
    return spread;
}

static void add_measure(Summary *summary, Table *known, ScoreName measure)
{
    const char *key = arena_format(known->arena, "%s.%s", measure.split, measure.metric);
    if (table_intern(known, key, strlen(key), summary->measures.count) == summary->measures.count)
        VEC_PUSH(known->arena, summary->measures, measure);
}

static void find_measures(Arena *arena, Summary *summary)
{
    const SweepResults *results = summary->results;
    Table known = {.arena = arena};
    add_measure(summary, &known, results->ranked_by);
    for (int trial = 0; trial < results->trials->count; trial++) {
        const Json *splits = end_event_scores(results->ends[trial]);
        for (int i = 0; i < json_count(splits); i++) {
            const Json *split = &splits->items[i];
            for (int k = 0; k < json_count(split); k++)
                add_measure(summary, &known, (ScoreName){split->key, split->items[k].key});
        }
    }
}

static int best_first(const void *a, const void *b)
{
    const Group *first = a;
    const Group *second = b;
    if (first->tier != second->tier)
        return second->tier - first->tier;
    int order = (first->merit < second->merit) - (first->merit > second->merit);
    return order ? order : first->trial - second->trial;
}

static Group make_group(const Summary *summary, int trial, Ranking ranking)
{
    const SweepResults *results = summary->results;
    Group group = {.trial = trial};
    double mean = spread_mean(summary_spread(summary, &group, results->ranked_by));
    group.merit = isnan(mean) ? -INFINITY : results->maximize ? mean : -mean;
    for (int repeat = 0; repeat < results->trials->repeats; repeat++) {
        const Json *end = end_of(summary, trial, repeat);
        group.runs += end != NULL;
        group.stopped_early += end_event_best_step(end) > 0;
        if (end_event_is_pause(end))
            group.pruned_at = json_integer(json_get(end, "step"), 0);
    }
    group.is_whole = group.runs == results->trials->repeats;
    if (group.is_whole)
        group.tier =
            ranking == RANK_FINALLY && !group.pruned_at ? INT_MAX : 1 + results->rungs[trial];
    return group;
}

Summary summary_make(Arena *arena, const SweepResults *results, Ranking ranking)
{
    Summary summary = {.results = results};
    VEC_EACH (axis, results->trials->axes)
        if (axis->varies && !axis->repeats)
            VEC_PUSH(arena, summary.axes, *axis);
    find_measures(arena, &summary);
    for (int trial = 0; trial < results->trials->count; trial++) {
        if (!trials_is_first(results->trials, trial))
            continue;
        Group group = make_group(&summary, trial, ranking);
        summary.any_stopped_early |= group.stopped_early > 0;
        summary.any_pruned |= group.pruned_at > 0;
        VEC_PUSH(arena, summary.groups, group);
    }
    if (summary.groups.count)
        qsort(summary.groups.items, (size_t)summary.groups.count, sizeof(Group), best_first);
    return summary;
}

const char *summary_weights(const Group *group)
{
    if (!group->runs)
        return "-";
    return !group->stopped_early ? "last" : group->stopped_early == group->runs ? "best" : "mixed";
}

bool summary_is_own(const char *path)
{
    Arena arena = {0};
    Bytes bytes = {0};
    Error ignored;
    const char *text =
        file_read(&arena, path, FILE_NO_LIMIT, &bytes, &ignored) ? (const char *)bytes.data : "";
    const char *heading = arena_substring(&arena, text, strcspn(text, "\n"));
    bool is_own =
        strncmp(heading, "\"rank\",", strlen("\"rank\",")) == 0 &&
        strstr(heading, ",\"runs\",\"failed\",") &&
        (path_ends_with(heading, ".sd\"") || path_ends_with(heading, ".sd\",\"weights\"") ||
         strstr(heading, ".sd\",\"pruned_at\""));
    arena_free(&arena);
    return is_own;
}

bool summary_write(Arena *arena, const Summary *summary, const char *path, Error *error)
{
    Text csv = {.arena = arena};
    csv_put_text(&csv, "rank");
    VEC_EACH (axis, summary->axes)
        csv_put_text(&csv, axis->key);
    csv_put_text(&csv, "runs");
    csv_put_text(&csv, "failed");
    VEC_EACH (measure, summary->measures) {
        csv_put_text(&csv, arena_format(arena, "%s.%s.mean", measure->split, measure->metric));
        csv_put_text(&csv, arena_format(arena, "%s.%s.sd", measure->split, measure->metric));
    }
    if (summary->any_pruned)
        csv_put_text(&csv, "pruned_at");
    if (summary->any_stopped_early)
        csv_put_text(&csv, "weights");
    csv_end_row(&csv);
    VEC_EACH (group, summary->groups) {
        text_printf(&csv, "%d", (int)(group - summary->groups.items) + 1);
        VEC_EACH (axis, summary->axes)
            csv_put_text(&csv, trials_value(axis, group->trial));
        text_printf(&csv, ",%d,%d", group->runs, summary->results->trials->repeats - group->runs);
        VEC_EACH (measure, summary->measures) {
            Spread spread = summary_spread(summary, group, *measure);
            csv_put_float(&csv, (float)spread_mean(spread));
            csv_put_float(&csv, (float)spread_deviation(spread));
        }
        if (summary->any_pruned)
            csv_put_spelt(&csv, group->pruned_at ? number_text((double)group->pruned_at)
                                                 : (NumberText){0});
        if (summary->any_stopped_early)
            csv_put_text(&csv, summary_weights(group));
        csv_end_row(&csv);
    }
    return file_write(path, csv.bytes, csv.length, error);
}
