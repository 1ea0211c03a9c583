/* A dense layer over many rows, forwards or backwards, in a fused launch. A block computes one tile
 * of the result, and hands it to the step's kernel. */
#pragma once

#include "kernels/lines.cuh"

/* The result is x [ROWS, PITCH] times w, over the first TERMS of each row of x. w is [COLUMNS,
 * TERMS], or with W_ACROSS [TERMS, COLUMNS]. */
template <class T, bool W_ACROSS, int ROWS, int PITCH, int TERMS, int COLUMNS, int HEIGHT,
          int WIDTH, int STAGES>
struct DenseTiles {
    static constexpr int WARPS = GRID_THREADS / 32, DEPTH = SWIZZLE_LINE_BYTES / sizeof(T);
    static constexpr int SLICES = ceil_div(TERMS, DEPTH), TILES_ACROSS = ceil_div(COLUMNS, WIDTH);
    static constexpr bool BY_WARPGROUP = HAS_WARPGROUPS && sizeof(T) == 2 && HEIGHT == 16 * WARPS;
    static constexpr int WARPS_DOWN = BY_WARPGROUP ? WARPS : HEIGHT < 64 ? 2 : 4;
    static constexpr int DOWN = HEIGHT / 16 / WARPS_DOWN,
                         ACROSS = WIDTH / 16 / (WARPS / WARPS_DOWN);
    static constexpr int RESULT_PITCH = WIDTH + 8; /* which spreads a square over all the banks */

    using X = Lines<T, HEIGHT, DEPTH, WARPS>;
    using W = Lines<T, W_ACROSS ? DEPTH : WIDTH, W_ACROSS ? WIDTH : DEPTH, WARPS>;
    using Slices = Pipeline<STAGES, SLICES <= STAGES, BY_WARPGROUP>;

    int top, left;
    char *room = room_for_lines();
    unsigned warp_top = threadIdx.x / 32 % WARPS_DOWN * (16 * DOWN);
    unsigned warp_left = threadIdx.x / 32 / WARPS_DOWN * (16 * ACROSS);
    Tile<T, DOWN, ACROSS, false, W_ACROSS> tile;

    DEVICE DenseTiles(unsigned block)
        : top(block / TILES_ACROSS * HEIGHT), left(block % TILES_ACROSS * WIDTH)
    {
    }

    DEVICE X x_in(int stage) const
    {
        return {room + stage * (X::BYTES + W::BYTES)};
    }

    DEVICE W w_in(int stage) const
    {
        return {x_in(stage).start + X::BYTES};
    }

    static DEVICE int terms_from(int slice, int terms)
    {
        return terms % DEPTH ? terms - slice * DEPTH : DEPTH;
    }

    DEVICE void fetch_x(const T *x, int rows, int slice, int stage) const
    {
        x_in(stage).template fetch<PITCH>(x + top * PITCH + slice * DEPTH, rows - top,
                                          terms_from(slice, PITCH));
    }

    DEVICE void fetch_w(const T *w, int slice, int stage) const
    {
        int columns = COLUMNS % WIDTH ? COLUMNS - left : WIDTH, terms = terms_from(slice, TERMS);
        if constexpr (W_ACROSS)
            w_in(stage).template fetch<COLUMNS>(w + slice * DEPTH * COLUMNS + left, terms, columns);
        else
            w_in(stage).template fetch<TERMS>(w + left * TERMS + slice * DEPTH, columns, terms);
    }

