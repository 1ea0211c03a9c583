/* The parts that a data set is divided into. */
#pragma once

#include <stdint.h>

typedef enum { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT } SplitId;

/* "train", "val", "test" */
const char *split_name(SplitId split);
/* The SplitId of that name, or -1. */
int split_find(const char *name);

typedef struct {
    int64_t count; /* 0 if there is no such split */
    /* For each field, `count` contiguous rows of field_row_bytes; NULL where the split lacks it.
     * Rows of floats are aligned as floats. */
    const void **rows;
} Split;

/* Some of the samples of a split, in their order. */
typedef struct {
    int64_t count;
    const uint32_t *samples; /* NULL for the first `count` */
} Selection;

static inline int64_t selection_at(Selection selection, int64_t index)
{
    return selection.samples ? selection.samples[index] : index;
}
