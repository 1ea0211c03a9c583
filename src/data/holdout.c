#include "data/holdout.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sorting.h"
#include "base/storage.h"
#include "data/folds.h"
#include "data/numbering.h"
#include "data/tables/keys.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Changing it would change the validation split under every saved run. */
static const uint64_t holdout_seed = 0x686f6c646f7574;

typedef enum { FATE_TRAIN, FATE_VAL, FATE_UNUSED } Fate;

typedef struct {
    const DataContext *cx;
    int64_t count;
    uint8_t *fates;          /* a Fate for each sample */
    const FieldLoad *labels; /* by whose classes samples are stratified, or NULL */
} Division;

static int class_of(const Division *division, int64_t sample)
{
    const FieldLoad *labels = division->labels;
    return labels ? (int)field_stored(labels->field, labels->rows[SPLIT_TRAIN], sample) : 0;
}

static uint32_t shuffled(int64_t count, int64_t position)
{
    return random_permute(holdout_seed, 0, (uint32_t)count, (uint32_t)position);
}

/* Shares `wanted` of the samples that are still for training among the classes, by their sizes. One
 * sample of each class is set apart, to be among them if `takes_one` and otherwise to stay. NULL if
 * the classes are too many for that. */
static int64_t *share_out(const Division *division, int64_t wanted, bool takes_one)
{
    int classes = division->labels->field->classes.count;
    int64_t *quotas = ARENA_ARRAY(division->cx->scratch, int64_t, (size_t)classes);
    int64_t others = 0;
    for (int64_t i = 0; i < division->count; i++) {
        if (division->fates[i] != FATE_TRAIN)
            continue;
        bool is_first = quotas[class_of(division, i)]++ == 0;
        others += !is_first;
        wanted -= is_first && takes_one;
    }
    if (wanted < 0 || wanted > others || !others)
        return NULL;
    uint64_t seen = 0;
    int64_t given = 0;
    for (int c = 0; c < classes; c++) {
        if (!quotas[c])
            continue;
        seen += (uint64_t)quotas[c] - 1;
        int64_t due =
            (int64_t)((seen * (uint64_t)wanted + (uint64_t)others / 2) / (uint64_t)others);
        quotas[c] = due - given + takes_one;
        given = due;
    }
    return quotas;
}

/* A random share and not the tail, because files are often sorted by class. */
static void hold_at_random(const Division *division, int64_t wanted)
{
    int64_t *quotas = division->labels ? share_out(division, wanted, false) : NULL;
    for (int64_t position = 0; wanted; position++) {
        uint32_t sample = shuffled(division->count, position);
        if (quotas && quotas[class_of(division, sample)]-- <= 0)
            continue;
        division->fates[sample] = FATE_VAL;
        wanted--;
    }
}

/* Takes whole groups at random, passing over any that would take it further from the share. */
static bool hold_groups(const Division *division, const double *keys, int64_t wanted)
{
    const DataContext *cx = division->cx;
    int *groups = ARENA_ARRAY(cx->scratch, int, (size_t)division->count);
    int64_t *sizes = ARENA_ARRAY(cx->scratch, int64_t, (size_t)division->count);
    Numbering numbering = {0};
    for (int64_t i = 0; i < division->count; i++) {
        groups[i] = numbering_add(&numbering, numbering_key(keys[i]));
        if (groups[i] < 0) {
            numbering_free(&numbering);
            return context_fail(cx, "data.holdout_group: there is no memory for so many groups");
        }
        sizes[groups[i]]++;
    }
    int count = numbering.count;
    numbering_free(&numbering);
    bool *is_held = ARENA_ARRAY(cx->scratch, bool, (size_t)count);
    int held = 0;
    uint32_t smallest = 0;
    for (int position = 0; position < count; position++) {
        uint32_t group = shuffled(count, position);
        smallest = sizes[group] < sizes[smallest] ? group : smallest;
        is_held[group] = sizes[group] < 2 * wanted && held + 1 < count;
        wanted -= is_held[group] ? sizes[group] : 0;
        held += is_held[group];
    }
    is_held[smallest] |= !held;
    for (int64_t i = 0; i < division->count; i++)
        division->fates[i] = is_held[groups[i]] ? FATE_VAL : FATE_TRAIN;
    context_note(cx, "val is %d of the %d groups in column '%s'", held ? held : 1, count,
                 cx->spec->holdout_group->text);
    return true;
}

/* Rows of the same time stay together. */
static void hold_latest(const Division *division, const double *keys, int64_t wanted)
{
    size_t count = (size_t)division->count;
    double *sorted = arena_copy(division->cx->scratch, keys, count * sizeof *keys);
    numbers_sort(sorted, division->count);
    double start = sorted[division->count - wanted];
    for (size_t i = 0; i < count; i++)
        if (keys[i] > start || (keys[i] == start && start > sorted[0]))
            division->fates[i] = FATE_VAL;
    context_note(division->cx, "val is the latest rows by column '%s'",
                 division->cx->spec->holdout_time->text);
}

static bool leaves_none(const DataContext *cx, int64_t count, int64_t held)
{
    return error_at(cx->error, tree_position(cx->spec->tree, "holdout"),
                    "holding out %g of %" PRId64 " samples leaves none for %s", cx->spec->holdout,
                    count, held ? "train" : "val");
}

