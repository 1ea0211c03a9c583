/* A dense layer over many rows, or one of its gradients, in a fused launch. A block computes one
 * tile of the result, and hands it to the step's kernel. */
#pragma once

#include "kernels/lines.cuh"
#include "kernels/split_tiles.cuh"

/* One operand, whose lines lie PITCH elements apart and are padded with zeros. It has a line for
 * each row or column of the result, or with ACROSS for each term. A tile takes SIZE of those rows
 * or columns, and a slice of the terms at a time. */
template <class T_, bool ACROSS_, int PITCH_, int SIZE_> struct DenseOperand {
    using T = T_;
    static constexpr bool ACROSS = ACROSS_;
    static constexpr int PITCH = PITCH_, SIZE = SIZE_, DEPTH = SWIZZLE_LINE_BYTES / sizeof(T);
    using Slice = Lines<T, ACROSS ? DEPTH : SIZE, ACROSS ? SIZE : DEPTH, GRID_THREADS / 32>;

    const T *matrix;
    int lines;

    /* With MAY_PASS, the slice may lie wholly past the last term. */
    template <bool MAY_PASS> DEVICE void fetch(Slice to, int first, int slice) const
    {
        constexpr int LENGTH = ACROSS ? SIZE : DEPTH;
        int line = ACROSS ? slice * DEPTH : first, start = ACROSS ? first : slice * DEPTH;
        to.template fetch<PITCH>(matrix + line * PITCH + start, lines - line,
                                 PITCH % LENGTH || MAY_PASS ? PITCH - start : LENGTH);
    }

    /* Square i of those from row or column `first` of the tile. */
    template <Side SIDE, bool BOTH_ACROSS>
    static DEVICE Fragment square(Slice slice, unsigned first, int i, int step)
    {
        if constexpr (ACROSS)
            return rounded<T>(slice.template across<SIDE, BOTH_ACROSS>(first / 16, step, i));
        else
            return rounded<T>(slice.template along<SIDE>(first, 16 * i, step));
    }

    /* The same step for wgmma, from a `first` that is a multiple of 64. */
    static DEVICE uint64_t for_warpgroup(Slice slice, unsigned first, int step)
    {
        return ACROSS ? slice.operand(16 * step, first / 8) : slice.operand(first, 2 * step);
    }
};

/* One block's tile of A x B, which is [ROWS, COLUMNS]. The block sums SLICES of the terms, which
 * pass through a ring of STAGES. If A lies ACROSS, so must B. */
