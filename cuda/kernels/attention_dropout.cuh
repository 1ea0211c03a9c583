/* Which of attention's weights dropout keeps. Each function gives a mask whose bit i is for this
 * lane's score i, of one span. */
#pragma once

#include "kernels/attention_tiles.cuh"

/* Draws the masks of one row of the batch. */
template <class A> struct Dropout {
    uint64_t seed, draw;
    uint32_t stream;

    DEVICE Dropout(Context c, uint32_t stream, int row)
        : seed(c.run()->progress.cursor.seed),
          draw(c.frame().batch.draw + c.frame().batch.first_row + row), stream(stream)
    {
    }

    /* Four bits for each of a span's groups of 8 lines. The first are for `key`, a multiple of 4,
     * and the next three keys. From group to group, the query and the key move on as given. */
    template <int QUERY_STEP, int KEY_STEP>
    DEVICE uint32_t quads(int head, int query, int key) const
    {
        constexpr uint32_t QUADS = ceil_div(A::KEYS, 4);
        uint32_t first = (uint32_t)(head * A::QUERIES + query) * QUADS + key / 4, bits = 0;
#pragma unroll
        for (int n = 0; n < A::SPAN / 8; n++) {
            RandomBlock block =
                random_block(seed, stream, draw, first + n * (QUERY_STEP * QUADS + KEY_STEP / 4));
#pragma unroll
            for (int i = 0; i < 4; i++)
                bits |= block.word[i] >= A::DROPS ? 1U << (4 * n + i) : 0;
        }
        return bits;
    }

    /* The mask where the block owns queries. Two neighbouring lanes hold four keys of two queries,
     * so each draws for one query, and they trade halves. */
    DEVICE uint32_t of_queries(int head, int first_query, int first_key) const
    {
        if constexpr (A::DROPS == 0)
            return ~0U;
        bool odd = threadIdx.x % 2;
        uint32_t own =
            quads<0, 8>(head, first_query + owned_line(odd), first_key + threadIdx.x % 4 / 2 * 4);
        uint32_t other = __shfl_xor_sync(~0U, own, 1);
        constexpr uint32_t LOW = 0x33333333;
        return odd ? (other >> 2 & LOW) | (own & ~LOW) : (own & LOW) | (other & LOW) << 2;
    }

    /* The same where it owns keys. There, four lanes hold four keys for each of four scores. */
    DEVICE uint32_t of_keys(int head, int first_query, int first_key) const
    {
        if constexpr (A::DROPS == 0)
            return ~0U;
        unsigned place = threadIdx.x / 4 % 4;
        uint32_t own = quads<8, 0>(head, first_query + span_line(place),
                                   first_key + owned_line(place / 2) - place);
        uint32_t bits = 0;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            uint32_t drawn = __shfl_sync(~0U, own, threadIdx.x % 32 - 4 * place + 4 * i);
            bits |= (drawn >> place & 0x11111111) << i;
        }
        return bits;
    }
};

/* Drawing a mask takes longer than the rest of a span. So where the masks are small, the forward
 * pass stores them for the gradient: a word from each lane, for every 16 queries by 64 keys. */
template <class A> struct StoredMasks {
    static_assert(!A::STORES_MASKS || A::SPAN == 64);

    static DEVICE int place(int query, int key, int lane)
    {
        return (query / 16 * A::KEY_SPANS + key / 64) * 32 + lane;
    }

    /* Of this lane's word, where the block owns the queries from `top`. */
    static DEVICE int own_place(int top, int first_key)
    {
        return place(top + owned_line(0), first_key, threadIdx.x % 32);
    }

    /* The mask where the block owns 64 keys. A lane finds four of its bits in each of eight words.
     * The words were stored with queries as the upper and lower halves of a tile, and here the keys
     * are, so the two middle pairs of bits in each byte change places. */
    static DEVICE uint32_t of_keys(const uint32_t *words, int first_query, int first_key)
    {
        unsigned key = owned_line(0);
        uint32_t bits = 0;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            int lane = span_line(i % 2) * 4 + key % 8 / 2;
            uint32_t word = words[place(first_query, first_key, lane) + place(i / 2 * 16, 0, 0)];
            bits |= (word >> (key / 16 * 8 + key % 2) & 0x55) << (i / 2 * 8 + i % 2);
        }
        return (bits & 0xc3c3c3c3) | (bits & 0x0c0c0c0c) << 2 | (bits >> 2 & 0x0c0c0c0c);
    }
};
