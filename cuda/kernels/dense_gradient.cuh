/* The gradient of a dense layer's weight, in a fused launch. A block sums one tile of it, over all
 * of the batch or some of its rows. */
#pragma once

#include "kernels/split_tiles.cuh"
#include "kernels/tile.cuh"

/* Up to DEPTH rows of WIDTH columns of a matrix, in shared memory, with zeros past its edges. */
template <class T, int WIDTH> struct Panel {
    static constexpr int DEPTH = GRADIENT_PANEL_BYTES / sizeof(T), PITCH = WIDTH + 16 / sizeof(T);
    T at[DEPTH][PITCH];

    /* Starts the copies. */
    template <int COLUMNS> DEVICE void fill(const T *matrix, int rows, unsigned left)
    {
        constexpr int LANES = widest(COLUMNS, 16 / sizeof(T)), LINE_THREADS = WIDTH / LANES;
        unsigned column = threadIdx.x % LINE_THREADS * LANES;
#pragma unroll
        for (int round = 0; round < DEPTH * LINE_THREADS / GRID_THREADS; round++) {
            int row = threadIdx.x / LINE_THREADS + round * (GRID_THREADS / LINE_THREADS);
            bool inside = row < rows && left + column < COLUMNS;
            start_copy<LANES * sizeof(T)>(
                &at[row][column], matrix + (inside ? row * COLUMNS + left + column : 0), inside);
        }
    }
};

template <class T> struct GradientPanels {
    Panel<T, GRADIENT_HEIGHT> dy;
    Panel<T, GRADIENT_WIDTH> x;
};
static_assert(sizeof(GradientPanels<bf16>) <= GRADIENT_SHARED_BYTES);

typedef float GradientTile[GRADIENT_HEIGHT][GRADIENT_WIDTH + RESULT_GAP];

/* Sums on tensor cores: a 16x16 square for each warp. */
template <class T> struct TileSums {
    Tile<T, 1, 1, true, true> tile;

    DEVICE void add(const GradientPanels<T> &panels, int rows)
    {
        using A = TermsAcross<T, SIDE_A, true>;
        using B = TermsAcross<T, SIDE_B, true>;
        unsigned m = threadIdx.x / 128 * 16 + A::column(),
                 n = threadIdx.x / 32 % 4 * 16 + B::column();
#pragma unroll
        for (int k = 0; k < panels.x.DEPTH; k += STEP_TERMS<T>) {
            auto dy = [&](int r) { return shared_address(&panels.dy.at[k + A::term(r)][m]); };
            auto x = [&](int r) { return shared_address(&panels.x.at[k + B::term(r)][n]); };
            if (k < rows)
                tile.add([&](int) { return A::load(dy); }, [&](int) { return B::load(x); });
        }
    }

    DEVICE void put(GradientTile &result)
    {
        constexpr int LANES = sizeof(T) == 4 ? 4 : 2;
        tile.template each<GRADIENT_HEIGHT, GRADIENT_WIDTH, LANES>(
            threadIdx.x / 128 * 16, threadIdx.x / 32 % 4 * 16,
            [&](unsigned m, unsigned n, Lanes<LANES> sums) { store(&result[m][n], sums); });
    }
};

/* Sums in fp32: 2 by 4 for each thread. */
template <class> struct ScalarSums {
    Lanes<4> sums[2] = {};

    DEVICE void add(const GradientPanels<float> &panels, int)
    {
#pragma unroll 8
        for (int k = 0; k < panels.x.DEPTH; k++) {
            Lanes<2> gradients = load<2>(&panels.dy.at[k][threadIdx.x / 16 * 2]);
            Lanes<4> inputs = load<4>(&panels.x.at[k][threadIdx.x % 16 * 4]);
#pragma unroll
            for (int i = 0; i < 8; i++)
                sums[i / 4][i % 4] += gradients[i / 4] * inputs[i % 4];
        }
    }

    DEVICE void put(GradientTile &result)
    {
        store(&result[threadIdx.x / 16 * 2][threadIdx.x % 16 * 4], sums[0]);
        store(&result[threadIdx.x / 16 * 2 + 1][threadIdx.x % 16 * 4], sums[1]);
    }
};

/* dw = dy^T x over `rows` rows. A tile has SPLITS consecutive blocks, which each take SPLIT_ROWS.
 * The sums pass through shared memory, so that `element` gets whole lines of the weights. That is
 * most often the optimizer, whose state is preloaded before the wait for the launch before. With
 * several splits, the caller gives `partials` and `counters`, as gather_tiles needs them. */
template <template <class> class Sums, int IN, int OUT, int LANES, int SPLITS, int SPLIT_ROWS,
          class T, class Preload, class Wait, class Element>
DEVICE void dense_gradient(unsigned thread, int rows, const T *x, const T *dy, Preload preload,
                           Wait wait, Element element, float *partials = nullptr,
                           unsigned *counters = nullptr)
{
    constexpr unsigned COLUMNS = ceil_div(IN, GRADIENT_WIDTH),
                       LINE_THREADS = GRADIENT_WIDTH / LANES;
    constexpr unsigned APART = GRID_THREADS / LINE_THREADS,
                       ROUNDS = ceil_div(OUT < GRADIENT_HEIGHT ? OUT : GRADIENT_HEIGHT, APART);
    unsigned tile = thread / GRID_THREADS / SPLITS, split = thread / GRID_THREADS % SPLITS;
    unsigned top = tile / COLUMNS * GRADIENT_HEIGHT, m = threadIdx.x / LINE_THREADS;
    unsigned left = tile % COLUMNS * GRADIENT_WIDTH, n = threadIdx.x % LINE_THREADS * LANES;
    decltype(preload(0)) preloaded[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        preloaded[round] =
            preload(min(top + m + round * APART, OUT - 1) * IN + min(left + n, IN - LANES));
    wait();

    GradientPanels<T> &panels = *(GradientPanels<T> *)shared_memory;
    Sums<T> sums;
    int stop = SPLITS == 1 ? rows : min(rows, (int)(split + 1) * SPLIT_ROWS);
#pragma unroll 1
    for (int first = split * SPLIT_ROWS; first < stop; first += panels.x.DEPTH) {
        panels.dy.template fill<OUT>(dy + first * OUT, stop - first, top);
        panels.x.template fill<IN>(x + first * IN, stop - first, left);
        await_all_copies();
        __syncthreads();
        sums.add(panels, stop - first);
        __syncthreads();
    }
    GradientTile &result = *(GradientTile *)shared_memory;
    sums.put(result);
    __syncthreads();
    if constexpr (SPLITS > 1) {
        if (!gather_tiles<SPLITS, GRADIENT_HEIGHT, GRADIENT_WIDTH>(
                result[0], split, partials + tile * (SPLITS * GRADIENT_HEIGHT * GRADIENT_WIDTH),
                counters + tile))
            return;
    }
#pragma unroll
    for (int round = 0; round < ROUNDS; round++, m += APART) {
        Lanes<LANES> values = load<LANES>(&result[m][n]);
        if (top + m < OUT && left + n < IN)
            element(0, (top + m) * IN + left + n, &values, preloaded[round]);
    }
}
