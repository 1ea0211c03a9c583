/* Numbers that a group of BLOCKS consecutive blocks pass to each other in turns. They must all run
 * at once: in a cooperative launch, or as a cluster.
 *
 * In each turn every block posts its shares of boxes of WORDS floats, and then receives a whole
 * box. A box has a side for even turns and one for odd. The lowest bit of each float says which use
 * of its side it belongs to, so a reader waits for the numbers themselves and needs no fence. A
 * side is never overwritten too soon: to post in turn n + 2 a block has received turn n + 1 from
 * all the others, and they posted that after they had received turn n. For that the caller puts a
 * block barrier between receiving and the next post. */
#pragma once

#include "kernels/copy.cuh"
#include "kernels/exchange.cuh"

template <int WORDS, int THREADS> struct Turns {
    static constexpr int QUADS = WORDS / 4, BOX_WORDS = 2 * WORDS;
    unsigned turn = 0;

    DEVICE uint32_t stamp() const
    {
        return ~turn >> 1 & 1;
    }

    /* Where this turn's side of a box begins. */
    DEVICE unsigned side() const
    {
        return turn % 2 * WORDS;
    }

    template <int N> DEVICE Letter<N> stamped(Lanes<N> values) const
    {
        Letter<N> letter;
#pragma unroll
        for (int i = 0; i < N; i++)
            letter.word[i] = (__float_as_uint(values[i]) & ~1U) | stamp();
        return letter;
    }

    /* Waits for the first `count` of MOST letters that are THREADS quads apart. */
    template <int MOST, class Peek>
    DEVICE void await(int count, Letter<4> *letters, Peek peek) const
    {
        for (bool all = false; !all;) {
#pragma unroll
            for (int k = 0; k < MOST; k++)
                if (k < count)
                    peek(letters[k], 4 * k * THREADS);
            uint32_t every = ~0U, any = 0;
#pragma unroll
            for (int i = 0; i < 4 * MOST; i++) {
                every &= i / 4 < count ? letters[i / 4].word[i % 4] : ~0U;
                any |= i / 4 < count ? letters[i / 4].word[i % 4] : 0;
            }
            all = (stamp() ? every : ~any) & 1;
        }
    }

    /* Calls `take(word, values)` for each four floats of a box that `peek(letter, first, further)`
     * reads, and ends the turn. */
    template <class Peek, class Take> DEVICE void collect(Peek peek, Take take)
    {
        constexpr int EACH = ceil_div(QUADS, THREADS), BURST = ceil_div(EACH, ceil_div(EACH, 8));
        __builtin_assume(threadIdx.x < THREADS);
        __syncwarp();
#pragma unroll 1
        for (unsigned first = threadIdx.x; first < QUADS; first += BURST * THREADS) {
            int count = QUADS % (BURST * THREADS) ? ceil_div(QUADS - first, THREADS) : BURST;
            Letter<4> letters[BURST];
            await<BURST>(count, letters, [&](Letter<4> &letter, int further) {
                peek(letter, side() + 4 * first, further);
            });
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
};

/* Boxes in device memory, which are zero between launches. With COMMON a group has one box,
 * followed by four words, and blocks only `publish`. Otherwise each block has its own, and they
 * only `send`. */
template <int WORDS, int THREADS, int BLOCKS, bool COMMON>
struct DeviceMail : Turns<WORDS, THREADS> {
    static constexpr int BOX_WORDS = 2 * WORDS, SHARED_BYTES = 0;
    uint32_t *first;

    DEVICE DeviceMail(uint32_t *all, char *)
        : first(all + blockIdx.x / BLOCKS * (COMMON ? BOX_WORDS + 4 : BLOCKS * BOX_WORDS))
    {
    }

    DEVICE uint32_t *own() const
    {
        return first + (COMMON ? 0 : blockIdx.x % BLOCKS * BOX_WORDS);
    }

    template <int N> DEVICE void send(unsigned block, unsigned word, Lanes<N> values) const
    {
        this->stamped(values).post(first + this->side() + (block * BOX_WORDS + word));
    }

    DEVICE void publish(unsigned word, Lanes<1> value) const
    {
        send(0, word, value);
    }

    template <class Take> DEVICE void receive(Take take)
    {
        this->collect([&](Letter<4> &letter, unsigned word,
                          int further) { letter.peek(own() + word + further); },
                      take);
    }

    /* The readers of a common box count themselves, and the last to finish empties it. */
    DEVICE void close() const
    {
        if constexpr (COMMON)
            __threadfence();
        __syncthreads();
        if constexpr (COMMON) {
            bool last = threadIdx.x == 0 && atomicAdd(first + BOX_WORDS, 1) == BLOCKS - 1;
            if (!__syncthreads_or(last))
                return;
            __threadfence();
        }
        for (int quad = threadIdx.x; quad < BOX_WORDS / 4 + COMMON; quad += THREADS)
            Letter<4>{}.post(own() + 4 * quad);
    }
};

/* A box in the shared memory of each block of a cluster, which needs sm_90. */
template <int WORDS, int THREADS, int BLOCKS> struct ClusterMail : Turns<WORDS, THREADS> {
    static constexpr int SHARED_BYTES = 2 * WORDS * sizeof(uint32_t);
    uint32_t own;

    static DEVICE void meet()
    {
        asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
    }

    DEVICE ClusterMail(uint32_t *, char *box) : own(shared_address(box))
    {
        for (int i = threadIdx.x; i < SHARED_BYTES / 16; i += THREADS)
            ((Packed<uint32_t, 4> *)box)[i] = {};
        meet();
    }

    template <int N> DEVICE void send(unsigned block, unsigned word, Lanes<N> values) const
    {
        Letter<N> letter = this->stamped(values);
        uint32_t to;
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(to) : "r"(own + 4 * word), "r"(block));
        to += 4 * this->side();
        if constexpr (N == 2)
            asm volatile("st.relaxed.cluster.shared::cluster.v2.u32 [%0], {%1, %2};" ::"r"(to),
                         "r"(letter.word[0]), "r"(letter.word[1])
                         : "memory");
        else
            asm volatile("st.relaxed.cluster.shared::cluster.u32 [%0], %1;" ::"r"(to),
                         "r"(letter.word[0])
                         : "memory");
    }

    DEVICE void publish(unsigned word, Lanes<1> value) const
    {
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            send(block, word, value);
    }

    template <class Take> DEVICE void receive(Take take)
    {
        auto peek = [&](Letter<4> &letter, unsigned word, int further) {
            asm volatile("ld.relaxed.cluster.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(letter.word[0]), "=r"(letter.word[1]), "=r"(letter.word[2]),
                           "=r"(letter.word[3])
                         : "r"(own + 4 * (word + further))
                         : "memory");
        };
        this->collect(peek, take);
    }

    /* No block may leave while its letters are on their way. */
    DEVICE void close() const
    {
        meet();
    }
};

/* For a group of one. */
struct NoMail {
    static constexpr int SHARED_BYTES = 0;

    DEVICE NoMail(uint32_t *, char *)
    {
    }

    DEVICE void close() const
    {
    }
};
