#include "report/record.h"

#include "base/numbers.h"
#include "config/tree.h"
#include "train/event.h"
#include "train/run_dir.h"

#include <math.h>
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

bool record_has_diverged(const Record *record)
{
    return record->reason && strcmp(record->reason, "diverged") == 0;
}

const char *record_outcome(const Record *run)
{
    static const char *const outcomes[][2] = {
        {"time_limit", "out of time"},    {"early_stop", "stopped early"},
        {"target", "reached its target"}, {"signal", "interrupted"},
        {"diverged", "diverged"},         {"paused", "pruned"},
    };
    for (int i = 0; run->reason && i < COUNT_OF(outcomes); i++)
        if (strcmp(run->reason, outcomes[i][0]) == 0)
            return outcomes[i][1];
    return run->reason ? "finished" : "unfinished";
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

static Series *series_for(Arena *arena, Record *record, Series like)
{
    if (!record_find(record, &like)) {
        like.metric = arena_string(arena, like.metric);
        like.split = arena_string(arena, like.split);
        VEC_PUSH(arena, record->series, like);
    }
    return (Series *)record_find(record, &like);
}

static void add_points(Arena *arena, Record *record, const Json *event, bool is_evaluation)
{
    const char *split = json_string(json_get(event, "split"), "train");
    for (int i = 0; i < event->count; i++) {
        const Json *member = &event->items[i];
        if (!is_curve(member))
            continue;
        Series *series =
            series_for(arena, record, (Series){member->key, split, .is_evaluation = is_evaluation});
        series->last = json_number(member, NAN);
        if (isfinite(series->last))
            VEC_PUSH(arena, series->points, (Point){(double)record->step, series->last});
    }
}

/* A run that stopped early stands for its best weights, so their scores are its results. One that
 * was pruned logged its last scores nowhere else. */
static void take_end_scores(Arena *arena, Record *record, const Json *end)
{
    const Json *splits = end_event_scores(end);
    for (int i = 0; i < json_count(splits); i++) {
        const Json *scores = &splits->items[i];
        for (int k = 0; scores->key && scores->kind == JSON_OBJECT && k < scores->count; k++) {
            Series like = {scores->items[k].key, scores->key, .is_evaluation = true};
            series_for(arena, record, like)->last = json_number(&scores->items[k], NAN);
        }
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
        take_end_scores(arena, record, event);
    record->pauses += record_is_pruned(record);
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

bool record_read(Arena *arena, const char *path, Record *record, Error *error)
{
    *record = (Record){.path = path, .name = path_name(arena, path_absolute(arena, path))};
    Bytes config = {0};
    bool ok =
        file_read(arena, path_join(arena, path, RUN_CONFIG), TREE_MAX_BYTES, &config, error) &&
        read_log(arena, record, error);
    record->config = (const char *)config.data;
    return ok;
}
