/* A hash table from byte strings to ints, in an arena. It starts as {.arena = arena}. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct TableEntry TableEntry;

typedef struct {
    Arena *arena;
    TableEntry *entries;
    size_t count, capacity;
} Table;

enum { TABLE_ABSENT = -1 };

int table_get(const Table *table, const void *key, size_t size);
/* The value stored under `key`; if there was none, stores `value` and returns it. Copies the key.
 * A struct used as a key must have no padding. */
int table_intern(Table *table, const void *key, size_t size, int value);

/* Stable across runs, builds and releases, so it may seed random streams. Not cryptographic. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
