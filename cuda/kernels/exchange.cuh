/* A sum over the blocks of a resident launch, which every block gets. The launch must be
 * cooperative, so that they all run at once.
 *
 * Numbers travel through mailboxes in device memory, each of which has one writer and one reader. A
 * mailbox is zero while it is empty, so the reader just waits for the number itself, and empties
 * the box again for the next batch. That takes no barrier and no fence, which would have to wait
 * for all the activations that the block is still storing. */
#pragma once

#include "kernels/context.cuh"

template <int N> struct Letter {
    uint32_t word[N];

    /* The bits are inverted. The one NaN that would give zero becomes another. */
    static DEVICE Letter of(Lanes<N> values)
    {
        Letter letter;
#pragma unroll
        for (int i = 0; i < N; i++)
            letter.word[i] = max(~__float_as_uint(values[i]), 1U);
        return letter;
    }

    DEVICE void post(uint32_t *box) const
    {
        if constexpr (N == 4)
            asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(box),
                         "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3])
                         : "memory");
        else if constexpr (N == 2)
            asm volatile("st.relaxed.gpu.global.v2.u32 [%0], {%1, %2};" ::"l"(box), "r"(word[0]),
                         "r"(word[1])
                         : "memory");
        else
            asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(box), "r"(word[0]) : "memory");
    }

    DEVICE void peek(const uint32_t *box)
    {
        if constexpr (N == 4)
            asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                         : "l"(box)
                         : "memory");
        else
            asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                         : "=r"(word[0])
                         : "l"(box)
                         : "memory");
    }

    DEVICE bool has_come() const
    {
        bool all = true;
#pragma unroll
        for (int i = 0; i < N; i++)
            all &= word[i] != 0;
        return all;
    }
};

/* Waits for the first `count` of MOST mailboxes that are APART words apart, empties them, and
 * returns the sum of their letters. */
template <int N, int MOST, int APART> DEVICE Lanes<N> collect(uint32_t *boxes, int count)
{
    Letter<N> letters[MOST];
    for (bool all = false; !all;) {
#pragma unroll
        for (int k = 0; k < MOST; k++)
            if (k < count)
                letters[k].peek(boxes + k * APART);
        all = true;
#pragma unroll
        for (int k = 0; k < MOST; k++)
            all &= k >= count || letters[k].has_come();
    }
    Lanes<N> sum = {};
#pragma unroll
    for (int k = 0; k < MOST; k++) {
        if (k < count) {
            Letter<N>{}.post(boxes + k * APART);
#pragma unroll
            for (int i = 0; i < N; i++)
                sum[i] += __uint_as_float(~letters[k].word[i]);
        }
    }
    return sum;
}

/* Each of the first `blocks` of BLOCKS brings COUNT numbers. A thread sends LANES of them, which
 * are 4 or 1, to the block whose turn it is. A warp there sums them in a fixed order, and sends the
 * totals to every block. All the threads must run in one round, and `mail` has 2 * COUNT * BLOCKS
 * words. */
template <int COUNT, int LANES, int BLOCKS, class Element>
DEVICE void exchange_sums(unsigned thread, int blocks, const float *own, Element element,
                          uint32_t *mail)
{
    constexpr int GROUPS = COUNT / LANES, WARPS = ceil_div(GROUPS, 32), EACH = ceil_div(BLOCKS, 32);
    uint32_t *terms = mail, *totals = mail + COUNT * BLOCKS;
    if (thread < GROUPS)
        Letter<LANES>::of(load<LANES>(own + thread * LANES))
            .post(terms + (thread * BLOCKS + blockIdx.x) * LANES);
    __syncwarp();

    int lane = thread % 32, count = (blocks - lane + 31) / 32;
#pragma unroll 1
    for (int group = blockIdx.x + thread / 32 * blocks; group < GROUPS; group += WARPS * blocks) {
        Lanes<LANES> sum =
            collect<LANES, EACH, 32 * LANES>(terms + (group * BLOCKS + lane) * LANES, count);
#pragma unroll
        for (int apart = 1; apart < 32; apart *= 2)
#pragma unroll
            for (int i = 0; i < LANES; i++)
                sum[i] += __shfl_xor_sync(~0U, sum[i], apart);
#pragma unroll
        for (int k = 0; k < EACH; k++)
            if (k < count)
                Letter<LANES>::of(sum).post(totals + (lane + 32 * k) * COUNT + group * LANES);
    }
    __syncwarp();

    if (thread < GROUPS) {
        Lanes<LANES> total = collect<LANES, 1, 0>(totals + blockIdx.x * COUNT + thread * LANES, 1);
        element(0, thread * LANES, &total);
    }
}
