#include "report/records.h"

#include "base/numbers.h"
#include "config/resolved.h"
#include "train/experiment.h"
#include "train/run_dir.h"

#include <stdlib.h>
#include <string.h>

bool records_rank_by(const Records *records, const Series *series)
{
    return !strcmp(series->split, records->ranked_by.split) &&
           !strcmp(series->metric, records->ranked_by.metric);
}

bool key_repeats_setting(const char *key)
{
    return strcmp(key, "seed") == 0 || strcmp(key, "data.fold") == 0;
}

Spread records_spread(const Record *runs, int count, const Series *like)
{
    Spread spread = {0};
    for (const Record *run = runs; run < runs + count; run++) {
        const Series *series = record_find(run, like);
        if (series && !record_has_diverged(run))
            spread_add(&spread, series->last);
    }
    return spread;
}

static bool add_run(Arena *arena, Records *records, const char *path, Error *error)
{
    VEC_PUSH(arena, records->runs, (Record){0});
    return record_read(arena, path, &records->runs.items[records->runs.count - 1], error);
}

static bool is_run(Arena *arena, const char *path)
{
    FileKind kind = FILE_ABSENT;
    Error ignored;
    return file_kind(path_join(arena, path, RUN_METRICS), &kind, &ignored) && kind == FILE_REGULAR;
}

static bool add_runs(Arena *arena, Records *records, const char *path, Error *error)
{
    if (is_run(arena, path))
        return add_run(arena, records, path, error);
    FileKind kind = FILE_ABSENT;
    Names names = {0};
    if (!file_kind(path, &kind, error) ||
        (kind == FILE_FOLDER && !folder_list(arena, path, &names, error)))
        return false;
    int before = records->runs.count;
    VEC_EACH (name, names) {
        const char *inner = path_join(arena, path, *name);
        if (is_run(arena, inner) && !add_run(arena, records, inner, error))
            return false;
    }
    return records->runs.count > before ||
           error_set(error, STATUS_INPUT, "%s %s; give a run directory, or a sweep's", path,
                     kind == FILE_ABSENT ? "does not exist" : "holds no run");
}

/* Runs in different folders may share a name, and their paths then tell them apart. */
static void make_names_differ(Arena *arena, Records *records)
{
    Table names = {.arena = arena};
    VEC_EACH (run, records->runs)
        table_intern(&names, run->name, strlen(run->name), 0);
    VEC_EACH (run, records->runs)
        if (names.count < (size_t)records->runs.count)
            run->name = run->path;
}

/* A run of format 1 minimised any metric of one's own, but need not be ranked so. */
static const char *monitor_of(Arena *arena, const Checkpoint *checkpoint)
{
    const char *monitor = checkpoint->progress.standing.monitor;
    Experiment experiment = {0};
    Watch watch;
    Error ignored;
    if (checkpoint_began(&checkpoint->info) > 1 || !watch_parse(arena, monitor, &watch) ||
        !experiment_read_stored(&experiment, arena, checkpoint, (Overrides){0}, &ignored))
        return monitor;
    experiment.spec.monitor.mode = MONITOR_AUTO;
    watch.maximize |=
        experiment_build(&experiment, &ignored) && experiment.program.monitor.maximize;
    return watch_text(arena, watch);
}

/* As in "max test accuracy", from the first checkpoint that can be read. */
static const char *find_monitor(Arena *arena, const Records *records)
{
    const char *monitor = NULL;
    for (int i = 0; !monitor && i < records->runs.count; i++) {
        Arena scratch = {0};
        Checkpoint checkpoint;
        Error ignored;
        if (checkpoint_read(&scratch, path_join(&scratch, records->runs.items[i].path, RUN_LAST),
                            &checkpoint, NULL, &ignored))
            monitor = arena_string(arena, monitor_of(&scratch, &checkpoint));
        arena_free(&scratch);
    }
    return monitor ? monitor : "";
}

/* Runs that evaluate nothing as they train still score their held-out splits at the end. A sweep
 * ranks by the first of those, and so does this. NULL if no run has logged one. */
static const char *find_final_split(const Records *records, const char *metric)
{
    static const char *const splits[] = {"val", "test"};
    for (int i = 0; i < COUNT_OF(splits); i++)
        VEC_EACH (run, records->runs)
            if (record_find(run, &(Series){metric, splits[i], .is_evaluation = true}))
                return splits[i];
    return NULL;
}

static Watch find_ranking(Arena *arena, const Records *records)
{
    Watch watch = {.metric = "loss"};
    watch_parse(arena, find_monitor(arena, records), &watch);
    const char *scored = find_final_split(records, watch.metric);
    if (!watch.split || (scored && strcmp(scored, "val") == 0))
        watch.split = scored;
    return watch;
}

