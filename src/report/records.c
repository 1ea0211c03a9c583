#include "report/records.h"

#include "base/numbers.h"
#include "config/tree.h"
#include "train/checkpoint.h"
#include "train/event.h"
#include "train/run_dir.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 400 };

const Series *record_find(const Record *record, const Series *like)
{
    VEC_EACH (series, record->series)
        if (series->is_evaluation == like->is_evaluation && !strcmp(series->split, like->split) &&
            !strcmp(series->metric, like->metric))
            return series;
    return NULL;
}

bool record_is_pruned(const Record *record)
{
    return record->reason && strcmp(record->reason, "paused") == 0;
}

bool series_is_score(const Series *series)
{
    return strcmp(series->metric, "lr") != 0;
}

bool record_is_result(const Record *record, const Series *series)
{
    bool was_evaluated = false;
    VEC_EACH (other, record->series)
        was_evaluated |= other->is_evaluation;
    return series_is_score(series) && series->is_evaluation == was_evaluated;
}

bool records_rank_by(const Records *records, const Series *series)
{
    return !strcmp(series->split, records->split) && !strcmp(series->metric, records->metric);
}

const char *series_source(const Series *series)
{
    return series->is_evaluation && !strcmp(series->split, "train") ? "train, evaluated"
                                                                    : series->split;
}

static bool is_curve(const Json *member)
{
    static const char *const others[] = {"step", "epoch", "seconds", "samples",
                                         "samples_per_second"};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (strcmp(member->key, others[i]) == 0)
            return false;
    return member->kind == JSON_NUMBER || member->kind == JSON_NULL;
}

static void add_points(Arena *arena, Record *record, const Json *event, bool is_evaluation)
{
    for (int i = 0; i < event->count; i++) {
        const Json *member = &event->items[i];
        if (!is_curve(member))
            continue;
        Series like = {member->key, json_string(json_get(event, "split"), "train"),
                       .is_evaluation = is_evaluation};
        if (!record_find(record, &like)) {
            like.metric = arena_string(arena, like.metric);
            like.split = arena_string(arena, like.split);
            VEC_PUSH(arena, record->series, like);
        }
        Series *series = (Series *)record_find(record, &like);
        series->last = json_number(member, NAN);
        if (isfinite(series->last))
            VEC_PUSH(arena, series->points, (Point){(double)record->step, series->last});
    }
}

/* A run that stopped early stands for its best weights, so their scores are its results. One that
 * was pruned logged its last scores nowhere else. */
static void take_end_scores(Record *record, const Json *end)
{
    VEC_EACH (series, record->series) {
        const Json *score =
            json_get(json_get(end_event_scores(end), series->split), series->metric);
        if (series->is_evaluation && score)
            series->last = json_number(score, NAN);
    }
}

static const char *keep_string(Arena *arena, const Json *event, const char *key)
{
    return arena_string(arena, json_string(json_get(event, key), "unknown"));
}

static void add_event(Arena *arena, Record *record, const Json *event)
{
    const char *kind = json_string(json_get(event, "event"), "checkpoint");
    if (strcmp(kind, "checkpoint") == 0)
        return;
    record->step = json_integer(json_get(event, "step"), 0);
    record->epoch = json_integer(json_get(event, "epoch"), record->epoch);
    record->seconds = json_number(json_get(event, "seconds"), record->seconds);
    record->samples_per_second =
        json_number(json_get(event, "samples_per_second"), record->samples_per_second);
    record->reason = strcmp(kind, "end") == 0 ? keep_string(arena, event, "reason") : NULL;
    record->best_step = end_event_best_step(event);
    if (record->best_step || record_is_pruned(record))
        take_end_scores(record, event);
    if (strcmp(kind, "start") == 0) {
        record->device = keep_string(arena, event, "device");
        record->engine = keep_string(arena, event, "engine");
        record->precision = keep_string(arena, event, "precision");
        record->parameters = json_integer(json_get(event, "parameters"), 0);
        record->steps_per_epoch = json_integer(json_get(event, "steps_per_epoch"), 0);
    } else if (!record->reason) {
        add_points(arena, record, event, strcmp(kind, "eval") == 0);
    }
}

