/* A row-major array of numbers, as a file holds it. */
#pragma once

#include "base/file.h"

typedef enum {
    ELEMENT_U8,
    ELEMENT_I8,
    ELEMENT_U16,
    ELEMENT_I16,
    ELEMENT_U32,
    ELEMENT_I32,
    ELEMENT_U64,
    ELEMENT_I64,
    ELEMENT_BOOL,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_STRING, /* a `const char *` to UTF-8, whose value as a number is NaN */
} ElementType;

/* The axes of a sample, and one that counts samples. */
enum { ARRAY_MAX_RANK = 9 };

typedef struct {
    ElementType type;
    bool big_endian;
    int rank;
    int64_t dim[ARRAY_MAX_RANK];
    const void *data; /* may be unaligned */
} Array;

int element_size(ElementType type);
/* As NumPy spells it: "uint8", "float32". */
const char *element_name(ElementType type);

/* The product of the axes from `first` on, or -1 if the bytes of so many elements overflow. */
int64_t array_span(const Array *array, int first);
/* The size of the data, or -1 if it overflows. */
int64_t array_bytes(const Array *array);
/* Element `index`, counted through all axes. */
double array_get(const Array *array, int64_t index);
/* Converts `count` elements, from `first` on. */
void array_to_floats(const Array *array, int64_t first, int64_t count, float *out);
/* "[60000, 28, 28]" */
const char *dims_text(Arena *arena, const int64_t *dim, int rank);

/* Points the array at `bytes`, which must be just the size that its type and axes need. `name` is
 * for messages. */
bool array_attach(Arena *arena, Array *array, const char *name, Bytes bytes, Error *error);

/* An unsigned integer of `size` bytes, at any alignment. */
static inline uint64_t load_unsigned(const uint8_t *bytes, int size, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}
