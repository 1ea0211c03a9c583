#include "data/folds.h"

#include "base/random.h"
#include "data/numbering.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static bool check_class(const DataContext *cx, const FieldLoad *labels, int class, int64_t size)
{
    if (!size || size >= cx->spec->folds)
        return true;
    if (!labels)
        return refuse(cx, "samples", size, "use fewer folds");
    return refuse(cx,
                  arena_format(cx->scratch, "rows of the class '%s'",
                               classes_name(cx->scratch, &labels->field->classes, class)),
                  size, "use fewer folds, or data.stratify=false");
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
        if (!check_class(cx, labels, c, size))
            return false;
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
    uint32_t lot; /* orders the groups of one size at random */
    int64_t size;
    int64_t first; /* its first sample; each sample gives the next, or -1 */
} Group;

static int largest_first(const void *left, const void *right)
{
    const Group *a = left;
    const Group *b = right;
    int order = (a->size < b->size) - (a->size > b->size);
    return order ? order : (a->lot > b->lot) - (a->lot < b->lot);
}

/* How full the folds are. Without labels there is one class. */
typedef struct {
    const FieldLoad *labels;
    int folds;
    const int64_t *next; /* for each sample, the next of its group */
    int64_t *totals;     /* of each class */
    int64_t *counts;     /* for each class, its samples in each fold */
    int64_t *sizes;      /* of each fold */
    double *crowding;    /* room for a number for each fold */
} Packing;

/* The fold that so far has the least share of the group's classes, or of equals the smallest. That
 * choice adds least to the squared differences between the folds' shares of each class. */
static int emptiest_fold(const Packing *packing, const Group *group)
{
    double *crowding = memset(packing->crowding, 0, (size_t)packing->folds * sizeof *crowding);
    for (int64_t i = group->first; i >= 0; i = packing->next[i]) {
        int64_t c = class_of(packing->labels, i);
        double total = (double)packing->totals[c];
        for (int fold = 0; fold < packing->folds; fold++)
            crowding[fold] += (double)packing->counts[c * packing->folds + fold] / (total * total);
    }
    int best = 0;
    for (int fold = 1; fold < packing->folds; fold++)
        if (crowding[fold] < crowding[best] ||
            (crowding[fold] == crowding[best] && packing->sizes[fold] < packing->sizes[best]))
            best = fold;
    return best;
}

/* Each group in turn, the largest first, joins the fold that needs it most. */
static void pack_groups(const Packing *packing, Group *groups, int count, int *folds)
{
    for (int i = 0; i < count; i++)
        groups[i].lot = shuffled(count, i);
    qsort(groups, (size_t)count, sizeof *groups, largest_first);
    for (const Group *group = groups; group < groups + count; group++) {
        int fold = emptiest_fold(packing, group);
        packing->sizes[fold] += group->size;
        for (int64_t i = group->first; i >= 0; i = packing->next[i]) {
            packing->counts[(int64_t)class_of(packing->labels, i) * packing->folds + fold]++;
            folds[i] = fold;
        }
    }
}

/* Returns the number of groups, or -1 if there is no memory for them. */
static int link_groups(int64_t count, const double *keys, Group *groups, int64_t *next)
{
    Numbering numbering = {0};
    int number = 0;
    for (int64_t i = 0;
         i < count && (number = numbering_add(&numbering, numbering_key(keys[i]))) >= 0; i++) {
        next[i] = groups[number].size++ ? groups[number].first : -1;
        groups[number].first = i;
    }
    int group_count = number < 0 ? -1 : numbering.count;
    numbering_free(&numbering);
    return group_count;
}

static bool deal_groups(const DataContext *cx, int64_t count, const FieldLoad *labels,
                        const double *keys, int *folds)
{
    Arena *arena = cx->scratch;
    Group *groups = ARENA_ARRAY(arena, Group, (size_t)count);
    int64_t *next = ARENA_ARRAY(arena, int64_t, (size_t)count);
    int group_count = link_groups(count, keys, groups, next);
    if (group_count < 0)
        return context_fail(cx, "data.holdout_group: there is no memory for so many groups");
    if (group_count < cx->spec->folds)
        return refuse(cx,
                      arena_format(arena, "groups in column '%s'", cx->spec->holdout_group->text),
                      group_count, "use fewer folds");
    size_t classes = labels ? (size_t)labels->field->classes.count : 1;
    size_t fold_count = (size_t)cx->spec->folds;
    Packing packing = {labels,
                       cx->spec->folds,
                       next,
                       ARENA_ARRAY(arena, int64_t, classes),
                       ARENA_ARRAY(arena, int64_t, classes * fold_count),
                       ARENA_ARRAY(arena, int64_t, fold_count),
                       ARENA_ARRAY(arena, double, fold_count)};
    for (int64_t i = 0; i < count; i++)
        packing.totals[class_of(labels, i)]++;
    for (size_t c = 0; labels && c < classes; c++)
        if (!check_class(cx, labels, (int)c, packing.totals[c]))
            return false;
    pack_groups(&packing, groups, group_count, folds);
    return true;
}

bool folds_assign(const DataContext *cx, int64_t count, const FieldLoad *labels,
                  const double *groups, int *folds)
{
    return groups ? deal_groups(cx, count, labels, groups, folds)
                  : deal_samples(cx, count, labels, folds);
}
