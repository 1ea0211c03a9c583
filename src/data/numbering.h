/* Gives 64-bit keys the numbers 0, 1, 2 and so on, in the order in which they first appear. It is
 * for millions of keys, where a Table would take several times the memory. Starts as {0}. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct NumberingSlot NumberingSlot;

typedef struct {
    Arena arena;
    NumberingSlot *slots;
    int count;
    int bits; /* there are 2^bits slots */
} Numbering;

/* The key's number, which is the old `count` if the key is new. -1 if there is no more room. */
int numbering_add(Numbering *numbering, uint64_t key);
/* -1 if the key has none. */
int numbering_find(const Numbering *numbering, uint64_t key);
void numbering_free(Numbering *numbering);

/* A key for a number: the same for 0 and -0, and for every NaN. */
uint64_t numbering_key(double value);
/* A key for a word or a row, several times quicker to make than hash_bytes. It may change from one
 * release to the next, so it is never stored. */
uint64_t numbering_hash(uint64_t seed, const char *bytes, size_t size);
/* A key for any bytes. The checksums that runs store depend on it. */
uint64_t hash_rows(uint64_t seed, const char *bytes, size_t size);
