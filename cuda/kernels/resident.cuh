/* The parts of a resident launch that lie between its steps: dealing out threads, and copies. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/copy.cuh"

/* The thread's number, counting round the block from that warp. */
DEVICE unsigned thread_from_warp(int first_warp)
{
    return (threadIdx.x - 32 * first_warp) % RESIDENT_THREADS;
}

/* Calls `step(thread)` for each of THREADS, in as many rounds of the block's threads as that takes.
 * Thread 0 is in the block's `first_warp`, so that the small steps between two barriers fall to
 * different warps and run side by side. A few rounds of a SHORT step are unrolled, so that they
 * overlap. */
template <int THREADS, bool SHORT, class Step> DEVICE void for_threads(int first_warp, Step step)
{
    constexpr int ROUNDS = ceil_div(THREADS, RESIDENT_THREADS);
    unsigned first = thread_from_warp(first_warp);
    constexpr int UNROLLED = SHORT && ROUNDS <= 4 ? ROUNDS : 1;
#pragma unroll UNROLLED
    for (int round = 0; round < ROUNDS; round++)
        if (first + round * RESIDENT_THREADS < THREADS)
            step(first + round * RESIDENT_THREADS);
}

/* The same for a step whose warps are divided among TWINS blocks, which blockIdx.z tells apart. */
template <int THREADS, int TWINS, class Step>
DEVICE void for_threads_of_twins(int first_warp, Step step)
{
    constexpr int OWN = 32 * ceil_div(THREADS, 32 * TWINS);
    for_threads<OWN, false>(first_warp, [&](unsigned thread) {
        if (thread + blockIdx.z * OWN < THREADS)
            step(thread + blockIdx.z * OWN);
    });
}

/* Writes the zeros at the start of shared memory, which tile.cuh reads in place of padding. */
template <int BYTES> DEVICE void clear_zeros()
{
    for (int i = threadIdx.x; i < BYTES / 4; i += RESIDENT_THREADS)
        ((float *)shared_memory)[i] = 0;
}

/* Starts copying CHUNKS chunks of SIZE bytes to shared memory at `offset`, leaving one chunk unused
 * after every LINE of them (or never, for a LINE of 0). Those from `real` on become zeros. */
template <int CHUNKS, int SIZE, int LINE>
DEVICE void fetch(int first_warp, const char *from, unsigned offset, unsigned real = CHUNKS)
{
    for_threads<CHUNKS, true>(first_warp, [&](unsigned chunk) {
        unsigned place = spread<(LINE ? LINE : CHUNKS), (LINE ? 1 : 0)>(chunk);
        start_copy<SIZE>(shared_memory + offset + place * SIZE,
                         from + (chunk < real ? chunk * SIZE : 0), chunk < real);
    });
}

/* Copies such chunks from shared memory to device memory, with ordinary stores. */
template <int CHUNKS, int SIZE, int LINE> DEVICE void write_back(char *to, unsigned offset)
{
    for_threads<CHUNKS, false>(0, [&](unsigned chunk) {
        unsigned place = spread<(LINE ? LINE : CHUNKS), (LINE ? 1 : 0)>(chunk);
        put(to + chunk * SIZE, *(Packed<char, SIZE> *)(shared_memory + offset + place * SIZE));
    });
}

/* A library reads a batch whole, so a block that has no sample leaves zeros in its rows. */
template <class T> DEVICE void clear_rows(T *rows, int count)
{
    for (int i = threadIdx.x; i < count; i += RESIDENT_THREADS)
        rows[i] = T{};
}
