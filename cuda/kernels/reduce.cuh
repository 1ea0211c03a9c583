/* Sums and maxima, in an order that the shapes alone decide. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/scalar.cuh"

/* Each of ROWS rows, seen as [OUTER, EXTENT, INNER], reduces to [OUTER, INNER]; or, with ROWS of 1,
 * SUMMED_ROWS rows reduce together. There are RESULTS such reductions at once, and those whose bit
 * is set in LARGEST take the maximum.
 *
 * A team of ACROSS by DOWN threads takes ACROSS * LANES columns, and strides DOWN the terms. A team
 * is part of a warp, or else a whole block; SPLITS such blocks may share a column's terms. */
template <int ROWS_, int SUMMED_ROWS, int OUTER_, int EXTENT, int INNER_, int LANES_, int ACROSS_,
          int DOWN_, int SPLITS_ = 1, int RESULTS_ = 1, uint64_t LARGEST = 0>
struct Reduction {
    static constexpr unsigned ROWS = ROWS_, OUTER = OUTER_, INNER = INNER_, LANES = LANES_,
                              ACROSS = ACROSS_, DOWN = DOWN_, SPLITS = SPLITS_, RESULTS = RESULTS_;

    /* With one column the lanes run along the terms, and are folded together at the end. */
    static constexpr unsigned FOLD = INNER == 1 ? LANES : 1;
    static constexpr unsigned KEPT = LANES / FOLD;
    static constexpr unsigned STEPS = EXTENT / FOLD;
    static constexpr unsigned TERMS = SUMMED_ROWS * STEPS;
    static constexpr unsigned TEAM = ACROSS * DOWN;
    static constexpr unsigned WIDTH = ACROSS * KEPT; /* a team's columns */
    static constexpr unsigned TILES = ceil_div(INNER, WIDTH);

    static DEVICE float identity(int result)
    {
        return LARGEST >> result & 1 ? __uint_as_float(0xff800000U) : 0.0F;
    }

    static DEVICE float combine(int result, float a, float b)
    {
        return LARGEST >> result & 1 ? op_max(a, b) : a + b;
    }
};

/* One thread's terms, from `term` up to `stop`. */
template <class R, class Element>
DEVICE void reduce_terms(unsigned group, unsigned column, unsigned term, unsigned stop,
                         Element element, Lanes<R::LANES> *totals)
{
    auto add = [&](unsigned at) {
        /* A batch is summed from its end, which its writer has just left in the cache. That leaves
         * its start there for the next reader. */
        constexpr bool ONE_ROW = R::TERMS == R::STEPS;
        if (!ONE_ROW)
            at = stop - 1 - at;
        unsigned step = group % R::OUTER * R::STEPS + (ONE_ROW ? at : at % R::STEPS);
        Lanes<R::LANES> terms[R::RESULTS] = {};
        element(ONE_ROW ? group / R::OUTER : at / R::STEPS, step * R::INNER * R::FOLD + column,
                terms);
#pragma unroll
        for (int r = 0; r < R::RESULTS; r++)
#pragma unroll
            for (int i = 0; i < R::LANES; i++)
                totals[r][i] = R::combine(r, totals[r][i], terms[r][i]);
    };
    /* A burst has no test between its terms, so all its loads are in flight together. */
    constexpr unsigned STRIDE = R::SPLITS * R::DOWN, ROUNDS = R::TERMS / STRIDE;
    constexpr unsigned BURST = ROUNDS * R::LANES <= 64 && ROUNDS <= 16 ? ROUNDS : 4;
    if constexpr (BURST > 1) {
#pragma unroll 1
        for (; term + (BURST - 1) * STRIDE < stop; term += BURST * STRIDE)
#pragma unroll
            for (unsigned k = 0; k < BURST; k++)
                add(term + k * STRIDE);
    }
#pragma unroll 1
    for (; term < stop; term += STRIDE)
        add(term);
}

/* Leaves the first KEPT lanes of every thread with the totals of its warp's part of the team. */
template <class R> DEVICE void reduce_warp(Lanes<R::LANES> *totals)
{
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++) {
#pragma unroll
        for (int i = 1; i < R::FOLD; i++)
            totals[r][0] = R::combine(r, totals[r][0], totals[r][i]);
#pragma unroll
        for (int i = 0; i < R::KEPT; i++)
#pragma unroll
            for (int apart = R::ACROSS; apart < R::TEAM && apart < 32; apart *= 2)
                totals[r][i] =
                    R::combine(r, totals[r][i], __shfl_xor_sync(~0U, totals[r][i], apart));
    }
}

