#include "base/table.h"

#include <string.h>

typedef struct {
    size_t size;
    char bytes[];
} Key;

/* Small, since most entries are free, and a table that grows leaves its old ones in the arena. */
struct TableEntry {
    const Key *key; /* NULL where the entry is free */
    uint32_t hash;
    int value;
};

/* The SplitMix64 finaliser. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = mix(seed + 0x9e3779b97f4a7c15U * (size + 1));
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    word = 0;
    if (size)
        memcpy(&word, next, size);
    return mix(hash ^ word);
}

/* The entry that holds the key, or the free one where it belongs. */
static TableEntry *probe(const Table *table, const void *key, size_t size, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        TableEntry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key->size == size &&
                            memcmp(entry->key->bytes, key, size) == 0))
            return entry;
    }
}

static void grow(Table *table)
{
    Table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 16;
    table->entries = ARENA_ARRAY(table->arena, TableEntry, table->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const TableEntry *entry = &old.entries[i];
        if (entry->key)
            *probe(table, entry->key->bytes, entry->key->size, entry->hash) = *entry;
    }
}

int table_get(const Table *table, const void *key, size_t size)
{
    if (!table->count)
        return TABLE_ABSENT;
    const TableEntry *entry = probe(table, key, size, (uint32_t)hash_bytes(0, key, size));
    return entry->key ? entry->value : TABLE_ABSENT;
}

int table_intern(Table *table, const void *key, size_t size, int value)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    uint32_t hash = (uint32_t)hash_bytes(0, key, size);
    TableEntry *entry = probe(table, key, size, hash);
    if (!entry->key) {
        Key *copy = arena_alloc(table->arena, 1, sizeof *copy + size);
        copy->size = size;
        if (size)
            memcpy(copy->bytes, key, size);
        *entry = (TableEntry){copy, hash, value};
        table->count++;
    }
    return entry->value;
}
