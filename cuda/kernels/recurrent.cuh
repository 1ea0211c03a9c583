/* The two ops of ir/recurrence.h, each as one launch over all the time steps.
 *
 * A group of PARTS blocks takes ROWS samples through the steps, and then any further ROWS that are
 * left. Each block has WIDTH of the units, and keeps the recurrent weights of their gates in a
 * BlockMatrix. A step is a product with that matrix, and then a thread works out each cell, which
 * is one unit of one sample. With several parts, the blocks trade numbers once in each step
 * (mailbox.cuh). Forwards, every block gets all the outputs. Backwards, each block gets the others'
 * terms of its own units' gradients, and adds them in a fixed order.
 *
 * Each step waits for the one before. So all that a step can put off, such as its stores, is done
 * while the next product is under way. A block may begin with HELPERS threads that have cells and
 * no part in the product, so that this work does not hold the product up.
 *
 * compile/gpu/recurrent_layout.c chooses the sizes. Rows past the live ones count as samples of no
 * steps, so their results are zero. */
#pragma once

#include "kernels/block_matrix.cuh"
#include "kernels/mailbox.cuh"
#include "kernels/scalar.cuh"

using CellNumber = float;
#define CELL_FUNCTION DEVICE

DEVICE float cell_sigmoid(float x)
{
    return quick_sigmoid(x);
}

/* Near zero the subtraction would lose most of the digits, so the series takes over. */
DEVICE float cell_tanh(float x)
{
    float far = 2 * quick_sigmoid(2 * x) - 1;
    return fabsf(x) < 0.06F ? x - x * x * x * (1.0F / 3) : far;
}

#include "ir/cell.h"

/* Stores COUNT values that are APART elements apart. A result that nothing reads is a nullptr. */
template <int COUNT = 1, int APART = 0, class T>
DEVICE void keep(T *result, unsigned at, const float *values)
{
    T *first = result + at;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        store(first + i * APART, Lanes<1>{{values[i]}});
}

template <int COUNT = 1, int APART = 0> DEVICE void keep(decltype(nullptr), unsigned, const float *)
{
}

template <int GATES_, int STEPS_, bool REVERSED, bool LAST_ONLY_, int BATCH_, int ROWS_, int PARTS_,
          int WIDTH_, int HELPERS_, class Matrix_>
struct RecurrentBlock {
    using Matrix = Matrix_;
    using Term = typename Matrix::Term;
    static constexpr bool LAST_ONLY = LAST_ONLY_;
    static constexpr int GATES = GATES_, STEPS = STEPS_, BATCH = BATCH_, ROWS = ROWS_;
    static constexpr int PARTS = PARTS_, WIDTH = WIDTH_, UNITS = PARTS * WIDTH;
    static constexpr int HELPERS = HELPERS_, THREADS = HELPERS + Matrix::THREADS;
    static constexpr int CELLS = ceil_div(ROWS * WIDTH, THREADS);

    /* One unit of one sample. Each thread has up to CELLS of them. */
    struct Cell {
        int row, unit; /* within the block */
        int length;
        unsigned sample, column; /* within the batch, and among all the units */
        bool exists, in_batch;

        /* The place of its first part in a result of [samples, STEPS, parts, UNITS]. */
        DEVICE unsigned at(int step, int parts = 1) const
        {
            return (sample * STEPS + step) * parts * UNITS + column;
        }

        DEVICE bool ends_at(int step) const
        {
            return step == (REVERSED ? 0 : length - 1);
        }
    };

    int first_row;
    int longest = 0; /* of the rows' lengths: no later step is run */
    Cell cells[CELLS];

    static DEVICE unsigned part()
    {
        return blockIdx.x % PARTS;
    }

    static DEVICE unsigned group()
    {
        return blockIdx.x / PARTS;
    }

    DEVICE RecurrentBlock(Context c, const float *lengths, int first) : first_row(first)
    {
        auto length_of = [&](int row) {
            return first + row < c.live ? max(0, min((int)lengths[first + row], STEPS)) : 0;
        };
        for (int row = 0; row < ROWS; row++)
            longest = max(longest, length_of(row));
#pragma unroll
        for (int i = 0; i < CELLS; i++) {
            Cell &cell = cells[i];
            unsigned number = threadIdx.x + i * THREADS;
            cell.exists = (i + 1) * THREADS <= ROWS * WIDTH || number < ROWS * WIDTH;
            cell.row = ROWS > 1 && cell.exists ? number / WIDTH : 0;
            cell.unit = number % WIDTH;
            cell.length = length_of(cell.row);
            cell.sample = first + cell.row;
            cell.column = part() * WIDTH + cell.unit;
            cell.in_batch = cell.exists && (BATCH % ROWS == 0 || cell.sample < BATCH);
        }
    }

    static DEVICE bool multiplies()
    {
        return threadIdx.x >= HELPERS;
    }

    /* The step that runs after `count` others, in the forward pass or in the backward one. */
    DEVICE int step_after(int count, bool backward) const
    {
        return REVERSED != backward ? longest - 1 - count : count;
    }

    template <class Visit> DEVICE void each_cell(Visit visit) const
    {
#pragma unroll
        for (int i = 0; i < CELLS; i++)
            if (cells[i].exists)
                visit(cells[i], i);
    }
};

/* The block's own units of the next few steps of an operand of [samples, STEPS, PARTS, UNITS]. A
 * step is shorter than a trip to device memory, so they are copied to shared memory well ahead. */
