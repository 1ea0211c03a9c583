/* Steps that compute each element by itself: ROWS rows of COUNT elements, LANES at a time. */
#pragma once

#include "kernels/context.cuh"

/* The element to take in place of j, in a map that writes LINES lines of LENGTH and reads their
 * transpose. A warp then has a few elements of several lines, so both sides use whole sectors. */
template <unsigned LINES, unsigned LENGTH, unsigned LANES> DEVICE int woven(unsigned j)
{
    static_assert(LINES % WOVEN_LINES == 0 && LENGTH % LANES == 0);
    unsigned line = j / (WOVEN_LINES * LENGTH) * WOVEN_LINES + j / LANES % WOVEN_LINES;
    return line * LENGTH + j % (WOVEN_LINES * LENGTH) / (WOVEN_LINES * LANES) * LANES;
}

/* Consecutive threads take consecutive groups of LANES elements, so accesses coalesce. */
template <int ROWS, int COUNT, int LANES, class Element>
DEVICE void map(unsigned thread, Element element)
{
    constexpr unsigned GROUPS = COUNT / LANES;
    if (thread < ROWS * GROUPS)
        element(ROWS > 1 ? thread / GROUPS : 0, (ROWS > 1 ? thread % GROUPS : thread) * LANES,
                nullptr);
}

/* The same, with each thread taking its elements of DOWN rows. `element` leaves its RESULTS in its
 * last argument, and `finish` stores them. Every load then comes before every store, so the
 * compiler can make those that are common to the rows only once. Rows past the live ones store
 * zeros. */
template <int ROWS, int COUNT, int LANES, int DOWN, int RESULTS, class Element, class Finish>
DEVICE void map_rows(unsigned thread, int live, Element element, Finish finish)
{
    constexpr unsigned GROUPS = COUNT / LANES;
    int top = thread / GROUPS * DOWN, i = thread % GROUPS * LANES;
    Lanes<LANES> results[DOWN][RESULTS];
#pragma unroll
    for (int k = 0; k < DOWN; k++)
        element(min(top + k, live - 1), i, results[k]);
#pragma unroll
    for (int k = 0; k < DOWN; k++) {
        if (top + k >= live)
#pragma unroll
            for (int r = 0; r < RESULTS; r++)
                results[k][r] = {};
        if (top + k < ROWS)
            finish(top + k, i, results[k]);
    }
}

/* The same for a resident block, in which each thread takes DEPTH groups, a block's width apart,
 * and so has that many loads in flight. */
template <int ROWS, int COUNT, int LANES, int DEPTH, int RESULTS, class Element, class Finish>
DEVICE void map_deeply(unsigned thread, Element element, Finish finish)
{
    constexpr unsigned GROUPS = COUNT / LANES, WIDTH = RESIDENT_THREADS;
    constexpr bool WHOLE = ROWS * GROUPS % (DEPTH * WIDTH) == 0;
    unsigned first = thread / WIDTH * (DEPTH * WIDTH) + thread % WIDTH;
    Lanes<LANES> results[DEPTH][RESULTS];
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        unsigned group = WHOLE ? first + k * WIDTH : min(first + k * WIDTH, ROWS * GROUPS - 1);
        element(ROWS > 1 ? group / GROUPS : 0, (ROWS > 1 ? group % GROUPS : group) * LANES,
                results[k]);
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
        unsigned group = first + k * WIDTH;
        if (WHOLE || group < ROWS * GROUPS)
            finish(ROWS > 1 ? group / GROUPS : 0, (ROWS > 1 ? group % GROUPS : group) * LANES,
                   results[k]);
    }
}
