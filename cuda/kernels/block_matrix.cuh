/* A matrix that one block multiplies again and again by a few vectors, as a recurrent layer does
 * with its weights. If it is IN_REGISTERS, each thread keeps its own terms there, in the order that
 * mma.sync takes. If not, each product reads them from device memory again.
 *
 * The matrix is row-major. It is cut into tiles of 16 lines, and the lines into strips of 64 bytes.
 * The warps are any DOWN * SPLITS consecutive ones, and each takes TILES by STRIPS. A lane takes a
 * quarter of a strip from each of two neighbouring lines, and the same quarter of a vector. That is
 * not the order of terms that mma.sync describes, but a sum needs only that both factors agree. */
#pragma once

#include "kernels/tile.cuh"

/* T is bf16 or float. Floats go to TENSOR_CORES as tf32. There are ROWS vectors. */
template <class T, bool TENSOR_CORES, int ROWS, int DOWN, int SPLITS_, int TILES, int STRIPS,
          bool IN_REGISTERS>
struct BlockMatrix {
    using Term = T;
    static constexpr int SPLITS = SPLITS_, THREADS = DOWN * SPLITS * WARP_THREADS;
    static constexpr int STRIP = STRIP_BYTES / sizeof(T);
    static constexpr int HEIGHT = DOWN * TILES * MATRIX_TILE_LINES, TERMS = SPLITS * STRIPS * STRIP;
    /* From one vector to the next in shared memory. An odd number of strips puts two vectors that
     * are read together in different banks. */
    static constexpr int PITCH = (SPLITS * STRIPS | 1) * STRIP;

    /* Tensor cores take the vectors eight at a time. Scalar code has a pair of sums for each. */
    static constexpr int COLUMNS = TENSOR_CORES ? ceil_div(ROWS, 8) : ROWS;
    static constexpr int TILE_SUMS = COLUMNS * (TENSOR_CORES ? 4 : 2);

    /* How many tiles are summed side by side, so that each load of a vector serves them all. */
    static constexpr int abreast(int tiles = TILES)
    {
        return tiles == 1 || (TILES % tiles == 0 && tiles * TILE_SUMS <= 32) ? tiles
                                                                             : abreast(tiles - 1);
    }

    static constexpr int ABREAST = abreast();

    /* Each mma.sync waits for the last one on the same sums. So where there are few sums, each is
     * kept as several chains, which are added at the end. */
    static constexpr int chains()
    {
        if (!TENSOR_CORES || ABREAST * COLUMNS > 3)
            return 1;
        return IN_REGISTERS && STRIPS > 2 && ABREAST * COLUMNS == 1 ? 4 : 2;
    }

    static constexpr int CHAINS = chains();
    using Sums = float[ABREAST][COLUMNS][CHAINS][4];

    /* A lane's two quarters of one strip of one tile, which make two steps of mma.sync. */
    struct Quarters {
        Fragment step[2];
    };

    const T *own;
    Quarters loaded[IN_REGISTERS ? TILES : 1][IN_REGISTERS ? STRIPS : 1];

    static DEVICE unsigned first_line()
    {
        return threadIdx.x / 32 % DOWN * TILES * MATRIX_TILE_LINES + threadIdx.x % 32 / 4 * 2;
    }

    static DEVICE unsigned split()
    {
        return threadIdx.x / 32 / DOWN % SPLITS;
    }

    static DEVICE unsigned first_term()
    {
        return split() * STRIPS * STRIP + threadIdx.x % 4 * (STRIP / 4);
    }

    DEVICE explicit BlockMatrix(const T *matrix) : own(matrix + first_line() * TERMS + first_term())
    {
        if constexpr (IN_REGISTERS)
#pragma unroll
            for (int i = 0; i < TILES * STRIPS; i++)
                loaded[i / STRIPS][i % STRIPS] = read(i / STRIPS, i % STRIPS);
    }