/* Gives each of the block's first WIDTH threads the totals of one column. */
template <class R> DEVICE void reduce_block(Lanes<R::LANES> *totals, Lanes<1> *column)
{
    constexpr int WARPS = R::TEAM / 32;
    float(*by_warp)[WARPS][R::WIDTH] = (float(*)[WARPS][R::WIDTH])shared_memory;
    reduce_warp<R>(totals);
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++)
#pragma unroll
        for (int i = 0; i < R::KEPT; i++)
            if (threadIdx.x % 32 < R::ACROSS)
                by_warp[r][threadIdx.x / 32][threadIdx.x % 32 * R::KEPT + i] = totals[r][i];
    __syncthreads();
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++) {
        column[r][0] = R::identity(r);
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            column[r][0] = R::combine(r, column[r][0], by_warp[r][warp][threadIdx.x % R::WIDTH]);
    }
}

template <class R> DEVICE void reduce_start(Lanes<R::LANES> *totals)
{
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++)
#pragma unroll
        for (int i = 0; i < R::LANES; i++)
            totals[r][i] = R::identity(r);
}

/* Publishes this block's totals. The block that does so last gathers them all, in the order of the
 * splits and not of their arrival, and gets true. It leaves the ticket zero for the next batch. */
template <class R>
DEVICE bool reduce_splits(unsigned split, float *partials, unsigned *ticket, Lanes<1> *column)
{
    if (threadIdx.x < R::WIDTH)
#pragma unroll
        for (int r = 0; r < R::RESULTS; r++)
            partials[(r * R::SPLITS + split) * R::WIDTH + threadIdx.x] = column[r][0];
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(ticket, R::SPLITS - 1) == R::SPLITS - 1))
        return false;
    __threadfence();

    Lanes<R::LANES> totals[R::RESULTS];
    reduce_start<R>(totals);
#pragma unroll 4
    for (unsigned from = threadIdx.x / R::ACROSS; from < R::SPLITS; from += R::DOWN)
#pragma unroll
        for (int r = 0; r < R::RESULTS; r++) {
            Lanes<R::KEPT> theirs = load<R::KEPT>(partials + (r * R::SPLITS + from) * R::WIDTH +
                                                  threadIdx.x % R::ACROSS * R::KEPT);
#pragma unroll
            for (int i = 0; i < R::KEPT; i++)
                totals[r][i] = R::combine(r, totals[r][i], theirs[i]);
        }
    reduce_block<R>(totals, column);
    return true;
}

/* `element(row, i, terms)` fills in the terms, and `finish(row, i, totals)` takes one output of
 * each result, or with a DOWN of 1 all of a thread's. Only the first `summed_rows` of SUMMED_ROWS
 * are visited. The threads must come in whole warps, and in whole blocks if a team is one. */
template <class R, class Element, class Finish>
DEVICE void reduce(unsigned thread, unsigned summed_rows, Element element, Finish finish,
                   float *partials = nullptr, unsigned *tickets = nullptr)
{
    unsigned y = thread / R::ACROSS % R::DOWN;
    unsigned split = thread / R::TEAM % R::SPLITS;
    unsigned tile = thread / R::TEAM / R::SPLITS;
    unsigned group = tile / R::TILES;
    unsigned left = tile % R::TILES * R::WIDTH;
    unsigned mine = left + thread % R::ACROSS * R::KEPT;
    bool real = group < R::ROWS * R::OUTER;

    Lanes<R::LANES> totals[R::RESULTS];
    reduce_start<R>(totals);
    if (real && mine < R::INNER)
        reduce_terms<R>(group, mine, split * R::DOWN + y, summed_rows * R::STEPS, element, totals);

    Lanes<1> column[R::RESULTS];
    auto deliver = [&](unsigned at, auto *values) {
        if (real && at < R::INNER)
            finish(group / R::OUTER, group % R::OUTER * R::INNER + at, values);
    };
    if constexpr (R::TEAM > 32) {
        reduce_block<R>(totals, column);
        if constexpr (R::SPLITS > 1)
            if (!reduce_splits<R>(split, partials + tile * R::RESULTS * R::SPLITS * R::WIDTH,
                                  tickets + tile, column))
                return;
        if (threadIdx.x < R::WIDTH)
            deliver(left + threadIdx.x, column);
    } else if constexpr (R::DOWN == 1 && R::FOLD == 1) {
        deliver(mine, totals);
    } else {
        /* Every thread of a column has all its lanes' totals, so they share out the finishing. */
        reduce_warp<R>(totals);
#pragma unroll
        for (int base = 0; base < R::KEPT; base += R::DOWN) {
#pragma unroll
            for (int r = 0; r < R::RESULTS; r++)
#pragma unroll
                for (int i = base; i < base + R::DOWN && i < R::KEPT; i++)
                    if (i == base || i == base + y)
                        column[r][0] = totals[r][i];
            if (base + y < R::KEPT)
                deliver(mine + base + y, column);
        }
    }
}
