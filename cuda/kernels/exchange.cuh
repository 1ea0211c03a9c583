/* A sum over the blocks of a resident launch, which every block gets. The launch must be
 * cooperative, so that they all run at once.
 *
 * Numbers travel through mailboxes in device memory, each of which has one writer and one reader. A
 * mailbox is zero while it is empty, so the reader just waits for the number itself, and empties
 * the box again for the next batch. That takes no barrier and no fence, which would have to wait
 * for all the activations that the block is still storing. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/letter.cuh"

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

/* Each of the first `blocks` of BLOCKS brings `groups` groups of N numbers. A thread sends group g
 * to block g % blocks. A warp there sums what all the blocks sent, in a fixed order, and sends the
 * totals to every block.
 *
 * It is not inlined, so a launch has one copy, which stays in the instruction cache. Few warps run
 * it while all the others wait, and to fetch its code again would take longer than the messages
 * do. */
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

/* Sums each block's `own` COUNT numbers over the blocks. A thread takes LANES of them: 4 or 1. The
 * caller runs all those threads in one round, and gives 2 * COUNT * BLOCKS words of zeros in
 * `mail`. */
template <int COUNT, int LANES, int BLOCKS, class Element>
DEVICE void exchange_sums(unsigned thread, int blocks, const float *own, Element element,
                          uint32_t *mail)
{
    Lanes<LANES> terms = load<LANES>(own + min(thread * LANES, COUNT - LANES));
    Lanes<LANES> total = exchange<LANES, BLOCKS>(thread, COUNT / LANES, blocks, terms, mail);
    if (thread < COUNT / LANES)
        element(0, thread * LANES, &total);
}
