/* OP_RECUR_GRAD. See kernels/recurrent.cuh. */
#pragma once

#include "kernels/recurrent.cuh"

template <class Block, class Mail, class Tape, class Dy, class DInputs, class DBiases,
          class DProducts>
struct BackwardPass {
    using Matrix = typename Block::Matrix;
    using Cell = typename Block::Cell;
    static constexpr int GATES = Block::GATES, WIDTH = Block::WIDTH, UNITS = Block::UNITS;
    static constexpr bool BACKWARD = true, ALONE = Block::PARTS == 1;
    static_assert(ALONE || (Matrix::SPLITS == 1 && Block::HELPERS == 0));

    struct Shared {
        ProductSpace<Block, Block::PARTS * Matrix::SPLITS,
                     ALONE ? Matrix::HEIGHT + SUMS_GAP : WIDTH>
            product;
        StepQueue<Block, Tape, TAPE_PARTS> tape;
        StepQueue<Block, Dy, 1> dy;
    };

    struct Unit {
        CellSlopes slopes;
        GateTerms d, d_biases;
        float dy, d_memory, d_last;
    };

    const Tape *tape;
    const Dy *dy;
    DInputs d_inputs;
    DBiases d_biases;
    DProducts d_products;
    Mail mail;

    static DEVICE Shared &shared()
    {
        return *(Shared *)shared_memory;
    }

    DEVICE void start(const Cell &cell, Unit &unit) const
    {
        if (Block::LAST_ONLY && cell.in_batch)
            unit.d_last = load<1>(dy + cell.sample * UNITS + cell.column)[0];
    }

    DEVICE void fetch(const Block &block, int count) const
    {
        shared().tape.fetch(block, tape, count, BACKWARD);
        if constexpr (!Block::LAST_ONLY)
            shared().dy.fetch(block, dy, count, BACKWARD);
        close_copies();
    }

    /* A padded step has slopes of zero, whatever its tape holds. */
    DEVICE void prepare(const Cell &cell, Unit &unit, int count, int step) const
    {
        auto if_real = [&](float value) { return right_here(step < cell.length ? value : 0); };
        float parts[TAPE_PARTS];
#pragma unroll
        for (int i = 0; i < TAPE_PARTS; i++)
            parts[i] = shared().tape.read(cell, count, i);
        CellSlopes slopes = cell_slopes(GATES, parts);
        unit.slopes.memory = if_real(slopes.memory);
        unit.slopes.before = if_real(slopes.before);
#pragma unroll
        for (int gate = 0; gate < GATES; gate++)
            unit.slopes.gate[gate] = if_real(slopes.gate[gate]);
        unit.dy = if_real(!Block::LAST_ONLY    ? shared().dy.read(cell, count, 0)
                          : cell.ends_at(step) ? unit.d_last
                                               : 0);
    }

    DEVICE void advance(const Cell &cell, Unit &unit, int) const
    {
        cell_backward(GATES, &unit.slopes, unit.dy + shared().product.sum(cell.row, cell.unit),
                      &unit.d_memory, &unit.d);
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            shared().product.put(cell.row, gate * WIDTH + cell.unit,
                                 Lanes<1>{{unit.d.product[gate]}});
            unit.d_biases.input[gate] += unit.d.input[gate];
            unit.d_biases.product[gate] += unit.d.product[gate];
        }
    }

    /* Sends each block this one's terms of its units' gradients. */
    template <class Work>
    DEVICE void exchange(const Block &, const Unit *, const Matrix &matrix, Work meanwhile)
    {
        __syncthreads();
        matrix.multiply(shared().product.vectors, [&](int row, unsigned line, Lanes<2> pair) {
            if (Matrix::HEIGHT == UNITS || line < UNITS)
                mail.send(line / WIDTH, (Block::part() * Block::ROWS + row) * WIDTH + line % WIDTH,
                          pair);
        });
        meanwhile();
        mail.receive(
            [&](int word, Lanes<4> terms) { store(shared().product.sums[0][0] + word, terms); });
    }

    DEVICE void keep_step(const Cell &cell, const Unit &unit, int step) const
    {
        keep<GATES, UNITS>(d_inputs, cell.at(step, GATES), unit.d.input);
        keep<GATES, UNITS>(d_products, cell.at(step, GATES), unit.d.product);
    }

    DEVICE void finish(const Cell &cell, const Unit &unit) const
    {
        unsigned at = cell.sample * 2 * GATES * UNITS + cell.column;
        keep<GATES, UNITS>(d_biases, at, unit.d_biases.input);
        keep<GATES, UNITS>(d_biases, at + GATES * UNITS, unit.d_biases.product);
    }
};

/* The gradients of the inputs, the biases and the recurrent products, from the tape that the
 * forward pass left. A part's matrix is the transpose of the forward pass's. Its box has a term
 * from each part, for each of its own units in each row. The caller launches whole groups of
 * blocks. */
template <class Block, class Mail, int SHARED_BYTES, class Tape, class Dy, class DInputs,
          class DBiases, class DProducts>
DEVICE void recur_backward(Context c, const Tape *tape, const typename Block::Term *w, const Dy *dy,
                           const float *lengths, DInputs d_inputs, DBiases d_biases,
                           DProducts d_products, uint32_t *boxes = nullptr)
{
    using Pass = BackwardPass<Block, Mail, Tape, Dy, DInputs, DBiases, DProducts>;
    Pass pass = {tape, dy, d_inputs, d_biases, d_products, open_mail<Pass, SHARED_BYTES>(boxes)};
    run_rows<Block>(c, pass, w, lengths);
}
