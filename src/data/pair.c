#include "data/pair.h"

#include "data/gaps.h"
#include "data/images/damage.h"
#include "data/images/pairing.h"

#include <inttypes.h>

static const Source *first_in_split(FieldLoads loads, SplitId split)
{
    VEC_EACH (load, loads)
        if (sources_find(load->sources, split, NULL))
            return sources_find(load->sources, split, NULL);
    return NULL;
}

/* Every split must have the training split's fields, or training would fail at its end. */
static bool check_complete(const DataContext *cx, FieldLoads loads)
{
    if (!first_in_split(loads, SPLIT_TRAIN) && !cx->request->trained.count)
        return error_at(cx->error, tree_position(cx->spec->tree, "path"),
                        "the data has no training split; name its files under data.train");
    const FieldLoad *y = loads_find(loads, "y");
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        const Source *example = first_in_split(loads, split);
        /* Competitions withhold the labels of `test`, and some those of a folder `val` too. */
        if (example && y && !sources_find(y->sources, split, NULL) &&
            (split == SPLIT_TEST ||
             (split == SPLIT_VAL && example->kind == SOURCE_IMAGES && !cx->spec->splits[split]))) {
            loads_set_aside(cx, loads, split, example->name);
            continue;
        }
        VEC_EACH (load, loads)
            if (example && !sources_find(load->sources, split, NULL))
                return context_fail(cx,
                                    "the %s split has %s, from %s, but no %s; add its file, or "
                                    "name the files to use under data.train",
                                    split_name(split), example->field, example->name,
                                    load->field->name);
    }
    return true;
}

static bool count_split(const DataContext *cx, FieldLoads loads, SplitId split, int64_t *total)
{
    const Source *reference = NULL;
    VEC_EACH (load, loads) {
        int64_t count = 0;
        const Source *last = NULL;
        VEC_EACH (source, load->sources) {
            if ((*source)->split != split)
                continue;
            (*source)->first = count;
            count += (*source)->array.dim[0];
            last = *source;
        }
        if (!last)
            continue;
        if (count > UINT32_MAX)
            return context_fail(cx, "%s: %" PRId64 " samples are past the limit of 2^32 - 1",
                                last->name, count);
        if (reference && count != *total)
            return context_fail(cx,
                                "the counts disagree: %s has %" PRId64 " samples of %s, but %s has "
                                "%" PRId64 " of %s; check that they belong together",
                                reference->name, *total, reference->field, last->name, count,
                                last->field);
        reference = last;
        *total = count;
    }
    return true;
}

static bool count_samples(const DataContext *cx, FieldLoads loads, int64_t *counts)
{
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (!count_split(cx, loads, split, &counts[split]))
            return false;
    return true;
}

/* A label as x and an image as y is what a conditional generator reads, but then x is a label. */
static bool check_not_swapped(const DataContext *cx, FieldLoads loads)
{
    const FieldLoad *inputs = loads_find(loads, "x");
    const FieldLoad *labels = loads_find(loads, "y");
    if (!inputs || !labels || inputs->categorical)
        return true;
    VEC_EACH (item, inputs->sources) {
        const Source *x = *item;
        const Source *y = sources_find(labels->sources, x->split, NULL);
        if (x->kind == SOURCE_ARRAY && array_span(&x->array, 1) == 1 &&
            x->array.type < ELEMENT_F16 && y && y->kind == SOURCE_ARRAY && y->array.rank >= 3)
            return context_fail(cx,
                                "the image and label files are swapped: x is %s, which holds "
                                "labels, and y is %s, which holds images",
                                x->name, y->name);
    }
    return true;
}

bool pair_fields(const DataContext *cx, FieldLoads loads, int64_t *counts)
{
    gaps_refuse(cx, loads);
    return context_check(cx) && (cx->predicts || check_complete(cx, loads)) &&
           check_not_swapped(cx, loads) && pairing_apply(cx, loads) &&
           count_samples(cx, loads, counts) && gaps_drop(cx, loads) &&
           count_samples(cx, loads, counts) && damage_drop(cx, loads) &&
           count_samples(cx, loads, counts);
}
