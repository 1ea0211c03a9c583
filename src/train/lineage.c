#include "train/lineage.h"

#include "base/numbers.h"
#include "train/holdout.h"
#include "train/mark_filter.h"
#include "train/sources.h"
#include "train/window_marks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_MARKS = 1024 };
/* If a val split that was trained on would give fewer matches, finding none proves nothing. */
enum { TELLING_MATCHES = 20 };

static bool has_windows(const Experiment *experiment)
{
    return experiment->dataset.splits[SPLIT_TRAIN].windows.stride ||
           experiment->dataset.splits[SPLIT_VAL].windows.stride;
}

static const Json *parse_runs(Arena *arena, const char *record)
{
    const Json *runs = NULL;
    return record && json_parse(arena, record, strlen(record), &runs, &(Error){0}) ? runs : NULL;
}

/* By radix, since every new run sorts up to MOST_MARKS of them before its first step. */
static Marks sorted(Arena *arena, Marks marks)
{
    if (!marks.count)
        return marks;
    uint64_t *items = arena_copy(arena, marks.items, (size_t)marks.count * sizeof *items);
    uint64_t *spare = ARENA_ARRAY(arena, uint64_t, (size_t)marks.count);
    for (int shift = 0; shift < 64; shift += 8) {
        int64_t starts[UINT8_MAX + 2] = {0};
        for (int64_t i = 0; i < marks.count; i++)
            starts[(uint8_t)(items[i] >> shift) + 1]++;
        for (int digit = 0; digit < UINT8_MAX; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < marks.count; i++)
            spare[starts[(uint8_t)(items[i] >> shift)]++] = items[i];
        uint64_t *done = spare;
        spare = items;
        items = done;
    }
    return (Marks){items, marks.count};
}

