/* A dense layer over few rows, or its input's gradient, in a fused launch. A block computes one
 * small tile of the result. Its warps take turns along the terms, a strip of 64 bytes each. No two
 * read the same operands, so those go straight from device memory to registers.
 *
 * A lane takes a quarter of a strip from each of a few lines. That is not the order of terms that
 * mma.sync describes, but a sum needs only that both factors agree. */
#pragma once

#include "kernels/tile.cuh"

/* One warp's sums for a tile of HEIGHT by WIDTH, of a result that has COLUMNS. x has lines of
 * TERMS. w has W_LINES: one for each column, or BACKWARD for each term. What lies past an edge is
 * zero. */
template <class T, bool BACKWARD, int TERMS, int COLUMNS_, int W_LINES, int HEIGHT_, int WIDTH_>
struct SkinnyTile {
    static constexpr int COLUMNS = COLUMNS_, HEIGHT = HEIGHT_, WIDTH = WIDTH_;
    static constexpr int WARPS = GRID_THREADS / WARP_THREADS, PITCH = WIDTH + RESULT_GAP;
    static constexpr int STRIP = STRIP_BYTES / sizeof(T), QUARTER = STRIP / 4;
    static constexpr int STRIPS = ceil_div(TERMS, (WARPS * STRIP));      /* of each warp */
    static constexpr int OWN_ROWS = HEIGHT / 8, OWN_COLUMNS = WIDTH / 8; /* that a lane reads */

    /* What a lane reads of one strip. BACKWARD, its columns are neighbours, and it reads them from
     * the line of each term. */
    using Quarter = Packed<uint32_t, 4>;
    using Neighbours = Packed<uint32_t, OWN_COLUMNS * sizeof(T) / 4>;
    struct Inputs {
        Quarter of_row[OWN_ROWS];
    };
    struct Weights {
        Quarter of_column[BACKWARD ? 1 : OWN_COLUMNS];
        Neighbours of_term[BACKWARD ? QUARTER : 1];
    };

    int top, left;
    int group = threadIdx.x % WARP_THREADS / 4;
    int first_term = threadIdx.x / WARP_THREADS * STRIP + threadIdx.x % 4 * QUARTER;
    Tile<T, HEIGHT / 16, WIDTH / 16, false, false> tile;

    DEVICE explicit SkinnyTile(unsigned block)
        : top(block / ceil_div(COLUMNS, WIDTH) * HEIGHT),
          left(block % ceil_div(COLUMNS, WIDTH) * WIDTH)
    {
    }

    template <class Words> static DEVICE Words read_if(bool real, const T *from)
    {
        return real ? *(const Words *)from : Words{};
    }