template <class A, class B, int ROWS, int COLUMNS_, int SLICES_, int STAGES> struct DenseTiles {
    static constexpr int COLUMNS = COLUMNS_, SLICES = SLICES_;
    using T = typename A::T;
    static constexpr int WARPS = GRID_THREADS / 32, HEIGHT = A::SIZE, WIDTH = B::SIZE;
    static constexpr int TILES_ACROSS = ceil_div(COLUMNS, WIDTH), STEPS = A::DEPTH / STEP_TERMS<T>;
    static constexpr bool BY_WARPGROUP = HAS_WARPGROUPS && sizeof(T) == 2 && HEIGHT == 16 * WARPS;
    static constexpr int WARPS_DOWN = BY_WARPGROUP ? WARPS : HEIGHT < 64 ? 2 : 4;
    static constexpr int DOWN = HEIGHT / 16 / WARPS_DOWN,
                         ACROSS = WIDTH / 16 / (WARPS / WARPS_DOWN);
    static constexpr int RESULT_PITCH = WIDTH + RESULT_GAP;
    static constexpr int TERMS = SLICES * A::DEPTH, A_PITCH = A::PITCH, B_PITCH = B::PITCH;
    using Slices = Pipeline<STAGES, SLICES <= STAGES, BY_WARPGROUP>;

    int top, left;
    char *room = room_for_lines();
    unsigned warp_top = threadIdx.x / 32 % WARPS_DOWN * (16 * DOWN);
    unsigned warp_left = threadIdx.x / 32 / WARPS_DOWN * (16 * ACROSS);
    Tile<T, DOWN, ACROSS, A::ACROSS, B::ACROSS> tile;

    DEVICE DenseTiles(unsigned block)
        : top(block / TILES_ACROSS * HEIGHT), left(block % TILES_ACROSS * WIDTH)
    {
    }

    DEVICE typename A::Slice a_in(int stage) const
    {
        return {room + stage * (A::Slice::BYTES + B::Slice::BYTES)};
    }

    DEVICE typename B::Slice b_in(int stage) const
    {
        return {a_in(stage).start + A::Slice::BYTES};
    }

    DEVICE void add_by_warps(int stage)
    {
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            tile.add(
                [&](int i) {
                    return A::template square<SIDE_A, true>(a_in(stage), warp_top, i, step);
                },
                [&](int j) {
                    return B::template square<SIDE_B, A::ACROSS>(b_in(stage), warp_left, j, step);
                });
    }

    template <class Refill> DEVICE void add(int stage, Refill refill)
    {
        if constexpr (BY_WARPGROUP) {
            int first = 64 * warpgroup_number();
            pin_sums(tile.sum[0]);
            warpgroup_begin();
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                warpgroup_multiply<true, B::ACROSS, A::ACROSS>(
                    tile.sum[0], A::for_warpgroup(a_in(stage), first, step),
                    B::for_warpgroup(b_in(stage), 0, step));
            warpgroup_commit();
            refill();
            warpgroup_await<0>();
            pin_sums(tile.sum[0]);
        } else {
            refill();
            add_by_warps(stage);
        }
    }

    /* With EARLY, the first slices of B are on their way before `wait()` for the launch before.
     * With SPLIT, its slices start at `first`. */
    template <bool EARLY, bool SPLIT = false, class Wait>
    DEVICE void multiply(A a, B b, Wait wait, int first = 0)
    {
        auto fetch = [&](int slice, int stage) {
            a.template fetch<SPLIT>(a_in(stage), top, first + slice);
            if (!EARLY || slice >= Slices::AHEAD)
                b.template fetch<SPLIT>(b_in(stage), left, first + slice);
        };
        if constexpr (EARLY)
#pragma unroll
            for (int slice = 0; slice < Slices::AHEAD; slice++)
                b.template fetch<SPLIT>(b_in(slice), left, first + slice);
        wait();
        Slices::start(SLICES, fetch);
        /* A small tile does so little with a slice that a barrier for each would be most of it. */
        if constexpr (SLICES <= STAGES && DOWN * ACROSS <= 2) {
            await_copies<0>();
            __syncthreads();
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                add_by_warps(slice);
        } else {
            Slices::each(SLICES, fetch, [&](int, int stage, auto refill) { add(stage, refill); });
        }
    }

    /* Puts the sums in shared memory, in the place of the slices. */
    DEVICE float *store_sums()
    {
        constexpr int LANES = sizeof(T) == 4 && B::ACROSS ? 4 : 2;
        float *result = (float *)room;
        __syncthreads();
        tile.template each<HEIGHT, WIDTH, LANES>(warp_top, warp_left,
                                                 [&](unsigned m, unsigned n, Lanes<LANES> sums) {
                                                     store(result + m * RESULT_PITCH + n, sums);
                                                 });
        __syncthreads();
        return result;
    }

    /* Hands the tile to `element`, in rounds of whole lines. Each sample has SAMPLE_ROWS of the
     * result's rows. `preload` runs a burst of rounds ahead. `gather(sums)` adds the sums of any
     * other blocks, and says whether this one has the total. With KEEPS, what `element` leaves in
     * place of the sums stays in shared memory. */
    template <int SAMPLE_ROWS, int LANES, bool KEEPS = false, class Preload, class Gather,
              class Element>
    DEVICE void finish(Preload preload, Gather gather, Element element)
    {
        constexpr int LINE_THREADS = WIDTH / LANES, APART = GRID_THREADS / LINE_THREADS,
                      ROUNDS = HEIGHT / APART;
        constexpr int BURST = widest(ROUNDS, sizeof(preload(0, 0)) <= 64 ? 4 : 2);
        unsigned n = threadIdx.x % LINE_THREADS * LANES, m = threadIdx.x / LINE_THREADS;
        unsigned column = COLUMNS % WIDTH ? min(left + n, COLUMNS - LANES) : left + n;
        auto place = [&](unsigned row) { return row % SAMPLE_ROWS * COLUMNS + column; };
        Packed<decltype(preload(0, 0)), BURST> next;
        auto preload_from = [&](unsigned first) {
#pragma unroll
            for (int k = 0; k < BURST; k++) {
                unsigned row = ROWS % HEIGHT ? min(first + k * APART, ROWS - 1) : first + k * APART;
                next.item[k] = preload(row / SAMPLE_ROWS, place(row));
            }
        };
        preload_from(top + m);
        float *result = store_sums();
        if (!gather(result) || column != left + n)
            return;
        /* Unrolled twice, each burst preloads into registers of its own, and none are copied. */
        constexpr int UNROLLED = sizeof next > BURST * sizeof(Lanes<LANES>) ? 2 : 1;
#pragma unroll UNROLLED
        for (int round = BURST; round <= ROUNDS; round += BURST) {
            auto preloaded = next;
            if (round < ROUNDS)
                preload_from(top + m + BURST * APART);
#pragma unroll
            for (int k = 0; k < BURST; k++, m += APART) {
                Lanes<LANES> values = load<LANES>(result + m * RESULT_PITCH + n);
                if (ROWS % HEIGHT == 0 || top + m < ROWS)
                    element((top + m) / SAMPLE_ROWS, place(top + m), &values, preloaded.item[k]);
                if constexpr (KEEPS)
                    store(result + m * RESULT_PITCH + n, values);
            }
        }
    }

    /* Follows a `finish` that KEEPS. `sums` has a line for each run of RUN rows of the result. Rows
     * past the last hold zeros, since their operands did. */
    template <int RUN> DEVICE void sum_runs(float *sums) const
    {
        __syncthreads();
#pragma unroll 1
        for (unsigned i = 4 * threadIdx.x; i < HEIGHT / RUN * WIDTH; i += 4 * GRID_THREADS) {
            unsigned m = i / WIDTH * RUN, n = i % WIDTH;
            Lanes<4> total = {};
#pragma unroll(RUN < 16 ? RUN : 16)
            for (unsigned k = 0; k < RUN; k++) {
                Lanes<4> terms = load<4>((const float *)room + (m + k) * RESULT_PITCH + n);
#pragma unroll
                for (int l = 0; l < 4; l++)
                    total[l] += terms[l];
            }
            if (top + m < ROWS && left + n < COLUMNS)
                store(sums + (top + m) / RUN * COLUMNS + left + n, total);
        }
    }
};

