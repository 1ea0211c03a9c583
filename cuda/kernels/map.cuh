/* Every template here and beside it describes one thread's share of a step. The caller numbers the
 * threads, so the same code serves a grid of blocks and a loop in a resident block. `element(row,
 * i, lanes)` is the step's generated code for the elements from i on. */
#pragma once

#include "kernels/lanes.cuh"

/* Consecutive threads take consecutive groups of LANES elements, so accesses coalesce. */
template <int ROWS, int COUNT, int LANES, class Element>
DEVICE void map(unsigned thread, Element element)
{
    constexpr unsigned GROUPS = COUNT / LANES;
    if (thread < ROWS * GROUPS)
        element(ROWS > 1 ? thread / GROUPS : 0, (ROWS > 1 ? thread % GROUPS : thread) * LANES,
                nullptr);
}
