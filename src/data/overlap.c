#include "data/overlap.h"

#include "data/numbering.h"

#include <inttypes.h>

static uint64_t hash_sample(FieldLoads loads, SplitId split, int64_t sample)
{
    uint64_t hash = 0;
    VEC_EACH (load, loads) {
        int64_t size = field_row_bytes(load->field);
        hash = hash_rows(hash, (const char *)load->rows[split] + sample * size, (size_t)size);
    }
    return hash;
}

/* Rows are taken to be equal if their 64-bit hashes are. */
void overlap_note(const DataContext *cx, FieldLoads loads, const int64_t *counts)
{
    int64_t scored = counts[SPLIT_VAL] + counts[SPLIT_TEST];
    if (!counts[SPLIT_TRAIN] || !scored)
        return;
    VEC_EACH (load, loads)
        if (load->field->rank > 1 && !load->field->column_count)
            return;
    Numbering distinct = {0};
    int *numbers = ARENA_ARRAY(cx->scratch, int, (size_t)scored);
    int *number = numbers;
    for (SplitId split = SPLIT_VAL; split < SPLIT_COUNT; split++)
        for (int64_t i = 0; i < counts[split]; i++)
            *number++ = numbering_add(&distinct, hash_sample(loads, split, i));
    bool *is_trained = ARENA_ARRAY(cx->scratch, bool, (size_t)distinct.count);
    for (int64_t i = 0; i < counts[SPLIT_TRAIN]; i++) {
        int found = numbering_find(&distinct, hash_sample(loads, SPLIT_TRAIN, i));
        if (found >= 0)
            is_trained[found] = true;
    }
    numbering_free(&distinct);
    number = numbers;
    for (SplitId split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        int64_t shared = 0;
        for (int64_t i = 0; i < counts[split]; i++, number++)
            shared += *number >= 0 && is_trained[*number];
        if (shared)
            context_note(cx, "%" PRId64 " of the %" PRId64 " rows of %s %s also in train", shared,
                         counts[split], split_name(split), shared == 1 ? "is" : "are");
    }
}
