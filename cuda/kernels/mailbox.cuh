/* Numbers that a group of BLOCKS consecutive blocks, of THREADS each, pass to each other in turns.
 * They must all run at once: in a cooperative launch, or as a cluster.
 *
 * A box holds WORDS floats. In each turn every block posts its own words, and then receives a whole
 * box. A box has a side for even turns and one for odd. A side is never overwritten too soon: to
 * post in turn n + 2 a block has received turn n + 1 from all the others, and they posted that
 * after they had received turn n. For that the caller puts a block barrier between receiving and
 * the next post.
 *
 * Each kind of mail has these members:
 *
 *   send(block, word, values)       posts to one block
 *   publish(has_word, word, value)  posts to all; a whole warp calls it, with consecutive words
 *   receive(take)                   calls take(word, values) for every four floats; ends the turn
 *   close()                         follows the last turn
 *
 * A block that is a group by itself has NoMail. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/letter.cuh"

/* Boxes in device memory, which are zero between launches. With COMMON a group has one box,
 * followed by four words for a counter, and blocks only publish. Otherwise each block has its own,
 * and they only send.
 *
 * The lowest bit of each float is a stamp, which flips each time that its side is used. So a reader
 * waits for the numbers themselves, and needs no fence. */
template <int WORDS, int THREADS, int BLOCKS, bool COMMON> struct DeviceMail {
    static constexpr int QUADS = WORDS / 4, BOX_WORDS = 2 * WORDS, SHARED_BYTES = 0;
    uint32_t *boxes;
    unsigned turn = 0;

    DEVICE DeviceMail(uint32_t *all, char *)
        : boxes(all + blockIdx.x / BLOCKS * (COMMON ? BOX_WORDS + 4 : BLOCKS * BOX_WORDS))
    {
    }

    DEVICE uint32_t *own() const
    {
        return boxes + (COMMON ? 0 : blockIdx.x % BLOCKS * BOX_WORDS);
    }

    DEVICE uint32_t stamp() const
    {
        return ~turn >> 1 & 1;
    }

    template <int N> DEVICE void send(unsigned block, unsigned word, Lanes<N> values) const
    {
        Letter<N> letter;
#pragma unroll
        for (int i = 0; i < N; i++)
            letter.word[i] = (__float_as_uint(values[i]) & ~1U) | stamp();
        letter.post(boxes + turn % 2 * WORDS + (block * BOX_WORDS + word));
    }

    DEVICE void publish(bool has_word, unsigned word, float value) const
    {
        if (has_word)
            send(0, word, Lanes<1>{{value}});
    }

    /* Waits for the first `count` of MOST letters that are THREADS quads apart. */
    template <int MOST> DEVICE void await(const uint32_t *from, int count, Letter<4> *letters) const
    {
        for (bool all = false; !all;) {
#pragma unroll
            for (int k = 0; k < MOST; k++)
                if (k < count)
                    letters[k].peek(from + 4 * k * THREADS);
            uint32_t every = ~0U, any = 0;
#pragma unroll
            for (int i = 0; i < 4 * MOST; i++) {
                every &= i / 4 < count ? letters[i / 4].word[i % 4] : ~0U;
                any |= i / 4 < count ? letters[i / 4].word[i % 4] : 0;
            }
            all = (stamp() ? every : ~any) & 1;
        }
    }

    template <class Take> DEVICE void receive(Take take)
    {
        constexpr int EACH = ceil_div(QUADS, THREADS), BURST = ceil_div(EACH, ceil_div(EACH, 8));
        __builtin_assume(threadIdx.x < THREADS);
        __syncwarp();
#pragma unroll 1
        for (unsigned first = threadIdx.x; first < QUADS; first += BURST * THREADS) {
            int count = QUADS % (BURST * THREADS) ? ceil_div(QUADS - first, THREADS) : BURST;
            Letter<4> letters[BURST];
            await<BURST>(own() + (turn % 2 * WORDS + 4 * first), count, letters);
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

    /* The readers of a common box count themselves, and the last to finish empties it. */
    DEVICE void close() const
    {
        if constexpr (COMMON)
            __threadfence();
        __syncthreads();
        if constexpr (COMMON) {
            bool last = threadIdx.x == 0 && atomicAdd(boxes + BOX_WORDS, 1) == BLOCKS - 1;
            if (!__syncthreads_or(last))
                return;
            __threadfence();
        }
        for (int quad = threadIdx.x; quad < BOX_WORDS / 4 + COMMON; quad += THREADS)
            Letter<4>{}.post(own() + 4 * quad);
    }
};

/* A box in the shared memory of each block of a cluster, which needs sm_90. After the box comes an
 * mbarrier for each side, which counts the bytes that have arrived there. */
template <int WORDS, int THREADS, int BLOCKS> struct ClusterMail {
    static constexpr int SIDE_BYTES = WORDS * sizeof(float), SHARED_BYTES = 2 * SIDE_BYTES + 16;
    const float *box;
    unsigned turn = 0;

    static DEVICE void meet()
    {
        asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
    }

    DEVICE uint32_t barrier(unsigned side) const
    {
        return shared_address(box) + 2 * SIDE_BYTES + 8 * side;
    }

    DEVICE ClusterMail(uint32_t *, char *memory) : box((const float *)memory)
    {
        if (threadIdx.x < 2)
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(threadIdx.x))
                         : "memory");
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        meet();
    }

    static DEVICE uint32_t in_block(unsigned block, uint32_t address)
    {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
        return address;
    }

    template <int N> DEVICE void send(unsigned block, unsigned word, Lanes<N> values) const
    {
        uint32_t to = in_block(block, shared_address(box + word)) + turn % 2 * SIDE_BYTES;
        uint32_t counter = in_block(block, barrier(0)) + turn % 2 * 8;
#define SEND "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
        if constexpr (N == 4)
            asm volatile(SEND ".v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(to), "r"(counter),
                         "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
                         : "memory");
        else
            asm volatile(SEND ".v2.f32 [%0], {%2, %3}, [%1];" ::"r"(to), "r"(counter),
                         "f"(values[0]), "f"(values[1])
                         : "memory");
#undef SEND
    }

    /* Four neighbouring lanes pool their words, and each sends all four to a different block. */
    DEVICE void publish(bool has_word, unsigned word, float value) const
    {
        Lanes<4> quad;
#pragma unroll
        for (int i = 0; i < 4; i++)
            quad[i] = __shfl_sync(~0U, value, i, 4);
#pragma unroll
        for (int first = 0; first < BLOCKS; first += 4)
            if (has_word && first + threadIdx.x % 4 < BLOCKS)
                send(first + threadIdx.x % 4, word & ~3U, quad);
    }

    template <class Take> DEVICE void receive(Take take)
    {
        uint32_t counter = barrier(turn % 2), complete = 0;
        if (threadIdx.x == THREADS - 1)
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(counter),
                         "n"(SIDE_BYTES)
                         : "memory");
        while (!complete)
            asm volatile("{\n\t.reg .pred p;\n\t"
                         "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n\t"
                         "selp.u32 %0, 1, 0, p;\n\t}"
                         : "=r"(complete)
                         : "r"(counter), "r"(turn / 2 % 2)
                         : "memory");
#pragma unroll
        for (int i = 0; i < ceil_div(WORDS / 4, THREADS); i++) {
            unsigned word = 4 * (threadIdx.x + i * THREADS);
            if (word < WORDS)
                take(word, load<4>(box + turn % 2 * WORDS + word));
        }
        turn++;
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
