/* Randomness as pure functions, the same on the host and the device. With no generator state there
 * is nothing to save in a checkpoint, and nothing that an evaluation could disturb. */
#pragma once

#include "base/portable.h"

typedef struct {
    uint32_t word[4];
} RandomBlock;

#define PHILOX_ROUNDS 10
#define PHILOX_FACTOR_0 0xD2511F53U
#define PHILOX_FACTOR_1 0xCD9E8D57U
#define PHILOX_KEY_STEP_0 0x9E3779B9U
#define PHILOX_KEY_STEP_1 0xBB67AE85U

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
PORTABLE RandomBlock philox(uint64_t key, RandomBlock counter)
{
    uint32_t key0 = (uint32_t)key;
    uint32_t key1 = (uint32_t)(key >> 32);
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        uint64_t first = (uint64_t)counter.word[0] * PHILOX_FACTOR_0;
        uint64_t second = (uint64_t)counter.word[2] * PHILOX_FACTOR_1;
        counter.word[0] = (uint32_t)(second >> 32) ^ counter.word[1] ^ key0;
        counter.word[1] = (uint32_t)second;
        counter.word[2] = (uint32_t)(first >> 32) ^ counter.word[3] ^ key1;
        counter.word[3] = (uint32_t)first;
        key0 += PHILOX_KEY_STEP_0;
        key1 += PHILOX_KEY_STEP_1;
    }
    return counter;
}

/* The bits of elements 4 * quad to 4 * quad + 3 of one draw from one stream. */
PORTABLE RandomBlock random_block(uint64_t seed, uint32_t stream, uint64_t draw, uint32_t quad)
{
    RandomBlock counter = {{quad, (uint32_t)draw, (uint32_t)(draw >> 32), stream}};
    return philox(seed, counter);
}

/* Strictly between 0 and 1, and exact in a float. */
PORTABLE float random_unit(uint32_t bits)
{
    return ((float)(bits >> 9) + 0.5F) * (1.0F / (1 << 23));
}

PORTABLE float random_uniform(uint64_t seed, uint32_t stream, uint64_t draw, uint32_t element)
{
    RandomBlock block = random_block(seed, stream, draw, element / 4);
    /* Selects, since a computed subscript would push the block out of a GPU's registers. */
    uint32_t even = element & 2 ? block.word[2] : block.word[0];
    uint32_t odd = element & 2 ? block.word[3] : block.word[1];
    return random_unit(element & 1 ? odd : even);
}

PORTABLE uint32_t random_scramble(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;
    return x ^ (x >> 16);
}

/* Where `position` goes under a random permutation of 0 to count - 1, chosen by seed and epoch.
 *
 * A Feistel network permutes the enclosing power of two, and is applied again until the result is
 * in range. So a shuffle takes no memory, and any thread can look up any position. */
PORTABLE uint32_t random_permute(uint64_t seed, uint32_t epoch, uint32_t count, uint32_t position)
{
    /* At least 6 bits: with halves of a bit or two the orders come out visibly uneven. */
    uint32_t high_mask = 7;
    int low_bits = 3;
    while (((uint64_t)high_mask + 1) << low_bits < count) {
        if (high_mask >> low_bits)
            low_bits++;
        else
            high_mask = 2 * high_mask + 1;
    }
    uint32_t low_mask = (1U << low_bits) - 1;
    uint32_t key = random_scramble(random_scramble((uint32_t)seed) + (uint32_t)(seed >> 32));
    key = random_scramble(key ^ random_scramble(epoch + 1));
    do {
        uint32_t low = position & low_mask;
        uint32_t high = position >> low_bits;
        for (uint32_t round = 0; round < 8; round += 2) {
            low = (low + random_scramble(key + round * 0x9E3779B9U + high)) & low_mask;
            high = (high + random_scramble(key + (round + 1) * 0x9E3779B9U + low)) & high_mask;
        }
        position = high << low_bits | low;
    } while (position >= count);
    return position;
}
