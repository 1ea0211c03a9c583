/* Placing things in one block of memory, where those that are never needed at once may overlap. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    int first, last; /* the moments between which it is needed, both inclusive */
    int64_t bytes;   /* 0 for one that takes no room */
    int64_t offset;  /* the result */
} Lifetime;

/* Gives each an offset that is a multiple of `align`, and returns the bytes needed in all. */
int64_t lifetimes_place(Lifetime *lifetimes, int count, int64_t align, Arena *scratch);
/* The same with less waste, by placing the largest first. Its time grows with the square of
 * `count`. */
int64_t lifetimes_pack(Lifetime *lifetimes, int count, int64_t align, Arena *scratch);
