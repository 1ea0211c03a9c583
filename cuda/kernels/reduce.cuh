/* Sums and maxima, in an order that the shapes alone decide. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/scalar.cuh"

/* Each of ROWS rows, seen as [OUTER, EXTENT, INNER], reduces to [OUTER, INNER]; or, with ROWS of 1,
 * SUMMED_ROWS rows reduce together. There are RESULTS such reductions at once, and those whose bit
 * is set in LARGEST take the maximum. STORES more results are kept for each element.
 *
 * A team of ACROSS by DOWN threads takes ACROSS * LANES columns, and strides DOWN the terms. A team
 * is part of a warp, or else a whole block. A column's terms may be split among SPLITS such
 * blocks. */
template <int ROWS_, int SUMMED_ROWS, int OUTER_, int EXTENT, int INNER_, int LANES_, int ACROSS_,
          int DOWN_, int SPLITS_ = 1, int RESULTS_ = 1, uint64_t LARGEST = 0, int STORES_ = 0,
          int BURST_ = 0>
struct Reduction {
    static constexpr unsigned ROWS = ROWS_, OUTER = OUTER_, INNER = INNER_, LANES = LANES_,
                              ACROSS = ACROSS_, DOWN = DOWN_, SPLITS = SPLITS_, RESULTS = RESULTS_,
                              STORES = STORES_;

    /* With one column the lanes run along the terms, and are folded together at the end. */
    static constexpr unsigned FOLD = INNER == 1 ? LANES : 1;
    static constexpr unsigned KEPT = LANES / FOLD;
    static constexpr unsigned STEPS = EXTENT / FOLD;
    static constexpr unsigned TERMS = SUMMED_ROWS * STEPS;
    static constexpr unsigned TEAM = ACROSS * DOWN;
    static constexpr unsigned WIDTH = ACROSS * KEPT; /* a team's columns */
    static constexpr unsigned TILES = ceil_div(INNER, WIDTH);

    /* A burst is the terms that a thread takes with no test or store between them, so that all
     * their loads are in flight together. */
    static constexpr unsigned STRIDE = SPLITS * DOWN, ROUNDS = TERMS / STRIDE;
    static constexpr unsigned BURST = BURST_                                 ? BURST_
                                      : ROUNDS * LANES <= 64 && ROUNDS <= 16 ? ROUNDS
                                                                             : 4;

    static DEVICE float identity(int result)
    {
        return LARGEST >> result & 1 ? __uint_as_float(0xff800000U) : 0.0F;
    }

    static DEVICE float combine(int result, float a, float b)
    {
        return LARGEST >> result & 1 ? op_max(a, b) : a + b;
    }
};

/* COUNT of one thread's terms, from `term` on. */
template <class R, unsigned COUNT, class Element, class Keep>
DEVICE void reduce_burst(unsigned group, unsigned column, unsigned term, unsigned stop,
                         Element element, Keep keep, Lanes<R::LANES> *totals)
{
    Lanes<R::LANES> values[COUNT][R::RESULTS + R::STORES] = {};
    unsigned rows[COUNT], places[COUNT];
#pragma unroll
    for (unsigned k = 0; k < COUNT; k++) {
        /* A batch is summed from its end, which its writer has just left in the cache. That leaves
         * its start there for the next reader. */
        constexpr bool ONE_ROW = R::TERMS == R::STEPS;
        unsigned at = ONE_ROW ? term + k * R::STRIDE : stop - 1 - term - k * R::STRIDE;
        unsigned step = group % R::OUTER * R::STEPS + (ONE_ROW ? at : at % R::STEPS);
        rows[k] = ONE_ROW ? group / R::OUTER : at / R::STEPS;
        places[k] = step * R::INNER * R::FOLD + column;
        element(rows[k], places[k], values[k]);
#pragma unroll
        for (int r = 0; r < R::RESULTS; r++)
#pragma unroll
            for (int i = 0; i < R::LANES; i++)
                totals[r][i] = R::combine(r, totals[r][i], values[k][r][i]);
    }
    if constexpr (R::STORES > 0)
#pragma unroll
        for (unsigned k = 0; k < COUNT; k++)
            keep(rows[k], places[k], values[k] + R::RESULTS);
}