    DEVICE Inputs read_inputs(const T *x, int rows, int strip) const
    {
        int term = first_term + strip * WARPS * STRIP;
        Inputs inputs;
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++) {
            int row = top + group + 8 * i;
            inputs.of_row[i] = read_if<Quarter>(row < rows && term < TERMS, x + row * TERMS + term);
        }
        return inputs;
    }

    DEVICE Weights read_weights(const T *w, int strip) const
    {
        int term = first_term + strip * WARPS * STRIP;
        Weights weights;
        if constexpr (BACKWARD) {
            int column = left + group * OWN_COLUMNS;
#pragma unroll
            for (int k = 0; k < QUARTER; k++)
                weights.of_term[k] = read_if<Neighbours>(column < COLUMNS && term + k < W_LINES,
                                                         w + (term + k) * COLUMNS + column);
        } else {
#pragma unroll
            for (int j = 0; j < OWN_COLUMNS; j++) {
                int column = left + group + 8 * j;
                weights.of_column[j] =
                    read_if<Quarter>(column < W_LINES && term < TERMS, w + column * TERMS + term);
            }
        }
        return weights;
    }

    /* Word k of the quarter that the lane has of its column j. */
    static DEVICE uint32_t word_of(const Weights &weights, int j, int k)
    {
        if constexpr (!BACKWARD)
            return weights.of_column[j].item[k];
        else if constexpr (sizeof(T) == 4)
            return weights.of_term[k].item[j];
        else
            return __byte_perm(weights.of_term[2 * k].item[j / 2],
                               weights.of_term[2 * k + 1].item[j / 2], j % 2 ? 0x7632 : 0x5410);
    }

    DEVICE void add(const Inputs &inputs, const Weights &weights)
    {
#pragma unroll
        for (int k = 0; k < 4; k += 2) {
            auto rows = [&](int i) {
                const Quarter &upper = inputs.of_row[2 * i], &lower = inputs.of_row[2 * i + 1];
                return rounded<T>(
                    {{upper.item[k], lower.item[k], upper.item[k + 1], lower.item[k + 1]}});
            };
            auto columns = [&](int j) {
                return rounded<T>(
                    {{word_of(weights, 2 * j, k), word_of(weights, 2 * j, k + 1),
                      word_of(weights, 2 * j + 1, k), word_of(weights, 2 * j + 1, k + 1)}});
            };
            tile.add(rows, columns);
        }
    }

    /* Leaves the sums in this warp's own part of shared memory. */
    DEVICE void store_sums()
    {
        float *own = (float *)shared_memory + threadIdx.x / WARP_THREADS * (HEIGHT * PITCH);
        tile.template each<HEIGHT, WIDTH, 2>(0, 0, [&](unsigned m, unsigned n, Lanes<2> sums) {
            if constexpr (BACKWARD) {
                float *first = own + m * PITCH + n % 8 * OWN_COLUMNS + n / 8;
                first[0] = sums[0];
                first[OWN_COLUMNS] = sums[1];
            } else {
                store(own + m * PITCH + n, sums);
            }
        });
    }

    /* The sums that all the warps have stored for the elements from (m, n) on, added in order. */
    template <int LANES> static DEVICE Lanes<LANES> total(unsigned m, unsigned n)
    {
        Lanes<LANES> total = {};
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) {
            Lanes<LANES> sums =
                load<LANES>((float *)shared_memory + (warp * HEIGHT + m) * PITCH + n);
#pragma unroll
            for (int l = 0; l < LANES; l++)
                total[l] += sums[l];
        }
        return total;
    }
};

/* y = x w', or dx = dy w. The result has ROWS, of which each sample has SAMPLE_ROWS. The caller
 * runs a block for each tile, across and then down. With EARLY, the first weights are loaded before
 * the wait for the launch before, which must then not write them. */
template <class Sums, int ROWS, int SAMPLE_ROWS, int LANES, bool EARLY, class T, class Preload,
          class Wait, class Element>
DEVICE void skinny_dense(unsigned thread, int live, const T *x, const T *w, Preload preload,
                         Wait wait, Element element)
{
    /* As many strips are on their way at once as 72 registers hold. */
    constexpr int ROUNDS = ceil_div(Sums::STRIPS, 72 / (Sums::HEIGHT / 2 + Sums::WIDTH / 2));
    constexpr int AHEAD = ceil_div(Sums::STRIPS, ROUNDS);
    Sums sums(thread / GRID_THREADS);

    /* The elements of the tile that this thread finishes, if any. */
    constexpr unsigned LINE_THREADS = Sums::WIDTH / LANES;
    static_assert(Sums::HEIGHT * LINE_THREADS <= GRID_THREADS);
    unsigned m = threadIdx.x / LINE_THREADS % Sums::HEIGHT, n = threadIdx.x % LINE_THREADS * LANES;
    unsigned row = min(sums.top + m, ROWS - 1), column = min(sums.left + n, Sums::COLUMNS - LANES);
    unsigned place = row % SAMPLE_ROWS * Sums::COLUMNS + column;

    typename Sums::Inputs inputs[AHEAD];
    typename Sums::Weights weights[AHEAD];
    if constexpr (!EARLY)
        wait();
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        weights[i] = sums.read_weights(w, i);
    if constexpr (EARLY)
        wait();
    auto preloaded = preload(row / SAMPLE_ROWS, place);
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        inputs[i] = sums.read_inputs(x, live * SAMPLE_ROWS, i);
#pragma unroll 1
    for (int round = 1; round < ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            sums.add(inputs[i], weights[i]);
            weights[i] = sums.read_weights(w, round * AHEAD + i);
            inputs[i] = sums.read_inputs(x, live * SAMPLE_ROWS, round * AHEAD + i);
        }
    }
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        sums.add(inputs[i], weights[i]);
    sums.store_sums();
    __syncthreads();
    if (threadIdx.x < Sums::HEIGHT * LINE_THREADS && row == sums.top + m &&
        column == sums.left + n) {
        Lanes<LANES> values = Sums::template total<LANES>(m, n);
        element(row / SAMPLE_ROWS, place, &values, preloaded);
    }
}
