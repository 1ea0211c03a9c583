#include "data/numbering.h"

#include "base/memory.h"
#include "base/table.h"

#include <math.h>
#include <string.h>

enum { LEAST_BITS = 3, MOST_BITS = 30 };

struct __attribute__((packed)) NumberingSlot {
    uint64_t key;
    int successor; /* the key's number and 1, so that a free slot is all zeros */
};

/* The slot that holds the key, or the free one where it belongs. */
static NumberingSlot *probe(const Numbering *numbering, uint64_t key)
{
    uint64_t mask = ((uint64_t)1 << numbering->bits) - 1;
    uint64_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15U >> (64 - numbering->bits);
    while (numbering->slots[at].successor && numbering->slots[at].key != key)
        at = (at + 1) & mask;
    return &numbering->slots[at];
}

static bool grow(Numbering *numbering)
{
    Numbering next = {.count = numbering->count,
                      .bits = numbering->slots ? numbering->bits + 1 : LEAST_BITS};
    Error ignored;
    if (next.bits <= MOST_BITS)
        next.slots = memory_take(&next.arena, 1 << next.bits, sizeof(NumberingSlot), "", &ignored);
    if (!next.slots)
        return false;
    for (int i = 0; numbering->slots && i < 1 << numbering->bits; i++)
        if (numbering->slots[i].successor)
            *probe(&next, numbering->slots[i].key) = numbering->slots[i];
    arena_free(&numbering->arena);
    *numbering = next;
    return true;
}

int numbering_add(Numbering *numbering, uint64_t key)
{
    if ((!numbering->slots || numbering->count >= 1 << (numbering->bits - 1)) && !grow(numbering))
        return -1;
    NumberingSlot *slot = probe(numbering, key);
    if (!slot->successor)
        *slot = (NumberingSlot){key, ++numbering->count};
    return slot->successor - 1;
}

int numbering_find(const Numbering *numbering, uint64_t key)
{
    return numbering->slots ? probe(numbering, key)->successor - 1 : -1;
}

void numbering_free(Numbering *numbering)
{
    arena_free(&numbering->arena);
    *numbering = (Numbering){0};
}

static uint64_t fold(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2545f4914f6cdd1dU) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t numbering_hash(uint64_t seed, const char *bytes, size_t size)
{
    uint64_t hash = fold(seed, size);
    uint64_t word = 0;
    if (size < sizeof word) {
        for (size_t i = 0; i < size; i++)
            word = word << 8 | (uint8_t)bytes[i];
        return fold(hash, word);
    }
    for (size_t done = 0; done + sizeof word < size; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        hash = fold(hash, word);
    }
    memcpy(&word, bytes + size - sizeof word, sizeof word);
    return fold(hash, word);
}

uint64_t numbering_key(double value)
{
    uint64_t key = 0;
    value = isnan(value) ? NAN : value + 0.0;
    memcpy(&key, &value, sizeof key);
    return key;
}

/* hash_bytes is one chain of multiplications. Independent chains run as fast as memory does. */
uint64_t hash_rows(uint64_t seed, const char *bytes, size_t size)
{
    uint64_t lanes[4] = {0};
    for (; size >= sizeof lanes; size -= sizeof lanes, bytes += sizeof lanes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint64_t word = 0;
            memcpy(&word, bytes + i * sizeof word, sizeof word);
            uint64_t mixed = (lanes[i] + word + 1) * 0x9e3779b97f4a7c15U;
            lanes[i] = mixed ^ mixed >> 29;
        }
    }
    return hash_bytes(hash_bytes(seed, lanes, sizeof lanes), bytes, size);
}
