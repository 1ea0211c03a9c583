/* OP_RECUR_GRAD. See kernels/recurrent.cuh. */
#pragma once

#include "kernels/recurrent.cuh"

template <class Block, class Tape, class Dy, class DInputs, class DBiases, class DProducts>
struct BackwardPass {
    using Matrix = typename Block::Matrix;
    using Cell = typename Block::Cell;
    using Mail = typename Block::Mail;
    static constexpr int GATES = Block::GATES, WIDTH = Block::WIDTH, UNITS = Block::UNITS;
    static constexpr bool ALONE = Block::PARTS == 1;
    static_assert(ALONE || Matrix::SPLITS == 1);

    struct Shared {
        ProductSpace<Block, Block::PARTS * Matrix::SPLITS,
                     ALONE ? Matrix::HEIGHT + SUMS_GAP : WIDTH>
            product;
        StepQueue<Block, Tape, TAPE_PARTS> tape;
        StepQueue<Block, Dy, 1> dy;
    };

    struct Unit {
        GateTerms d_biases;
        float d_memory, d_last;
    };

    const Tape *tape;
    const Dy *dy;
    DInputs d_inputs;
    DBiases d_biases;
    DProducts d_products;
    uint32_t *boxes; /* one for each block of the group */
    Mail mail;

    static DEVICE Shared &shared()
    {
        return *(Shared *)shared_memory;
    }

    DEVICE void retreat(const Cell &cell, Unit &unit, int count, int step) const
    {
        float parts[TAPE_PARTS];
#pragma unroll
        for (int i = 0; i < TAPE_PARTS; i++)
            parts[i] = shared().tape.read(cell, count, i);
        float direct = !Block::LAST_ONLY    ? shared().dy.read(cell, count, 0)
                       : cell.ends_at(step) ? unit.d_last
                                            : 0;
        GateTerms d;
        cell_backward(GATES, parts, direct + shared().product.sum(cell.row, cell.unit),
                      &unit.d_memory, &d);
        bool real = step < cell.length;
        unit.d_memory = real ? unit.d_memory : 0;
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            d.input[gate] = real ? d.input[gate] : 0;
            d.product[gate] = real ? d.product[gate] : 0;
            shared().product.put(cell.row, gate * WIDTH + cell.unit, Lanes<1>{{d.product[gate]}});
            unit.d_biases.input[gate] += d.input[gate];
            unit.d_biases.product[gate] += d.product[gate];
        }
        if (cell.in_batch)
            keep_step(cell, step, d);
    }

    DEVICE void keep_step(const Cell &cell, int step, const GateTerms &d) const
    {
        keep<GATES, UNITS>(d_inputs, cell.at(step, GATES), d.input);
        keep<GATES, UNITS>(d_products, cell.at(step, GATES), d.product);
    }

    DEVICE void finish(const Cell &cell, const Unit &unit, int longest) const
    {
        for (int step = longest; step < Block::STEPS; step++)
            keep_step(cell, step, {});
        unsigned at = cell.sample * 2 * GATES * UNITS + cell.column;
        keep<GATES, UNITS>(d_biases, at, unit.d_biases.input);
        keep<GATES, UNITS>(d_biases, at + GATES * UNITS, unit.d_biases.product);
    }

    DEVICE void fetch(const Block &block, int count) const
    {
        shared().tape.fetch(block, tape, count, true);
        if constexpr (!Block::LAST_ONLY)
            shared().dy.fetch(block, dy, count, true);
        close_copies();
    }

    DEVICE uint32_t *box_of(unsigned part) const
    {
        return boxes + part * Mail::BOX_WORDS;
    }

    /* Sends each block this one's terms of its units' gradients. */
    DEVICE void post_product(const Matrix &matrix) const
    {
        matrix.multiply(shared().product.vectors, [&](int row, unsigned line, Lanes<2> pair) {
            if (Matrix::HEIGHT == UNITS || line < UNITS)
                mail.post(box_of(line / WIDTH),
                          (Block::part() * Block::ROWS + row) * WIDTH + line % WIDTH, pair);
        });
    }

    DEVICE void run(const Block &block, const Matrix &matrix)
    {
        Unit units[Block::CELLS] = {};
        block.each_cell([&](const Cell &cell, int i) {
            if (Block::LAST_ONLY && cell.in_batch)
                units[i].d_last = load<1>(dy + cell.sample * UNITS + cell.column)[0];
        });
        shared().product.clear();
        for (int count = 0; count < QUEUED_STEPS - 1; count++)
            fetch(block, count);
#pragma unroll 1
        for (int count = 0; count < block.longest; count++) {
            await_copies<QUEUED_STEPS - 2>();
            __syncthreads();
            int step = block.step_after(count, true);
            block.each_cell([&](const Cell &cell, int i) { retreat(cell, units[i], count, step); });
            if constexpr (ALONE) {
                fetch(block, count + QUEUED_STEPS - 1);
                __syncthreads();
                shared().product.multiply(matrix);
            } else {
                __syncthreads();
                post_product(matrix);
                fetch(block, count + QUEUED_STEPS - 1);
                mail.receive(box_of(Block::part()), [&](int word, Lanes<4> terms) {
                    store(shared().product.sums[0][0] + word, terms);
                });
            }
        }
        block.each_cell([&](const Cell &cell, int i) {
            if (cell.in_batch)
                finish(cell, units[i], block.longest);
        });
    }
};

/* A part's matrix is the transpose of the forward pass's. `mail` has a box for each block. */
template <class Block, int SHARED_BYTES, class Tape, class Dy, class DInputs, class DBiases,
          class DProducts>
DEVICE void recur_backward(Context c, const Tape *tape, const typename Block::Term *w, const Dy *dy,
                           const float *lengths, DInputs d_inputs, DBiases d_biases,
                           DProducts d_products, uint32_t *mail = nullptr)
{
    uint32_t *boxes = mail + Block::group() * Block::PARTS * Block::Mail::BOX_WORDS;
    BackwardPass<Block, Tape, Dy, DInputs, DBiases, DProducts> pass = {
        tape, dy, d_inputs, d_biases, d_products, boxes};
    run_rows<Block, SHARED_BYTES>(c, pass, w, lengths);
    if constexpr (Block::PARTS > 1)
        Block::Mail::empty(pass.box_of(Block::part()));
}
