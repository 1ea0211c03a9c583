/* Shapes are static and describe one sample, channels last. The batch axis is only a flag: it is
 * always leading, and its size is chosen when a graph is compiled. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

enum { MAX_RANK = 8 };

/* Kernels index one sample, or one unbatched tensor, with 32 bits. */
#define MAX_ELEMENTS ((int64_t)1 << 30)

typedef struct {
    bool batched;
    int rank;
    int64_t dim[MAX_RANK];
} Shape;

/* An unbatched shape: SHAPE(3, 3, 16). A scalar's is (Shape){0}. */
#define SHAPE(...)                                                                                 \
    ((Shape){.rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .dim = {__VA_ARGS__}})

Shape shape_batched(Shape shape);
/* The elements of one sample. Saturates at INT64_MAX. */
int64_t shape_count(Shape shape);
/* The product of the `count` axes from `first`. */
int64_t shape_span(Shape shape, int first, int count);
/* The last axis; 1 for a scalar. */
int64_t shape_channels(Shape shape);
/* Compares the batch flag too. */
bool shape_equal(Shape a, Shape b);
/* "[28, 28, 1]" */
const char *shape_text(Arena *arena, Shape shape);

/* How a value is kept in memory. Arithmetic is always fp32, so a whole number is exact up to 2^24.
 */
typedef enum { STORAGE_F32, STORAGE_BF16, STORAGE_U8, STORAGE_U16, STORAGE_I32 } Storage;

int storage_size(Storage storage);
