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

/* Waits for MOST mailboxes, empties them, and returns the sum of their letters. Box k is number
 * `first` + 32 * k, and does not count from `stop` on. */
template <int N, int MOST> DEVICE Lanes<N> collect(uint32_t *boxes, int first, int stop)
{
    Letter<N> letters[MOST];
    for (bool all = false; !all;) {
        all = true;
#pragma unroll
        for (int k = 0; k < MOST; k++) {
            letters[k] = Letter<N>::of({});
            if (first + 32 * k < stop)
                letters[k].peek(boxes + (first + 32 * k) * N);
        }
#pragma unroll
        for (int k = 0; k < MOST; k++)
            all &= letters[k].has_come();
    }
    Lanes<N> sum = {};
#pragma unroll
    for (int k = 0; k < MOST; k++) {
        if (first + 32 * k < stop)
            Letter<N>{}.post(boxes + (first + 32 * k) * N);
#pragma unroll
        for (int i = 0; i < N; i++)
            sum[i] += __uint_as_float(~letters[k].word[i]);
    }
    return sum;
}

/* Each of the first `blocks` of BLOCKS brings `groups` groups of N numbers. A thread sends its
 * group to the block whose turn it is. A warp there sums them in a fixed order, and sends the
 * totals to every block.
 *
 * A launch has one copy of this, which so stays in the instruction cache. Few warps run it and all
 * the others wait, so to fetch it afresh would take longer than the messages do. */
template <int N, int BLOCKS>
__device__ __noinline__ Lanes<N> exchange(int thread, int groups, int blocks, Lanes<N> own,
                                          uint32_t *terms)
{
    __builtin_assume(__isGlobal(terms));
    uint32_t *totals = terms + groups * (N * BLOCKS);
    if (thread < groups)
        Letter<N>::of(own).post(terms + (thread * BLOCKS + blockIdx.x) * N);
    __syncwarp();

#pragma unroll 1
    for (int group = blockIdx.x + thread / 32 * blocks; group < groups;
         group += ceil_div(groups, 32) * blocks) {
        Lanes<N> sum =
            collect<N, ceil_div(BLOCKS, 32)>(terms + group * (N * BLOCKS), thread % 32, blocks);
#pragma unroll 1
        for (int apart = 1; apart < 32; apart *= 2)
#pragma unroll
            for (int i = 0; i < N; i++)
                sum[i] += __shfl_xor_sync(~0U, sum[i], apart);
        Letter<N> letter = Letter<N>::of(sum);
#pragma unroll 1
        for (int block = thread % 32; block < blocks; block += 32)
            letter.post(totals + (block * groups + group) * N);
    }
    __syncwarp();
    return collect<N, 1>(totals + blockIdx.x * groups * N, thread, groups);
}

/* The sums of COUNT numbers, which travel LANES at a time: 4 or 1. All the threads must run in one
 * round, and `mail` has 2 * COUNT * BLOCKS words. */
template <int COUNT, int LANES, int BLOCKS, class Element>
DEVICE void exchange_sums(unsigned thread, int blocks, const float *own, Element element,
                          uint32_t *mail)
{
    Lanes<LANES> terms = load<LANES>(own + min(thread * LANES, COUNT - LANES));
    Lanes<LANES> total = exchange<LANES, BLOCKS>(thread, COUNT / LANES, blocks, terms, mail);
    if (thread < COUNT / LANES)
        element(0, thread * LANES, &total);
}
