#include "data/folds.h"

#include "base/random.h"
#include "data/numbering.h"

#include <inttypes.h>
#include <stdlib.h>

/* Changing it would change the folds under every saved run. */
static const uint64_t folds_seed = 0x666f6c6473;

static uint32_t shuffled(int64_t count, int64_t position)
{
    return random_permute(folds_seed, 0, (uint32_t)count, (uint32_t)position);
}

static bool refuse(const DataContext *cx, const char *what, int64_t count, const char *advice)
{
    return context_fail(cx, "%d folds need at least %d %s, but there %s only %" PRId64 "; %s",
                        cx->spec->folds, cx->spec->folds, what, count == 1 ? "is" : "are", count,
                        advice);
}

static int class_of(const FieldLoad *labels, int64_t sample)
{
    return labels ? (int)field_stored(labels->field, labels->rows[SPLIT_TRAIN], sample) : 0;
}

/* Deals the samples out like cards, one class after another. So the folds differ by at most one in
 * their sizes, and in their samples of any class. */
static bool deal_samples(const DataContext *cx, int64_t count, const FieldLoad *labels, int *folds)
{
    int classes = labels ? labels->field->classes.count : 1;
    int64_t *next = ARENA_ARRAY(cx->scratch, int64_t, (size_t)classes);
    for (int64_t i = 0; i < count; i++)
        next[class_of(labels, i)]++;
    int64_t dealt = 0;
    for (int c = 0; c < classes; c++) {
        int64_t size = next[c];
        if (size && size < cx->spec->folds && !labels)
            return refuse(cx, "samples", size, "use fewer folds");
        if (size && size < cx->spec->folds)
            return refuse(cx,
                          arena_format(cx->scratch, "rows of the class '%s'",
                                       classes_name(cx->scratch, &labels->field->classes, c)),
                          size, "use fewer folds, or data.stratify=false");
        next[c] = dealt;
        dealt += size;
    }
    for (int64_t position = 0; position < count; position++) {
        uint32_t sample = shuffled(count, position);
        folds[sample] = (int)(next[class_of(labels, sample)]++ % cx->spec->folds);
    }
    return true;
}

typedef struct {
    int number;
    uint32_t lot; /* orders the groups of one size at random */
    int64_t size;
} Group;

static int largest_first(const void *left, const void *right)
{
    const Group *a = left;
    const Group *b = right;
    int order = (a->size < b->size) - (a->size > b->size);
    return order ? order : (a->lot > b->lot) - (a->lot < b->lot);
}

/* Each group in turn, the largest first, joins the fold that has the fewest samples so far. */
static const int *pack_groups(const DataContext *cx, Group *groups, int count)
{
    for (int i = 0; i < count; i++)
        groups[i] = (Group){i, shuffled(count, i), groups[i].size};
    qsort(groups, (size_t)count, sizeof *groups, largest_first);
    int64_t *sizes = ARENA_ARRAY(cx->scratch, int64_t, (size_t)cx->spec->folds);
    int *fold_of = ARENA_ARRAY(cx->scratch, int, (size_t)count);
    for (int i = 0; i < count; i++) {
        int smallest = 0;
        for (int fold = 1; fold < cx->spec->folds; fold++)
            smallest = sizes[fold] < sizes[smallest] ? fold : smallest;
        fold_of[groups[i].number] = smallest;
        sizes[smallest] += groups[i].size;
    }
    return fold_of;
}

static bool deal_groups(const DataContext *cx, int64_t count, const double *keys, int *folds)
{
    Group *groups = ARENA_ARRAY(cx->scratch, Group, (size_t)count);
    Numbering numbering = {0};
    bool fits = true;
    for (int64_t i = 0; fits && i < count; i++) {
        folds[i] = numbering_add(&numbering, numbering_key(keys[i]));
        fits = folds[i] >= 0;
        if (fits)
            groups[folds[i]].size++;
    }
    int group_count = numbering.count;
    numbering_free(&numbering);
    if (!fits)
        return context_fail(cx, "data.holdout_group: there is no memory for so many groups");
    if (group_count < cx->spec->folds)
        return refuse(
            cx, arena_format(cx->scratch, "groups in column '%s'", cx->spec->holdout_group->text),
            group_count, "use fewer folds");
    const int *fold_of = pack_groups(cx, groups, group_count);
    for (int64_t i = 0; i < count; i++)
        folds[i] = fold_of[folds[i]];
    return true;
}

bool folds_assign(const DataContext *cx, int64_t count, const FieldLoad *labels,
                  const double *groups, int *folds)
{
    return groups ? deal_groups(cx, count, groups, folds) : deal_samples(cx, count, labels, folds);
}