/* One thread's terms, from `term` up to `stop`. */
template <class R, class Element, class Keep>
DEVICE void reduce_terms(unsigned group, unsigned column, unsigned term, unsigned stop,
                         Element element, Keep keep, Lanes<R::LANES> *totals)
{
    if constexpr (R::BURST > 1) {
#pragma unroll 1
        for (; term + (R::BURST - 1) * R::STRIDE < stop; term += R::BURST * R::STRIDE)
            reduce_burst<R, R::BURST>(group, column, term, stop, element, keep, totals);
    }
#pragma unroll 1
    for (; term < stop; term += R::STRIDE)
        reduce_burst<R, 1>(group, column, term, stop, element, keep, totals);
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

/* Sums a thread's COUNT values with those of the threads APART and more from it in the warp, and
 * puts the totals in `to`. At each step two threads each keep half of the columns, so few are
 * traded. */
template <class R, int COUNT, int APART>
DEVICE void trade_columns(int result, float *values, float *to)
{
    if constexpr (APART >= 32) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            to[i] = values[i];
    } else if constexpr (COUNT == 1) {
        values[0] = R::combine(result, values[0], __shfl_xor_sync(~0U, values[0], APART));
        trade_columns<R, 1, 2 * APART>(result, values, to);
    } else {
        bool upper = threadIdx.x & APART;
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) {
            float low = values[i], high = values[i + COUNT / 2];
            values[i] = R::combine(result, upper ? high : low,
                                   __shfl_xor_sync(~0U, upper ? low : high, APART));
        }
        trade_columns<R, COUNT / 2, 2 * APART>(result, values, to + (upper ? COUNT / 2 : 0));
    }
}

/* Gives each of the block's first WIDTH threads the totals of one column. */
template <class R>
DEVICE void reduce_block(Lanes<R::LANES> *totals, Lanes<1> *column, void *room = shared_memory)
{
    constexpr int WARPS = R::TEAM / 32;
    float(*by_warp)[WARPS][R::WIDTH] = (float(*)[WARPS][R::WIDTH])room;
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++) {
#pragma unroll
        for (int i = 1; i < R::FOLD; i++)
            totals[r][0] = R::combine(r, totals[r][0], totals[r][i]);
        trade_columns<R, R::KEPT, R::ACROSS>(
            r, totals[r].lane, &by_warp[r][threadIdx.x / 32][threadIdx.x % R::ACROSS * R::KEPT]);
    }
    __syncthreads();
    if (threadIdx.x >= R::WIDTH)
        return;
#pragma unroll
    for (int r = 0; r < R::RESULTS; r++) {
        column[r][0] = R::identity(r);
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            column[r][0] = R::combine(r, column[r][0], by_warp[r][warp][threadIdx.x]);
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

/* Publishes what this block has written. The last of `blocks` to do so gets true, and sees what the
 * others wrote. It leaves the counter zero for the next batch. */
DEVICE bool arrives_last(unsigned *counter, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1))
        return false;
    __threadfence();
    return true;
}

/* The block that finishes last gathers all the totals, in the order of the splits and not of their
 * arrival, and gets true. */
template <class R>
DEVICE bool reduce_splits(unsigned split, float *partials, unsigned *counter, Lanes<1> *column)
{
    if (threadIdx.x < R::WIDTH)
#pragma unroll
        for (int r = 0; r < R::RESULTS; r++)
            partials[(r * R::SPLITS + split) * R::WIDTH + threadIdx.x] = column[r][0];
    if (!arrives_last(counter, R::SPLITS))
        return false;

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

/* Runs the reduction R. `element(row, i, terms)` fills in the terms and then the STORES, which
 * `keep(row, i, values)` stores. `finish(row, i, totals)` gets one column's totals, or with a DOWN
 * of 1 those of all a thread's lanes. Only the first `summed_rows` of SUMMED_ROWS are visited.
 *
 * The caller gives whole warps of threads, and whole blocks if a team is one. `workspace` has room
 * for the totals of the splits, or for those of a resident block's warps. Splits also need a
 * counter of zero for each tile. */
template <class R, class Element, class Finish, class Keep = int>
DEVICE void reduce(unsigned thread, unsigned summed_rows, Element element, Finish finish,
                   Keep keep = 0, void *workspace = nullptr, unsigned *counters = nullptr)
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
        reduce_terms<R>(group, mine, split * R::DOWN + y, summed_rows * R::STEPS, element, keep,
                        totals);

    Lanes<1> column[R::RESULTS];
    auto deliver = [&](unsigned at, auto *values) {
        if (real && at < R::INNER)
            finish(group / R::OUTER, group % R::OUTER * R::INNER + at, values);
    };
    if constexpr (R::TEAM > 32) {
        if constexpr (R::TEAM == RESIDENT_THREADS) {
            if (tile > 0) /* The round before may still be reading. */
                __syncthreads();
            reduce_block<R>(totals, column, workspace);
        } else {
            reduce_block<R>(totals, column);
        }
        if constexpr (R::SPLITS > 1)
            if (!reduce_splits<R>(split,
                                  (float *)workspace + tile * R::RESULTS * R::SPLITS * R::WIDTH,
                                  counters + tile, column))
                return;
        if (threadIdx.x < R::WIDTH)
            deliver(left + threadIdx.x, column);
    } else if constexpr (R::DOWN == 1 && R::FOLD == 1) {
        deliver(mine, totals);
    } else {
        /* Every thread of a column has all its lanes' totals, so each finishes some of them. */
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
