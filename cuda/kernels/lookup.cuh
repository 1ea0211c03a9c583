#pragma once

#include "kernels/lanes.cuh"

/* gradient[e, :] = the sum of dy[i, :] over the `count` lookups i with rows[i] == e
 *
 * A warp takes 32 columns of one entry and scans all the lookups in order, 32 at a time. That costs
 * more than a scatter, but needs no atomics and no clearing. */
template <int ENTRIES, int WIDTH>
DEVICE void lookup_gradient(unsigned thread, int count, const float *rows, const float *dy,
                            float *gradient)
{
    constexpr unsigned TILES = ceil_div(WIDTH, 32);
    unsigned lane = thread % 32, entry = thread / 32 / TILES,
             column = thread / 32 % TILES * 32 + lane;
    if (entry >= ENTRIES)
        return;
    float sum = 0;
    for (int first = 0; first < count; first += 32) {
        bool mine = first + lane < count && rows[first + lane] == (float)entry;
        for (unsigned hits = __ballot_sync(~0U, mine); hits; hits &= hits - 1)
            if (column < WIDTH)
                sum += dy[(first + __ffs(hits) - 1) * WIDTH + column];
    }
    if (column < WIDTH)
        gradient[entry * WIDTH + column] = sum;
}