static void thin(Series *series)
{
    int group = (int)ceil_div(series->points.count, MOST_POINTS);
    int kept = 0;
    for (int first = 0; first < series->points.count; first += group) {
        int count = (int)min64(group, series->points.count - first);
        Point mean = {0};
        for (int i = first; i < first + count; i++) {
            mean.step += series->points.items[i].step / count;
            mean.value += series->points.items[i].value / count;
        }
        series->points.items[kept++] = mean;
    }
    series->points.count = kept;
}

static bool add_line(Arena *arena, Record *record, Position position, const char *line,
                     size_t length, Error *error)
{
    Arena scratch = {0};
    const Json *event = NULL;
    Error cause;
    bool is_event = json_parse(&scratch, line, length, &event, &cause) &&
                    json_integer(json_get(event, "step"), -1) >= 0;
    if (is_event)
        add_event(arena, record, event);
    arena_free(&scratch);
    /* A last line with no newline was torn by a kill, or is being written. */
    return is_event || !line[length] || strspn(line, " \t\r") == length ||
           error_at(error, position,
                    "this is not an event as nntrain writes them; delete the line");
}

bool record_parse_log(Arena *arena, Record *record, const char *name, Bytes log, Error *error)
{
    record->device = record->engine = record->precision = "unknown";
    Position position = {name, .line = 1, .column = 1};
    for (size_t at = 0; at < log.size; position.line++) {
        const char *line = (const char *)log.data + at;
        size_t length = strcspn(line, "\n");
        if (!add_line(arena, record, position, line, length, error))
            return false;
        at += length + 1;
    }
    VEC_EACH (series, record->series)
        thin(series);
    return true;
}

static bool read_log(Arena *arena, Record *record, Error *error)
{
    Arena file = {0};
    Bytes log = {0};
    const char *path = path_join(&file, record->path, RUN_METRICS);
    bool ok = file_read(&file, path, FILE_NO_LIMIT, &log, error) &&
              record_parse_log(arena, record, path, log, error);
    arena_free(&file);
    return ok;
}

static bool add_run(Arena *arena, Records *records, const char *path, Error *error)
{
    Record record = {.path = path, .name = path_name(arena, path_absolute(arena, path))};
    Bytes config = {0};
    if (!file_read(arena, path_join(arena, path, RUN_CONFIG), TREE_MAX_BYTES, &config, error) ||
        !read_log(arena, &record, error))
        return false;
    record.config = (const char *)config.data;
    VEC_PUSH(arena, records->runs, record);
    return true;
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
            monitor = arena_string(arena, checkpoint.progress.standing.monitor);
        arena_free(&scratch);
    }
    return monitor ? monitor : "";
}

static int tier_of(const Record *run)
{
    return !isfinite(run->merit) ? 0 : record_is_pruned(run) ? 1 : 2;
}

static int best_first(const void *a, const void *b)
{
    const Record *first = a;
    const Record *second = b;
    if (tier_of(first) != tier_of(second))
        return tier_of(second) - tier_of(first);
    int order = (first->merit < second->merit) - (first->merit > second->merit);
    return order ? order : strcmp(first->name, second->name);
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

static void rank(Arena *arena, Records *records)
{
    Watch watch = {.metric = "loss"};
    watch_parse(arena, find_monitor(arena, records), &watch);
    Series like = {.metric = watch.metric};
    const char *scored = find_final_split(records, like.metric);
    if (watch.split && !(scored && strcmp(scored, "val") == 0))
        scored = watch.split;
    like.is_evaluation = scored != NULL;
    like.split = scored ? scored : "train";
    double sign = watch.maximize ? 1 : -1;
    VEC_EACH (run, records->runs) {
        const Series *series = record_find(run, &like);
        bool diverged = run->reason && strcmp(run->reason, "diverged") == 0;
        run->merit = series && !isnan(series->last) && !diverged ? sign * series->last : -INFINITY;
    }
    qsort(records->runs.items, (size_t)records->runs.count, sizeof(Record), best_first);
    records->maximize = watch.maximize;
    records->split = like.split;
    records->metric = like.metric;
}

bool records_read(Arena *arena, Names paths, Records *records, Error *error)
{
    *records = (Records){0};
    VEC_EACH (path, paths)
        if (!add_runs(arena, records, *path, error))
            return false;
    if (!records->runs.count)
        BUG("a report of no runs");
    make_names_differ(arena, records);
    rank(arena, records);
    return true;
}
