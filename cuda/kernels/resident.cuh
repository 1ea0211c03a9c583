/* The frame of a resident launch, whose blocks each take some rows through many steps. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/copy.cuh"

/* Runs a step that wants THREADS threads. Its first warp is the block's FIRST_WARP, so that the
 * small steps between two barriers fall to different warps and run side by side. A few
 * rounds of a SHORT step are unrolled, so that they overlap. */
template <int THREADS, int FIRST_WARP, bool SHORT, class Step> DEVICE void share(Step step)
{
    constexpr int ROUNDS = ceil_div(THREADS, RESIDENT_THREADS);
    unsigned first = (threadIdx.x - 32 * FIRST_WARP) % RESIDENT_THREADS;
#pragma unroll(SHORT &&ROUNDS <= 4 ? ROUNDS : 1)
    for (int round = 0; round < ROUNDS; round++)
        if (first + round * RESIDENT_THREADS < THREADS)
            step(first + round * RESIDENT_THREADS);
}

/* The same for a step whose warps are dealt out among TWINS blocks, which blockIdx.z tells apart.
 */
template <int THREADS, int FIRST_WARP, int TWINS, class Step>
DEVICE void share_among_twins(Step step)
{
    constexpr int OWN = 32 * ceil_div(THREADS, 32 * TWINS);
    share<OWN, FIRST_WARP, false>([&](unsigned thread) {
        if (thread + blockIdx.z * OWN < THREADS)
            step(thread + blockIdx.z * OWN);
    });
}

/* What tile.cuh reads in place of padding. */
template <int BYTES> DEVICE void clear_zeros()
{
    for (int i = threadIdx.x; i < BYTES / 4; i += RESIDENT_THREADS)
        ((float *)shared_memory)[i] = 0;
}

/* Starts copying PIECES pieces of SIZE bytes to shared memory at `offset`, leaving one piece unused
 * after every LINE of them (or never, for a LINE of 0). Those from `real` on become zeros. */
template <int PIECES, int SIZE, int LINE, int FIRST_WARP>
DEVICE void fetch(const char *from, unsigned offset, unsigned real = PIECES)
{
    share<PIECES, FIRST_WARP, true>([&](unsigned piece) {
        unsigned place = spread<(LINE ? LINE : PIECES), (LINE ? 1 : 0)>(piece);
        start_copy<SIZE>(shared_memory + offset + place * SIZE,
                         from + (piece < real ? piece * SIZE : 0), piece < real);
    });
}

/* The reverse, which is done at once. */
template <int PIECES, int SIZE, int LINE> DEVICE void write_back(char *to, unsigned offset)
{
    share<PIECES, 0, false>([&](unsigned piece) {
        unsigned place = spread<(LINE ? LINE : PIECES), (LINE ? 1 : 0)>(piece);
        put(to + piece * SIZE, *(Packed<char, SIZE> *)(shared_memory + offset + place * SIZE));
    });
}

/* A library reads a batch whole, so a block that has no sample leaves zeros in its rows. */
template <class T> DEVICE void clear_rows(T *rows, int count)
{
    for (int i = threadIdx.x; i < count; i += RESIDENT_THREADS)
        rows[i] = T{};
}
