/* Numbers that a group of blocks pass to each other in turns, through device memory. The launch
 * must be cooperative, so that they all run at once.
 *
 * In each turn every block posts its share of a box of WORDS floats, and then receives a whole box.
 * A box has a side for even turns and one for odd. The lowest bit of each float says which use of
 * its side it belongs to, so a reader waits for the numbers themselves and needs no fence. A side
 * is never overwritten too soon: to post in turn n + 2 a block has received turn n + 1 from all the
 * others, and they posted that after they had received turn n.
 *
 * The caller puts a block barrier between receiving and the next post. Boxes are zero between
 * launches. */
#pragma once

#include "kernels/exchange.cuh"

template <int WORDS, int THREADS> struct Mailbox {
    static constexpr int QUADS = WORDS / 4, BOX_WORDS = 2 * WORDS;
    unsigned turn = 0;

    DEVICE uint32_t stamp() const
    {
        return ~turn >> 1 & 1;
    }

    template <int N> DEVICE void post(uint32_t *box, int word, Lanes<N> values) const
    {
        uint32_t *to = box + turn % 2 * WORDS + word;
        Letter<N> letter;
#pragma unroll
        for (int i = 0; i < N; i++)
            letter.word[i] = (__float_as_uint(values[i]) & ~1U) | stamp();
        letter.post(to);
    }

    /* Waits for the first `count` of MOST letters that are THREADS quads apart. */
    template <int MOST> DEVICE void await(const uint32_t *from, int count, Letter<4> *letters) const
    {
        for (uint32_t stale = 1; stale & 1;) {
#pragma unroll
            for (int k = 0; k < MOST; k++)
                if (k < count)
                    letters[k].peek(from + k * THREADS * 4);
            stale = 0;
#pragma unroll
            for (int i = 0; i < 4 * MOST; i++)
                stale |= i / 4 < count ? letters[i / 4].word[i % 4] ^ stamp() : 0;
        }
    }

    /* Calls `take(word, values)` for each four floats of the box, and ends the turn. */
    template <class Take> DEVICE void receive(const uint32_t *box, Take take)
    {
        constexpr int EACH = ceil_div(QUADS, THREADS), BURST = ceil_div(EACH, ceil_div(EACH, 8));
        __syncwarp();
#pragma unroll 1
        for (int first = threadIdx.x; first < QUADS; first += BURST * THREADS) {
            int count = QUADS % (BURST * THREADS) ? ceil_div(QUADS - first, THREADS) : BURST;
            Letter<4> letters[BURST];
            await<BURST>(box + turn % 2 * WORDS + 4 * first, count, letters);
#pragma unroll
            for (int k = 0; k < BURST; k++) {
                Lanes<4> values;
#pragma unroll
                for (int i = 0; i < 4; i++)
                    values[i] = __uint_as_float(letters[k].word[i] & ~1U);
                if (k < count)
                    take(4 * (first + k * THREADS), values);
            }
        }
        turn++;
    }

    /* Empties a box that only this block reads, after its last turn. */
    static DEVICE void empty(uint32_t *box)
    {
        __syncthreads();
        for (int quad = threadIdx.x; quad < BOX_WORDS / 4; quad += THREADS)
            Letter<4>{}.post(box + 4 * quad);
    }

    /* The same for a box that READERS blocks read. They count themselves in the word after it, and
     * the last to finish empties both. */
    template <int READERS> static DEVICE void leave(uint32_t *box)
    {
        __threadfence();
        __syncthreads();
        bool last = threadIdx.x == 0 && atomicAdd(box + BOX_WORDS, 1) == READERS - 1;
        if (!__syncthreads_or(last))
            return;
        __threadfence();
        empty(box);
        if (last)
            box[BOX_WORDS] = 0;
    }
};