    DEVICE Quarters read(int tile, int strip) const
    {
        using Words = Packed<uint32_t, 4>;
        const T *at = own + tile * MATRIX_TILE_LINES * TERMS + strip * STRIP;
        Words a = *(const Words *)at, b = *(const Words *)(at + TERMS);
        Quarters quarters;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            quarters.step[i] = {
                {a.item[2 * i], b.item[2 * i], a.item[2 * i + 1], b.item[2 * i + 1]}};
            if constexpr (TENSOR_CORES)
                quarters.step[i] = rounded<T>(quarters.step[i]);
        }
        return quarters;
    }

    /* Stores N neighbouring terms of a vector. */
    template <int N> static DEVICE void put(T *to, Lanes<N> terms)
    {
        if constexpr (TENSOR_CORES && sizeof(T) == 4)
#pragma unroll
            for (int i = 0; i < N; i++)
                terms[i] = __uint_as_float(rounded<T>({{__float_as_uint(terms[i])}}).word[0]);
        store(to, terms);
    }

    static DEVICE void add(float *sum, const Fragment &a, const uint32_t *b)
    {
        if constexpr (!TENSOR_CORES) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum[i % 2] += __uint_as_float(a.word[i]) * __uint_as_float(b[i / 2]);
        } else if constexpr (sizeof(T) == 4) {
            MMA_SYNC("m16n8k8", "tf32", sum, a.word, b);
        } else {
            MMA_SYNC("m16n8k16", "bf16", sum, a.word, b);
        }
    }

    DEVICE void add_strip(Sums &sums, const T *vectors, int first_tile, int strip) const
    {
        Quarters quarters[ABREAST];
#pragma unroll
        for (int i = 0; i < ABREAST; i++)
            quarters[i] =
                IN_REGISTERS ? loaded[first_tile + i][strip] : read(first_tile + i, strip);
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            int row = TENSOR_CORES ? min(8 * j + (int)threadIdx.x % 32 / 4, ROWS - 1) : j;
            auto b = *(const Packed<uint32_t, 4> *)(vectors + row * PITCH + first_term() +
                                                    strip * STRIP);
#pragma unroll
            for (int step = 0; step < 2; step++)
#pragma unroll
                for (int i = 0; i < ABREAST; i++)
                    add(sums[i][j][(2 * strip + step) % CHAINS], quarters[i].step[step],
                        b.item + 2 * step);
        }
    }

    template <class Take>
    static DEVICE void hand_over(float (*sums)[4], int column, unsigned line, Take take)
    {
        float *sum = sums[0];
        if constexpr (TENSOR_CORES) {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                if constexpr (CHAINS > 1)
                    sum[i] += sums[1][i];
                if constexpr (CHAINS > 2)
                    sum[i] += sums[2][i] + sums[3][i];
            }
#pragma unroll
            for (int i = 0; i < (ROWS > 1 ? 2 : 1); i++) {
                int row = 8 * column + threadIdx.x % 4 * 2 + i;
                if (row < ROWS)
                    take(row, line, Lanes<2>{{sum[i], sum[i + 2]}});
            }
        } else {
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum[i % 2] += __shfl_xor_sync(~0U, sum[i % 2], 1 << i / 2);
            if (threadIdx.x % 4 == column % 4)
                take(column, line, Lanes<2>{{sum[0], sum[1]}});
        }
    }

    /* Calls `take(row, line, sums)` once for each vector and each even line, with the sums of that
     * line and the next over this warp's split() of the terms. The vectors are in shared memory. */
    template <class Take> DEVICE void multiply(const T *vectors, Take take) const
    {
#pragma unroll(IN_REGISTERS ? TILES : 1)
        for (int tile = 0; tile < TILES; tile += ABREAST) {
            Sums sums = {};
#pragma unroll(IN_REGISTERS ? STRIPS : ceil_div(8, ABREAST))
            for (int strip = 0; strip < STRIPS; strip++)
                add_strip(sums, vectors, tile, strip);
#pragma unroll
            for (int i = 0; i < ABREAST; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    hand_over(sums[i][j], j, first_line() + (tile + i) * MATRIX_TILE_LINES, take);
        }
    }
};