/* y = x w', or dx = dy w, where w has W_LINES. The caller runs SPLITS blocks for each tile, across
 * and then down. Each leaves a partial sum, and those follow each other in a sample's row. The
 * caller may ask for EARLY only if the launch before cannot write w. With a RUN, `sums` gets those
 * of each RUN rows of what `element` hands back. */
template <class Tiles, int SAMPLE_ROWS, int W_LINES, int LANES, int SPLITS, bool EARLY, int RUN,
          class T, class Preload, class Wait, class Element>
DEVICE void grid_dense(unsigned thread, int live, const T *x, const T *w, Preload preload,
                       Wait wait, Element element, float *sums = nullptr)
{
    unsigned split = thread / GRID_THREADS % SPLITS,
             skipped = split * (SAMPLE_ROWS * Tiles::COLUMNS);
    Tiles tiles(thread / GRID_THREADS / SPLITS);
    tiles.template multiply<EARLY, (SPLITS > 1)>({x, live * SAMPLE_ROWS}, {w, W_LINES}, wait,
                                                 split * Tiles::SLICES);
    tiles.template finish<SAMPLE_ROWS, LANES, (RUN > 0)>(
        [&](int row, int i) { return preload(row, skipped + i); }, [](float *) { return true; },
        [&](int row, int i, auto *values, auto preloaded) {
            element(row, skipped + i, values, preloaded);
        });
    if constexpr (RUN > 0)
        tiles.template sum_runs<RUN>(sums);
}

/* dw = dy' x. A tile has SPLITS consecutive blocks, which each sum a run of the rows. With several,
 * the caller gives `partials` and `counters`, as gather_tiles needs them. */
template <class Tiles, int SAMPLE_ROWS, int W_LINES, int LANES, int SPLITS, class T, class Preload,
          class Wait, class Element>
DEVICE void grid_dense_weights(unsigned thread, int live, const T *x, const T *dy, Preload preload,
                               Wait wait, Element element, float *partials = nullptr,
                               unsigned *counters = nullptr)
{
    constexpr int HEIGHT = Tiles::HEIGHT, WIDTH = Tiles::WIDTH;
    unsigned tile = thread / GRID_THREADS / SPLITS, split = thread / GRID_THREADS % SPLITS;
    int first = split * Tiles::TERMS, rows = live * SAMPLE_ROWS - first;
    Tiles tiles(tile);
    tiles.template multiply<false>({dy + first * Tiles::A_PITCH, rows},
                                   {x + first * Tiles::B_PITCH, rows}, wait);
    auto gather = [&](float *sums) {
        return SPLITS == 1 ||
               gather_tiles<SPLITS, HEIGHT, WIDTH>(
                   sums, split, partials + tile * (SPLITS * HEIGHT * WIDTH), counters + tile);
    };
    tiles.template finish<W_LINES, LANES>([&](int, int i) { return preload(i); }, gather, element);
}