/* Numbers the settings by how their configs differ from the first run's. */
static bool find_settings(Arena *arena, Records *records, int *count, Error *error)
{
    const Record *first = records->runs.items;
    Table known = {.arena = arena};
    VEC_EACH (run, records->runs) {
        Arena scratch = {0};
        ConfigChanges changes = {0};
        Text text = {.arena = &scratch};
        bool ok = records->runs.count == 1 ||
                  config_diff(&scratch, first->config, run->config, &changes, error);
        VEC_EACH (change, changes) {
            if (!key_repeats_setting(change->path))
                text_printf(&text, "%s=%s\n", change->path, change->after ? change->after : "");
            records->has_folds |= strcmp(change->path, "data.fold") == 0;
        }
        run->setting = table_intern(&known, text_string(&text), text.length, (int)known.count);
        arena_free(&scratch);
        if (!ok)
            return error_prefix(error, "cannot compare %s with %s", first->path, run->path);
    }
    *count = (int)known.count;
    return true;
}

static int by_setting(const void *a, const void *b)
{
    const Record *first = a;
    const Record *second = b;
    return first->setting != second->setting ? first->setting - second->setting
                                             : strverscmp(first->name, second->name);
}

/* A trial's name, less its seed and fold. */
static const char *setting_name(Arena *arena, const char *run)
{
    Text name = {.arena = arena};
    char *rest = arena_string(arena, run);
    for (const char *part; (part = strsep(&rest, ","));)
        if (!key_repeats_setting(arena_substring(arena, part, strcspn(part, "="))))
            text_printf(&name, "%s%s", name.length ? "," : "", part);
    return name.length ? text_string(&name) : run;
}

static Setting make_setting(Arena *arena, const Records *records, const Record *runs, int count)
{
    Setting setting = {count > 1 ? setting_name(arena, runs->name) : runs->name, runs, count,
                       .tier = SETTING_FINISHED};
    for (const Record *run = runs; run < runs + count; run++) {
        setting.merit += (records->ranked_by.maximize ? run->score : -run->score) / count;
        if (record_is_pruned(run))
            setting.tier = (int)min64(setting.tier, run->pauses);
    }
    if (!isfinite(setting.merit))
        setting = (Setting){setting.name, runs, count, .merit = -INFINITY};
    return setting;
}

static int best_first(const void *a, const void *b)
{
    const Setting *first = a;
    const Setting *second = b;
    if (first->tier != second->tier)
        return first->tier < second->tier ? 1 : -1;
    int order = (first->merit < second->merit) - (first->merit > second->merit);
    return order ? order : strverscmp(first->name, second->name);
}

static void score_runs(Records *records)
{
    Watch *by = &records->ranked_by;
    Series like = {by->metric, by->split ? by->split : "train", .is_evaluation = by->split != NULL};
    by->split = like.split;
    VEC_EACH (run, records->runs) {
        const Series *series = record_find(run, &like);
        run->score = series && !record_has_diverged(run) ? series->last : NAN;
    }
}

bool records_rank(Arena *arena, Records *records, Error *error)
{
    int count = records->runs.count;
    int settings = 0;
    score_runs(records);
    if (!find_settings(arena, records, &settings, error))
        return false;
    records->are_averaged = settings > 1 && settings < count;
    records->are_repeats = settings == 1;
    Record *runs = arena_copy(arena, records->runs.items, (size_t)count * sizeof *runs);
    qsort(runs, (size_t)count, sizeof *runs, by_setting);
    records->settings.count = records->runs.count = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        for (end++;
             records->are_averaged && end < count && runs[end].setting == runs[first].setting;)
            end++;
        VEC_PUSH(arena, records->settings, make_setting(arena, records, runs + first, end - first));
    }
    /* A fold that scores better is only easier, so folds stay in their order. */
    if (!(records->are_repeats && records->has_folds))
        qsort(records->settings.items, (size_t)records->settings.count, sizeof(Setting),
              best_first);
    VEC_EACH (setting, records->settings) {
        Record *place = records->runs.items + records->runs.count;
        setting->runs = memcpy(place, setting->runs, (size_t)setting->count * sizeof *place);
        records->runs.count += setting->count;
    }
    return true;
}

bool records_read(Arena *arena, Names paths, Watch ranked_by, Records *records, Error *error)
{
    *records = (Records){0};
    VEC_EACH (path, paths)
        if (!add_runs(arena, records, *path, error))
            return false;
    if (!records->runs.count)
        BUG("a report of no runs");
    make_names_differ(arena, records);
    records->ranked_by = ranked_by.metric ? ranked_by : find_ranking(arena, records);
    return records_rank(arena, records, error);
}