    template <class Refill> DEVICE void add(int stage, Refill refill)
    {
        constexpr int STEPS = DEPTH / STEP_TERMS<T>;
        X x = x_in(stage);
        W w = w_in(stage);
        if constexpr (BY_WARPGROUP) {
            int first = 64 * warpgroup_number();
            pin_sums(tile.sum[0]);
            warpgroup_begin();
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                warpgroup_multiply<true, W_ACROSS>(tile.sum[0], x.operand(first, 2 * step),
                                                   W_ACROSS ? w.operand(16 * step, 0)
                                                            : w.operand(0, 2 * step));
            warpgroup_commit();
            refill();
            warpgroup_await<0>();
            pin_sums(tile.sum[0]);
        } else {
            refill();
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                tile.add(
                    [&](int i) {
                        return rounded<T>(x.template along<SIDE_A>(warp_top, 16 * i, step));
                    },
                    [&](int j) {
                        return rounded<T>(W_ACROSS
                                              ? w.template across<false>(warp_left / 16, step, j)
                                              : w.template along<SIDE_B>(warp_left, 16 * j, step));
                    });
        }
    }

    /* With EARLY, the first of the weights are on their way before `wait()` for the launch before.
     */
    template <bool EARLY, class Wait>
    DEVICE void multiply(const T *x, const T *w, int rows, Wait wait)
    {
        if constexpr (EARLY)
#pragma unroll
            for (int slice = 0; slice < Slices::AHEAD; slice++)
                fetch_w(w, slice, slice);
        wait();
        Slices::each(
            SLICES,
            [&](int slice, int stage) {
                fetch_x(x, rows, slice, stage);
                if (!EARLY || slice >= Slices::AHEAD)
                    fetch_w(w, slice, stage);
            },
            [&](int, int stage, auto refill) { add(stage, refill); });
    }

    /* The sums pass through shared memory, so that `element` gets whole lines. Each sample is STEPS
     * rows. `hold` makes the kernel's large loads, for a burst of rounds before any store. */
    template <int STEPS, int LANES, class Hold, class Element>
    DEVICE void finish(Hold hold, Element element)
    {
        constexpr int PIECES = WIDTH / LANES, APART = GRID_THREADS / PIECES,
                      ROUNDS = HEIGHT / APART;
        constexpr int BURST = widest(ROUNDS, sizeof(hold(0, 0)) <= 64 ? 4 : 2);
        constexpr int HELD_LANES = sizeof(T) == 4 && W_ACROSS ? 4 : 2;
        float *result = (float *)room;
        __syncthreads();
        tile.template each<HEIGHT, WIDTH, HELD_LANES>(
            warp_top, warp_left, [&](unsigned m, unsigned n, Lanes<HELD_LANES> sums) {
                store(result + m * RESULT_PITCH + n, sums);
            });
        __syncthreads();

        unsigned n = threadIdx.x % PIECES * LANES;
        if (COLUMNS % WIDTH && left + n >= COLUMNS)
            return;
        auto place = [&](unsigned row) { return row % STEPS * COLUMNS + left + n; };
#pragma unroll 1
        for (int round = 0; round < ROUNDS; round += BURST) {
            unsigned m = threadIdx.x / PIECES + round * APART;
            decltype(hold(0, 0)) held[BURST];
#pragma unroll
            for (int k = 0; k < BURST; k++) {
                unsigned row =
                    ROWS % HEIGHT ? min(top + m + k * APART, ROWS - 1) : top + m + k * APART;
                held[k] = hold(row / STEPS, place(row));
            }
#pragma unroll
            for (int k = 0; k < BURST; k++) {
                unsigned row = top + m + k * APART;
                Lanes<LANES> values = load<LANES>(result + (m + k * APART) * RESULT_PITCH + n);
                if (ROWS % HEIGHT == 0 || row < ROWS)
                    element(row / STEPS, place(row), &values, held[k]);
            }
        }
    }
};

template <class Tiles, int STEPS, int LANES, bool EARLY, class T, class Hold, class Wait,
          class Element>
DEVICE void grid_dense(unsigned thread, int live, const T *x, const T *w, Hold hold, Wait wait,
                       Element element)
{
    Tiles tiles(thread / GRID_THREADS);
    tiles.template multiply<EARLY>(x, w, live * STEPS, wait);
    tiles.template finish<STEPS, LANES>(hold, element);
}