template <class Block, class T, int PARTS> struct StepQueue {
    static constexpr int COPIED = 16 / sizeof(T), COUNT = Block::ROWS * PARTS * Block::WIDTH;
    alignas(16) T slots[QUEUED_STEPS][COUNT];

    /* The last warps copy, since they are the first to have no cell. */
    DEVICE void fetch(const Block &block, const T *operand, int count, bool backward)
    {
        int step = block.step_after(count, backward);
#pragma unroll
        for (int i = 0; i < ceil_div(COUNT / COPIED, Block::THREADS); i++) {
            unsigned at = ((i + 1) * Block::THREADS - 1 - threadIdx.x) * COPIED;
            unsigned line = at / Block::WIDTH;
            unsigned sample = min(block.first_row + line / PARTS, Block::BATCH - 1);
            unsigned from = ((sample * Block::STEPS + step) * PARTS + line % PARTS) * Block::UNITS +
                            Block::part() * Block::WIDTH + at % Block::WIDTH;
            if (at < COUNT && count < block.longest)
                start_copy<16, true>(slots[(unsigned)count % QUEUED_STEPS] + at, operand + from);
        }
    }

    DEVICE float read(const typename Block::Cell &cell, int count, int part) const
    {
        return load<1>(slots[(unsigned)count % QUEUED_STEPS] +
                       (cell.row * PARTS + part) * Block::WIDTH + cell.unit)[0];
    }
};

/* The shared memory of the block's product: its vectors, and SOURCES partial sums of each
 * result. */
template <class Block, int SOURCES, int PITCH> struct ProductSpace {
    using Matrix = typename Block::Matrix;
    alignas(16) typename Block::Term vectors[Block::ROWS * Matrix::PITCH];
    float sums[SOURCES][Block::ROWS][PITCH];

    /* Between barriers, since other threads use the same words on both sides. */
    DEVICE void clear()
    {
        __syncthreads();
        for (int i = threadIdx.x; i < sizeof *this / 16; i += Block::THREADS)
            ((Packed<uint32_t, 4> *)this)[i] = {};
        __syncthreads();
    }

    template <int N> DEVICE void put(int row, int term, Lanes<N> terms)
    {
        Matrix::put(vectors + row * Matrix::PITCH + term, terms);
    }

    DEVICE void multiply(const Matrix &matrix)
    {
        if (!Block::multiplies())
            return;
        matrix.multiply(vectors, [&](int row, int line, Lanes<2> pair) {
            store(&sums[Matrix::split()][row][line], pair);
        });
    }

    DEVICE float sum(int row, int line) const
    {
        float totals[4] = {};
#pragma unroll
        for (int i = 0; i < SOURCES; i++)
            totals[i % 4] = i < 4 ? sums[i][row][line] : totals[i % 4] + sums[i][row][line];
        return SOURCES == 1 ? totals[0] : (totals[0] + totals[1]) + (totals[2] + totals[3]);
    }
};

/* Takes one set of rows through its steps. Each of a thread's cells has a Pass::Unit for its state.
 * In each step the pass `prepare`s that from the queued operands, `advance`s it by the product's
 * sums, and stores its results with `keep_step`. */
template <class Block, class Pass>
DEVICE void run_steps(const Block &block, const typename Block::Matrix &matrix, Pass &pass)
{
    using Cell = typename Block::Cell;
    typename Pass::Unit units[Block::CELLS] = {};
    pass.shared().product.clear();
    for (int count = 0; count < QUEUED_STEPS; count++)
        pass.fetch(block, count);
    await_copies<QUEUED_STEPS - 1>();
    __syncthreads();
    block.each_cell([&](const Cell &cell, int i) {
        pass.start(cell, units[i]);
        pass.prepare(cell, units[i], 0, block.step_after(0, Pass::BACKWARD));
    });
#pragma unroll 1
    for (int count = 0; count < block.longest; count++) {
        int step = block.step_after(count, Pass::BACKWARD);
        await_copies<QUEUED_STEPS - 2>();
        __syncthreads();
        block.each_cell([&](const Cell &cell, int i) { pass.advance(cell, units[i], step); });
        auto fetch = [&] { pass.fetch(block, count + QUEUED_STEPS); };
        auto settle = [&] {
            block.each_cell([&](const Cell &cell, int i) {
                if (cell.in_batch)
                    pass.keep_step(cell, units[i], step);
                pass.prepare(cell, units[i], count + 1,
                             block.step_after(count + 1, Pass::BACKWARD));
            });
        };
        if constexpr (Block::PARTS == 1) {
            fetch();
            __syncthreads();
            pass.shared().product.multiply(matrix);
            settle();
        } else {
            pass.exchange(block, units, matrix, [&] { fetch(), settle(); });
        }
    }
    block.each_cell([&](const Cell &cell, int i) {
        for (int step = block.longest; cell.in_batch && step < Block::STEPS; step++)
            pass.keep_step(cell, {}, step);
        if (cell.in_batch)
            pass.finish(cell, units[i]);
    });
}

/* w has a BlockMatrix for each part, in turn. */
template <class Block, class Pass>
DEVICE void run_rows(Context c, Pass &pass, const typename Block::Term *w, const float *lengths)
{
    using Matrix = typename Block::Matrix;
    const Matrix matrix(w + Block::part() * Matrix::HEIGHT * Matrix::TERMS);
#pragma unroll 1
    for (int first = Block::group() * Block::ROWS; first < Block::BATCH;
         first += gridDim.x / Block::PARTS * Block::ROWS)
        run_steps(Block(c, lengths, first), matrix, pass);
    pass.mail.close();
}

/* A cluster's box lies in shared memory after the pass's own. */
template <class Pass, int SHARED_BYTES> DEVICE auto open_mail(uint32_t *boxes)
{
    using Mail = decltype(Pass::mail);
    static_assert(sizeof(typename Pass::Shared) + Mail::SHARED_BYTES <= SHARED_BYTES);
    return Mail(boxes, shared_memory + sizeof(typename Pass::Shared));
}
