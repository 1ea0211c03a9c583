#include "sweep/summary.h"

#include "base/table.h"
#include "formats/csv_write.h"
#include "train/event.h"
#include "train/run_dir.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Json *end_of(const Summary *summary, int trial, int repeat)
{
    return summary->results->ends[trials_repeat(summary->results->trials, trial, repeat)];
}

static const Json *find_score(const Json *end, ScoreName name)
{
    return json_get(json_get(end_event_scores(end), name.split), name.metric);
}

double summary_score(const Json *end, ScoreName name)
{
    return json_number(find_score(end, name), NAN);
}

Spread summary_spread(const Summary *summary, const RankedSetting *setting, ScoreName name)
{
    Spread spread = {0};
    for (int repeat = 0; repeat < summary->results->trials->repeats; repeat++) {
        const Json *found = find_score(end_of(summary, setting->trial, repeat), name);
        if (found)
            spread_add(&spread, json_number(found, NAN));
    }
    return spread;
}

static void add_score(Summary *summary, Table *known, ScoreName name)
{
    const char *key = arena_format(known->arena, "%s.%s", name.split, name.metric);
    if (table_intern(known, key, strlen(key), summary->scores.count) == summary->scores.count)
        VEC_PUSH(known->arena, summary->scores, name);
}

static void find_scores(Arena *arena, Summary *summary)
{
    const SweepResults *results = summary->results;
    Table known = {.arena = arena};
    add_score(summary, &known, results->ranked_by);
    for (int trial = 0; trial < results->trials->count; trial++) {
        const Json *splits = end_event_scores(results->ends[trial]);
        for (int i = 0; i < json_count(splits); i++) {
            const Json *split = &splits->items[i];
            for (int k = 0; k < json_count(split); k++)
                add_score(summary, &known, (ScoreName){split->key, split->items[k].key});
        }
    }
}

static int best_first(const void *a, const void *b)
{
    const RankedSetting *first = a;
    const RankedSetting *second = b;
    if (first->tier != second->tier)
        return second->tier - first->tier;
    int order = (first->merit < second->merit) - (first->merit > second->merit);
    order = order ? order : (first->loss > second->loss) - (first->loss < second->loss);
    return order ? order : first->trial - second->trial;
}

static RankedSetting rank_setting(const Summary *summary, int trial, Ranking ranking)
{
    const SweepResults *results = summary->results;
    RankedSetting setting = {.trial = trial};
    double mean = spread_mean(summary_spread(summary, &setting, results->ranked_by));
    setting.merit = isnan(mean) ? -INFINITY : results->maximize ? mean : -mean;
    for (int repeat = 0; repeat < results->trials->repeats; repeat++) {
        const Json *end = end_of(summary, trial, repeat);
        setting.runs += end != NULL;
        setting.stopped_early += end_event_best_step(end) > 0;
        if (end_event_is_pause(end))
            setting.pruned_at = json_integer(json_get(end, "step"), 0);
    }
    /* Early in training, many settings have the accuracy of always guessing the commonest class. */
    if (ranking == RANK_FOR_PRUNING)
        setting.loss = fmin(spread_mean(summary_spread(
                                summary, &setting, (ScoreName){results->ranked_by.split, "loss"})),
                            INFINITY);
    setting.is_whole = setting.runs == results->trials->repeats;
    if (setting.is_whole)
        setting.tier =
            ranking == RANK_FINALLY && !setting.pruned_at ? INT_MAX : 1 + results->rungs[trial];
    return setting;
}

Summary summary_make(Arena *arena, const SweepResults *results, Ranking ranking)
{
    Summary summary = {.results = results};
    VEC_EACH (axis, results->trials->axes)
        if (axis->varies && !axis->repeats)
            VEC_PUSH(arena, summary.axes, *axis);
    find_scores(arena, &summary);
    for (int trial = 0; trial < results->trials->count; trial++) {
        if (!trials_is_first(results->trials, trial))
            continue;
        RankedSetting setting = rank_setting(&summary, trial, ranking);
        summary.any_stopped_early |= setting.stopped_early > 0;
        summary.any_pruned |= setting.pruned_at > 0;
        VEC_PUSH(arena, summary.settings, setting);
    }
    if (summary.settings.count)
        qsort(summary.settings.items, (size_t)summary.settings.count, sizeof(RankedSetting),
              best_first);
    return summary;
}

const char *summary_weights(const RankedSetting *setting)
{
    if (!setting->runs)
        return "-";
    return !setting->stopped_early                   ? "last"
           : setting->stopped_early == setting->runs ? "best"
                                                     : "mixed";
}

bool summary_is_own(const char *path)
{
    Arena arena = {0};
    const char *text = run_file_text(&arena, path);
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
    VEC_EACH (name, summary->scores) {
        csv_put_text(&csv, arena_format(arena, "%s.%s.mean", name->split, name->metric));
        csv_put_text(&csv, arena_format(arena, "%s.%s.sd", name->split, name->metric));
    }
    if (summary->any_pruned)
        csv_put_text(&csv, "pruned_at");
    if (summary->any_stopped_early)
        csv_put_text(&csv, "weights");
    csv_end_row(&csv);
    VEC_EACH (setting, summary->settings) {
        text_printf(&csv, "%d", (int)(setting - summary->settings.items) + 1);
        VEC_EACH (axis, summary->axes)
            csv_put_text(&csv, trials_value(axis, setting->trial));
        text_printf(&csv, ",%d,%d", setting->runs,
                    summary->results->trials->repeats - setting->runs);
        VEC_EACH (name, summary->scores) {
            Spread spread = summary_spread(summary, setting, *name);
            csv_put_float(&csv, (float)spread_mean(spread));
            csv_put_float(&csv, (float)spread_deviation(spread));
        }
        if (summary->any_pruned)
            csv_put_spelt(&csv, setting->pruned_at ? number_text((double)setting->pruned_at)
                                                   : (NumberText){0});
        if (summary->any_stopped_early)
            csv_put_text(&csv, summary_weights(setting));
        csv_end_row(&csv);
    }
    return file_write(path, csv.bytes, csv.length, error);
}
