#include "data/overlap.h"

#include "data/numbering.h"

#include <inttypes.h>
#include <string.h>

enum { BLOCK = 256, FILTER_BITS = 22 };

/* The hashes of up to BLOCK samples from `first` on. Returns how many. */
static int hash_samples(FieldLoads loads, SplitId split, int64_t first, int64_t count,
                        uint64_t *hashes)
{
    int taken = (int)min64(count - first, BLOCK);
    memset(hashes, 0, sizeof(uint64_t[BLOCK]));
    VEC_EACH (load, loads) {
        int64_t size = field_row_bytes(load->field);
        const char *row = (const char *)load->rows[split] + first * size;
        for (int i = 0; i < taken; i++, row += size)
            hashes[i] = numbering_hash(hashes[i], row, (size_t)size);
    }
    return taken;
}

/* Most training rows are in no other split. A small table of bits, one for each start of a hash,
 * says so without the cache miss of a lookup. */
typedef struct {
    Numbering distinct;
    uint8_t *filter;
} Scored;

static int add_scored(Scored *scored, uint64_t hash)
{
    uint64_t bit = hash >> (64 - FILTER_BITS);
    scored->filter[bit / 8] |= (uint8_t)(1 << bit % 8);
    return numbering_add(&scored->distinct, hash);
}

static bool *find_in_train(Arena *arena, FieldLoads loads, int64_t count, const Scored *scored)
{
    bool *is_trained = ARENA_ARRAY(arena, bool, (size_t)scored->distinct.count);
    uint64_t hashes[BLOCK];
    for (int64_t first = 0; first < count; first += BLOCK) {
        int taken = hash_samples(loads, SPLIT_TRAIN, first, count, hashes);
        for (int i = 0; i < taken; i++) {
            uint64_t bit = hashes[i] >> (64 - FILTER_BITS);
            int found = scored->filter[bit / 8] >> bit % 8 & 1
                            ? numbering_find(&scored->distinct, hashes[i])
                            : -1;
            if (found >= 0)
                is_trained[found] = true;
        }
    }
    return is_trained;
}

/* Rows are taken to be equal if their 64-bit hashes are. */
void overlap_note(const DataContext *cx, FieldLoads loads, const int64_t *counts)
{
    int64_t others = counts[SPLIT_VAL] + counts[SPLIT_TEST];
    if (!counts[SPLIT_TRAIN] || !others)
        return;
    VEC_EACH (load, loads)
        if (load->field->rank > 1 && !load->field->column_count)
            return;
    Scored scored = {.filter = ARENA_ARRAY(cx->scratch, uint8_t, 1 << (FILTER_BITS - 3))};
    int *numbers = ARENA_ARRAY(cx->scratch, int, (size_t)others);
    int *number = numbers;
    uint64_t hashes[BLOCK];
    for (SplitId split = SPLIT_VAL; split < SPLIT_COUNT; split++) {
        for (int64_t first = 0; first < counts[split]; first += BLOCK) {
            int taken = hash_samples(loads, split, first, counts[split], hashes);
            for (int i = 0; i < taken; i++)
                *number++ = add_scored(&scored, hashes[i]);
        }
    }
    const bool *is_trained = find_in_train(cx->scratch, loads, counts[SPLIT_TRAIN], &scored);
    numbering_free(&scored.distinct);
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