static bool hold_fold(const Division *division, FieldLoads loads)
{
    const DataContext *cx = division->cx;
    const double *groups = NULL;
    int *folds = memory_take(cx->scratch, division->count, sizeof *folds, "data.folds", cx->error);
    if (!folds || !keys_for_holdout(cx, loads, &groups) ||
        !folds_assign(cx, division->count, division->labels, groups, folds))
        return false;
    for (int64_t i = 0; i < division->count; i++)
        division->fates[i] = folds[i] + 1 == cx->spec->fold ? FATE_VAL : FATE_TRAIN;
    return true;
}

static bool hold_out(const Division *division, FieldLoads loads)
{
    const DataContext *cx = division->cx;
    const DataSpec *spec = cx->spec;
    if (spec->folds)
        return hold_fold(division, loads);
    int64_t wanted = llround(spec->holdout * (double)division->count);
    if (!wanted || wanted == division->count)
        return leaves_none(cx, division->count, wanted);
    const double *keys = NULL;
    if (!keys_for_holdout(cx, loads, &keys))
        return false;
    if (spec->holdout_group)
        return hold_groups(division, keys, wanted);
    if (spec->holdout_time)
        hold_latest(division, keys, wanted);
    else
        hold_at_random(division, wanted);
    return true;
}

static void apply_limit(const Division *division, int64_t limit)
{
    int64_t *quotas = division->labels ? share_out(division, limit, true) : NULL;
    for (int64_t i = 0; i < division->count; i++)
        if (division->fates[i] == FATE_TRAIN &&
            (quotas ? quotas[class_of(division, i)]-- : limit--) <= 0)
            division->fates[i] = FATE_UNUSED;
}

static Selection select_fate(const Division *division, Fate fate)
{
    int64_t count = 0;
    for (int64_t i = 0; i < division->count; i++)
        count += division->fates[i] == fate;
    uint32_t *samples = ARENA_ARRAY(division->cx->scratch, uint32_t, (size_t)count);
    for (int64_t i = 0, taken = 0; taken < count; i++)
        if (division->fates[i] == fate)
            samples[taken++] = (uint32_t)i;
    return (Selection){count, samples};
}

bool holdout_choose(const DataContext *cx, FieldLoads loads, const int64_t *counts,
                    Holdout *holdout)
{
    const DataSpec *spec = cx->spec;
    Division division = {.cx = cx, .count = counts[SPLIT_TRAIN]};
    *holdout = (Holdout){.train.count = division.count};
    bool is_limited = spec->limit && spec->limit < division.count;
    if (!division.count || (!data_spec_holds_out(spec) && !is_limited))
        return true;
    if (spec->holdout > 0 && counts[SPLIT_VAL])
        return error_at(cx->error, tree_position(spec->tree, "holdout"),
                        "'holdout' makes a val split, but the data has one; remove 'holdout'");
    const FieldLoad *y = loads_find(loads, "y");
    if (y && !y->trained)
        y->field->stratified = spec->stratify == STRATIFY_CLASSES && y->categorical &&
                               !y->field->rank && !y->field->has_void;
    division.labels = y && y->field->stratified && !y->field->has_void ? y : NULL;
    division.fates = memory_take(cx->scratch, division.count, 1, "data.holdout", cx->error);
    if (!division.fates || (data_spec_holds_out(spec) && !hold_out(&division, loads)))
        return false;
    if (is_limited)
        apply_limit(&division, spec->limit);
    *holdout = (Holdout){.train = select_fate(&division, FATE_TRAIN),
                         .val = select_fate(&division, FATE_VAL)};
    return spec->holdout == 0 || (holdout->train.count && holdout->val.count) ||
           leaves_none(cx, division.count, holdout->val.count);
}

/* `to` may be `from`, since a selection is in order. */
static void copy_rows(char *to, const char *from, Selection selection, int64_t row_bytes)
{
    for (int64_t i = 0; selection.samples && i < selection.count; i++)
        if (to != from || selection.samples[i] != i)
            memcpy(to + i * row_bytes, from + selection.samples[i] * row_bytes, (size_t)row_bytes);
}

bool holdout_apply(const DataContext *cx, FieldLoad *load, Holdout holdout)
{
    int64_t row_bytes = field_row_bytes(load->field);
    char *rows = load->rows[SPLIT_TRAIN];
    if (rows && holdout.val.count) {
        load->rows[SPLIT_VAL] =
            storage_take(cx->arena, holdout.val.count, row_bytes, "data.holdout", cx->error);
        if (!load->rows[SPLIT_VAL])
            return false;
        copy_rows(load->rows[SPLIT_VAL], rows, holdout.val, row_bytes);
    }
    if (!rows || !holdout.train.samples)
        return true;
    if (mapping_is_read_only(rows))
        load->rows[SPLIT_TRAIN] =
            storage_take(cx->arena, holdout.train.count, row_bytes, "data.holdout", cx->error);
    if (load->rows[SPLIT_TRAIN])
        copy_rows(load->rows[SPLIT_TRAIN], rows, holdout.train, row_bytes);
    return load->rows[SPLIT_TRAIN];
}
