/* OP_RECUR. See kernels/recurrent.cuh. */
#pragma once

#include "kernels/recurrent.cuh"

template <class Block, class In, class Y, class Tape, class Previous> struct ForwardPass {
    using Matrix = typename Block::Matrix;
    using Cell = typename Block::Cell;
    static constexpr int GATES = Block::GATES, WIDTH = Block::WIDTH, UNITS = Block::UNITS;

    struct Shared {
        ProductSpace<Block, Matrix::SPLITS, Matrix::HEIGHT + SUMS_GAP> product;
        StepQueue<Block, In, GATES> inputs;
    };

    struct Unit {
        GateTerms biases;
        float memory, output, last;
    };

    const In *inputs;
    const float *biases;
    Y y;
    Tape tape;
    Previous previous;
    uint32_t *box;
    typename Block::Mail mail;

    static DEVICE Shared &shared()
    {
        return *(Shared *)shared_memory;
    }

    /* Only a GRU's last gate needs its two biases apart. */
    DEVICE Unit start(const Cell &cell) const
    {
        Unit unit = {};
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            const float *bias = biases + gate * UNITS + cell.column;
            bool apart = GATES == GRU_GATES && gate == 2;
            unit.biases.input[gate] = apart ? bias[0] : bias[0] + bias[GATES * UNITS];
            unit.biases.product[gate] = apart ? bias[GATES * UNITS] : -0.0F;
        }
        return unit;
    }

    DEVICE void advance(const Cell &cell, Unit &unit, int count, int step) const
    {
        GateTerms terms = unit.biases;
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            terms.input[gate] += shared().inputs.read(cell, count, gate);
            terms.product[gate] += shared().product.sum(cell.row, gate * WIDTH + cell.unit);
        }
        bool real = step < cell.length;
        float before = unit.output, parts[TAPE_PARTS];
        float output = cell_forward(GATES, &terms, &unit.memory, parts);
        unit.output = real ? output : 0;
        unit.memory = real ? unit.memory : 0;
        if constexpr (Block::PARTS > 1)
            mail.post(box, cell.row * UNITS + cell.column, Lanes<1>{{unit.output}});
        else
            shared().product.put(cell.row, cell.unit, Lanes<1>{{unit.output}});

        unit.last = cell.ends_at(step) ? unit.output : unit.last;
        if (!cell.in_batch)
            return;
        keep_step(cell, step, real ? before : 0, unit.output);
        keep<TAPE_PARTS, UNITS>(tape, cell.at(step, TAPE_PARTS), parts);
    }

    DEVICE void keep_step(const Cell &cell, int step, float before, float after) const
    {
        keep(previous, cell.at(step), &before);
        if constexpr (!Block::LAST_ONLY)
            keep(y, cell.at(step), &after);
    }

    DEVICE void fetch(const Block &block, int count) const
    {
        shared().inputs.fetch(block, inputs, count, false);
        close_copies();
    }

    DEVICE void run(const Block &block, const Matrix &matrix)
    {
        Unit units[Block::CELLS];
        block.each_cell([&](const Cell &cell, int i) { units[i] = start(cell); });
        shared().product.clear();
        for (int count = 0; count < QUEUED_STEPS - 1; count++)
            fetch(block, count);
#pragma unroll 1
        for (int count = 0; count < block.longest; count++) {
            shared().product.multiply(matrix);
            await_copies<QUEUED_STEPS - 2>();
            __syncthreads();
            int step = block.step_after(count, false);
            block.each_cell([&](const Cell &cell, int i) { advance(cell, units[i], count, step); });
            fetch(block, count + QUEUED_STEPS - 1);
            if constexpr (Block::PARTS > 1)
                mail.receive(box, [&](unsigned word, Lanes<4> outputs) {
                    shared().product.put(word / UNITS, word % UNITS, outputs);
                });
            __syncthreads();
        }
        block.each_cell([&](const Cell &cell, int i) {
            for (int step = block.longest; cell.in_batch && step < Block::STEPS; step++)
                keep_step(cell, step, 0, 0);
            if (Block::LAST_ONLY && cell.in_batch)
                keep(y, cell.sample * UNITS + cell.column, &units[i].last);
        });
    }
};

/* A part's matrix has a line for each gate of each of its units, and a term for every unit. `mail`
 * has a box and four more words for each group. */
template <class Block, int SHARED_BYTES, class In, class Y, class Tape, class Previous>
DEVICE void recur(Context c, const In *inputs, const typename Block::Term *w, const float *biases,
                  const float *lengths, Y y, Tape tape, Previous previous, uint32_t *mail = nullptr)
{
    uint32_t *box = mail + Block::group() * (Block::Mail::BOX_WORDS + 4);
    ForwardPass<Block, In, Y, Tape, Previous> pass = {inputs, biases, y, tape, previous, box};
    run_rows<Block, SHARED_BYTES>(c, pass, w, lengths);
    if constexpr (Block::PARTS > 1)
        Block::Mail::template leave<Block::PARTS>(box);
}
