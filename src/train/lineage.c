#include "train/lineage.h"

#include "train/holdout.h"
#include "train/sources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const Json *parse_runs(Arena *arena, const char *record)
{
    const Json *runs = NULL;
    return record && json_parse(arena, record, strlen(record), &runs, &(Error){0}) ? runs : NULL;
}

static int compare_marks(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static Marks sorted(Arena *arena, Marks marks)
{
    if (!marks.count)
        return marks;
    uint64_t *items = arena_copy(arena, marks.items, (size_t)marks.count * sizeof *items);
    qsort(items, (size_t)marks.count, sizeof *items, compare_marks);
    return (Marks){items, marks.count};
}

static bool contains(Marks in_order, uint64_t mark)
{
    return in_order.count &&
           bsearch(&mark, in_order.items, (size_t)in_order.count, sizeof mark, compare_marks);
}

/* A sample that the data repeats may well be in other data too, so it shows nothing. */
static void put_run(JsonWriter *json, Arena *arena, const Dataset *dataset)
{
    Marks train = sorted(arena, dataset->train_marks);
    Marks val = sorted(arena, dataset->val_marks);
    int64_t repeated = 0;
    json_begin_object(json, NULL);
    json_begin_array(json, "marks");
    for (int64_t i = 0; i < train.count; i++) {
        uint64_t mark = train.items[i];
        if ((i && train.items[i - 1] == mark) ||
            (i + 1 < train.count && train.items[i + 1] == mark) || contains(val, mark))
            repeated++;
        else
            json_put_string(json, NULL, arena_format(arena, "%" PRIx64, mark));
    }
    json_end_array(json);
    json_put_number(json, "repeats", (double)repeated / (double)dataset->splits[SPLIT_TRAIN].count);
    json_end_object(json);
}

const char *lineage_record(const Experiment *experiment, const char *earlier)
{
    Arena *arena = experiment->config.arena;
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    const Json *runs = parse_runs(arena, earlier);
    json_begin_array(&json, NULL);
    for (int i = 0; i < json_count(runs); i++)
        json_put_value(&json, NULL, json_at(runs, i));
    if (experiment->dataset.train_marks.count)
        put_run(&json, arena, &experiment->dataset);
    json_end_array(&json);
    return text_string(&text);
}

/* In the files that the weights were trained on, no match is put down to chance. */
static bool was_trained_on(const Json *run, Marks val, bool has_same_files)
{
    const Json *marks = json_get(run, "marks");
    int matches = 0;
    for (int i = 0; i < json_count(marks); i++)
        matches += contains(val, strtoull(json_string(json_at(marks, i), ""), NULL, 16));
    return matches >
           (has_same_files ? 0 : json_number(json_get(run, "repeats"), 0) * (double)val.count);
}

/* One network of an adversarial run, such as its generator, is a fixed part of another task. */
static bool is_part_of_a_gan(const Experiment *experiment, const CheckpointInfo *parent)
{
    static const Origin stored = {.name = "its config"};
    const Tree *config = NULL;
    if (!experiment->spec.weights->match.count ||
        !tree_parse(experiment->config.arena, &stored, parent->config, strlen(parent->config),
                    &config, &(Error){0}))
        return false;
    const Tree *phases = tree_get(config, "phases");
    return phases && phases->count > 1;
}

bool lineage_check(const Experiment *experiment, const CheckpointInfo *parent, Error *error)
{
    if (!parent->lineage || !experiment->dataset.val_marks.count ||
        is_part_of_a_gan(experiment, parent) ||
        strcmp(parent->holdout, holdout_hash(experiment)) == 0)
        return true;
    Arena arena = {0};
    Marks val = sorted(&arena, experiment->dataset.val_marks);
    const Json *runs = parse_runs(&arena, parent->lineage);
    bool has_same_files = sources_include(parent, experiment->dataset.paths);
    /* Format 1 has no record, so all that shows is that the same files now give other splits. */
    bool leaks =
        !runs && has_same_files && strcmp(parent->data, experiment_data_hash(experiment)) != 0;
    for (int i = 0; !leaks && i < json_count(runs); i++)
        leaks = was_trained_on(json_at(runs, i), val, has_same_files);
    arena_free(&arena);
    const char *key = experiment->data.folds ? "folds" : "holdout";
    return !leaks ||
           error_at(error, tree_position(experiment->config.root, "weights"),
                    "data.%s picks samples for val that %s %s trained on, since the data or its "
                    "division has changed; restore that run's data and settings%s, or give new "
                    "samples with data.val=PATH and no data.%s, or do without the weights",
                    key, experiment->spec.weights->file, runs ? "was" : "may have been",
                    runs ? "" : " (0.1.0 had data.stratify=false)", key);
}
