/* A tile of a product whose sum is split among several warps or blocks. */
#pragma once

#include "kernels/reduce.cuh"

/* Adds the sums of the warps that have the same tile, in order, to those of the first. There are
 * TILES warps to each of the SPLITS. All of the block's threads must call it, and it overwrites the
 * start of shared memory. */
template <int TILES, int SPLITS, class Tile> DEVICE void add_splits(Tile &tile)
{
    constexpr int ACROSS = 2 * Tile::SQUARES_ACROSS, QUADS = Tile::SQUARES_DOWN * ACROSS;
    unsigned warp = threadIdx.x / 32;
    auto quad = [](unsigned of_warp, int k) {
        return (float *)shared_memory +
               4 * (((of_warp - TILES) * QUADS + k) * 32 + threadIdx.x % 32);
    };
    __syncthreads();
    if (warp >= TILES && warp < TILES * SPLITS) {
#pragma unroll
        for (int k = 0; k < QUADS; k++) {
            const float *sums = tile.sum[k / ACROSS][k % ACROSS];
            store(quad(warp, k), Lanes<4>{{sums[0], sums[1], sums[2], sums[3]}});
        }
    }
    __syncthreads();
#pragma unroll 1
    for (int split = 1; split < SPLITS && warp < TILES; split++) {
#pragma unroll
        for (int k = 0; k < QUADS; k++) {
            Lanes<4> theirs = load<4>(quad(warp + split * TILES, k));
#pragma unroll
            for (int i = 0; i < 4; i++)
                tile.sum[k / ACROSS][k % ACROSS][i] += theirs[i];
        }
    }
}

/* Each of SPLITS blocks has its own sums in `tile`, in shared memory, with a RESULT_GAP after each
 * line. The last to arrive gets true, and finds their total there, added in the order of the
 * splits.
 *
 * All of a block's threads must call it. `partials` has room for the sums of all the splits, and
 * `*counter` starts as zero, and is left so. */
template <int SPLITS, int HEIGHT, int WIDTH>
DEVICE bool gather_tiles(float *tile, unsigned split, float *partials, unsigned *counter)
{
    constexpr unsigned SIZE = HEIGHT * WIDTH;
#pragma unroll
    for (unsigned i = 0; i < SIZE; i += 4 * GRID_THREADS) {
        unsigned at = i + 4 * threadIdx.x;
        store(partials + split * SIZE + at, load<4>(tile + spread<WIDTH, RESULT_GAP>(at)));
    }
    if (!arrives_last(counter, SPLITS))
        return false;
    /* No store comes between the loads, so they are all in flight together. */
    Lanes<4> totals[SIZE / 4 / GRID_THREADS] = {};
#pragma unroll
    for (unsigned i = 0; i < SIZE / 4 / GRID_THREADS; i++) {
#pragma unroll 8
        for (unsigned from = 0; from < SPLITS; from++) {
            Lanes<4> theirs =
                load<4>(partials + from * SIZE + 4 * (i * GRID_THREADS + threadIdx.x));
#pragma unroll
            for (int l = 0; l < 4; l++)
                totals[i][l] += theirs[l];
        }
    }
#pragma unroll
    for (unsigned i = 0; i < SIZE / 4 / GRID_THREADS; i++)
        store(tile + spread<WIDTH, RESULT_GAP>(4 * (i * GRID_THREADS + threadIdx.x)), totals[i]);
    __syncthreads();
    return true;
}