static int compare_marks(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool contains(Marks in_order, uint64_t mark)
{
    return in_order.count &&
           bsearch(&mark, in_order.items, (size_t)in_order.count, sizeof mark, compare_marks);
}

/* Those of `marks` that occur once, and not among `others`. All three are in order. */
static Marks singles(Arena *arena, Marks marks, Marks others)
{
    uint64_t *items = ARENA_ARRAY(arena, uint64_t, (size_t)marks.count);
    int64_t count = 0;
    for (int64_t i = 0, k = 0; i < marks.count; i++) {
        uint64_t mark = marks.items[i];
        while (k < others.count && others.items[k] < mark)
            k++;
        if ((!i || marks.items[i - 1] != mark) &&
            (i + 1 == marks.count || marks.items[i + 1] != mark) &&
            (k == others.count || others.items[k] != mark))
            items[count++] = mark;
    }
    return (Marks){items, count};
}

/* A sample that the data repeats may well be in other data too, so it shows nothing. */
static void put_run(JsonWriter *json, Arena *arena, const Experiment *experiment)
{
    const Dataset *dataset = &experiment->dataset;
    Marks train = dataset->train_marks;
    Marks val = dataset->val_marks;
    if (has_windows(experiment)) {
        train = window_marks_of_some(arena, experiment, SPLIT_TRAIN, MOST_MARKS);
        val = window_marks_of_some(arena, experiment, SPLIT_VAL, MOST_MARKS);
    }
    if (!train.count)
        return;
    Marks once = singles(arena, sorted(arena, train), sorted(arena, val));
    int64_t listed = min64(train.count, LISTED_MARKS);
    int64_t repeated = 0;
    double samples = (double)dataset->splits[SPLIT_TRAIN].count;
    json_begin_object(json, NULL);
    json_begin_array(json, "marks");
    /* The last is among them, since it is the likeliest to be held out later. */
    for (int64_t i = 1; i <= listed; i++) {
        uint64_t mark = train.items[i * train.count / listed - 1];
        if (contains(once, mark))
            json_put_string(json, NULL, arena_format(arena, "%" PRIx64, mark));
        else
            repeated++;
    }
    json_end_array(json);
    if (train.count >= LISTED_MARKS) /* or else all that can have a mark have one */
        json_put_number(json, "marked", (double)train.count / samples);
    json_put_number(json, "repeats", (double)repeated / samples);
    if (listed < train.count && once.count) {
        mark_filter_put(json, "filter", once);
        json_put_number(json, "filter_repeats", (double)(train.count - once.count) / samples);
    }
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
    Arena scratch = {0};
    put_run(&json, &scratch, experiment);
    arena_free(&scratch);
    json_end_array(&json);
    return text_string(&text);
}

/* In the files that the weights were trained on, no match is put down to repeats. */
static bool was_trained_on(Arena *arena, const Json *run, Marks val, bool has_same_files)
{
    const Json *marks = json_get(run, "marks");
    int matches = 0;
    for (int i = 0; i < json_count(marks); i++)
        matches += contains(val, strtoull(json_string(json_at(marks, i), ""), NULL, 16));
    const Json *rates = has_same_files ? NULL : run;
    return matches > json_number(json_get(rates, "repeats"), 0) * (double)val.count ||
           mark_filter_knows(json_get(run, "filter"), singles(arena, val, (Marks){0}),
                             json_number(json_get(rates, "filter_repeats"), 0));
}

static bool has_too_few_marks(const Json *run, int64_t held_out)
{
    double share = json_number(json_get(run, "marked"), 1);
    return share < 1 && share * (double)held_out < TELLING_MATCHES;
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

/* In rising order of concern. */
typedef enum { LEAK_NONE, LEAK_UNKNOWN, LEAK_LIKELY, LEAK_FOUND } Leak;

/* A text or a series may well repeat itself, even within the files that were trained on. */
static Leak leak_into(const Experiment *experiment, SplitId split, const CheckpointInfo *parent)
{
    Arena arena = {0};
    bool has_same_files =
        !has_windows(experiment) && sources_include(parent, experiment->dataset.paths);
    Marks held_out =
        sorted(&arena, has_windows(experiment) ? window_marks_of_all(&arena, experiment, split)
                                               : experiment->dataset.val_marks);
    const Json *runs = parse_runs(&arena, parent->lineage);
    Leak leak = LEAK_NONE;
    /* Format 1 has no record, so all that shows is that the same files now give other splits. */
    if (!runs && has_same_files && strcmp(parent->data, experiment_data_hash(experiment)) != 0)
        leak = LEAK_LIKELY;
    for (int i = 0; leak != LEAK_FOUND && i < json_count(runs); i++) {
        if (was_trained_on(&arena, json_at(runs, i), held_out, has_same_files))
            leak = LEAK_FOUND;
        else if (has_too_few_marks(json_at(runs, i), experiment->dataset.splits[split].count))
            leak = has_same_files && i + 1 == json_count(runs) ? LEAK_LIKELY : LEAK_UNKNOWN;
    }
    arena_free(&arena);
    return leak;
}

bool lineage_check(const Experiment *experiment, const CheckpointInfo *parent, EventSink sink,
                   Error *error)
{
    if (!parent->lineage || is_part_of_a_gan(experiment, parent) ||
        strcmp(parent->holdout, holdout_hash(experiment)) == 0)
        return true;
    const char *key = holdout_key(experiment);
    const char *file = experiment->spec.weights->file;
    for (SplitId split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        if (!holdout_makes(experiment, split) || !experiment->dataset.splits[split].count)
            continue;
        Leak leak = leak_into(experiment, split, parent);
        if (leak >= LEAK_LIKELY)
            return error_at(
                error, tree_position(experiment->config.root, "weights"),
                "data.%s picks samples for %s that %s %s trained on, since the data or its "
                "division has changed; restore that run's data and settings%s, or give new "
                "samples with data.val=PATH and no data.%s, or do without the weights",
                key, split_name(split), file, leak == LEAK_FOUND ? "was" : "may have been",
                *parent->lineage ? "" : " (0.1.0 had data.stratify=false)", key);
        if (leak == LEAK_UNKNOWN)
            sink_note(sink,
                      "%s has hashes of too few of its training samples to show whether this small "
                      "%s split is among them; if it is, its scores are too good",
                      file, split_name(split));
    }
    return true;
}
