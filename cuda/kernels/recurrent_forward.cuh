/* OP_RECUR. See kernels/recurrent.cuh. */
#pragma once

#include "kernels/recurrent.cuh"

template <class Block, class Mail, class In, class Y, class Tape, class Previous>
struct ForwardPass {
    using Matrix = typename Block::Matrix;
    using Cell = typename Block::Cell;
    static constexpr bool BACKWARD = false;
    static constexpr int GATES = Block::GATES, WIDTH = Block::WIDTH, UNITS = Block::UNITS;

    struct Shared {
        ProductSpace<Block, Matrix::SPLITS, Matrix::HEIGHT + SUMS_GAP> product;
        StepQueue<Block, In, GATES> inputs;
    };

    struct Unit {
        GateTerms biases, terms;
        float memory, before, output, last;
        float tape[TAPE_PARTS];
    };

    const In *inputs;
    const float *biases;
    Y y;
    Tape tape;
    Previous previous;
    Mail mail;

    static DEVICE Shared &shared()
    {
        return *(Shared *)shared_memory;
    }

    /* Only a GRU's last gate needs its two biases apart. */
    DEVICE void start(const Cell &cell, Unit &unit) const
    {
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            const float *bias = biases + gate * UNITS + cell.column;
            bool apart = GATES == GRU_GATES && gate == 2;
            unit.biases.input[gate] = apart ? bias[0] : bias[0] + bias[GATES * UNITS];
            unit.biases.product[gate] = apart ? bias[GATES * UNITS] : -0.0F;
        }
    }

    DEVICE void fetch(const Block &block, int count) const
    {
        shared().inputs.fetch(block, inputs, count, BACKWARD);
        close_copies();
    }

    DEVICE void prepare(const Cell &cell, Unit &unit, int count, int) const
    {
#pragma unroll
        for (int gate = 0; gate < GATES; gate++)
            unit.terms.input[gate] =
                right_here(unit.biases.input[gate] + shared().inputs.read(cell, count, gate));
    }

    DEVICE void advance(const Cell &cell, Unit &unit, int step) const
    {
#pragma unroll
        for (int gate = 0; gate < GATES; gate++)
            unit.terms.product[gate] = unit.biases.product[gate] +
                                       shared().product.sum(cell.row, gate * WIDTH + cell.unit);
        bool real = step < cell.length;
        unit.before = real ? unit.output : 0;
        float output = cell_forward(GATES, &unit.terms, &unit.memory, unit.tape);
        unit.output = real ? output : 0;
        unit.memory = real ? unit.memory : 0;
        unit.last = cell.ends_at(step) ? unit.output : unit.last;
        if constexpr (Block::PARTS == 1)
            shared().product.put(cell.row, cell.unit, Lanes<1>{{unit.output}});
    }

    template <class Work>
    DEVICE void exchange(const Block &block, const Unit *units, const Matrix &matrix,
                         Work meanwhile)
    {
#pragma unroll
        for (int i = 0; i < Block::CELLS; i++) {
            const Cell &cell = block.cells[i];
            mail.publish(cell.exists, cell.row * UNITS + cell.column, units[i].output);
        }
        meanwhile();
        mail.receive([&](unsigned word, Lanes<4> outputs) {
            shared().product.put(word / UNITS, word % UNITS, outputs);
        });
        __syncthreads();
        shared().product.multiply(matrix);
    }

    DEVICE void keep_step(const Cell &cell, const Unit &unit, int step) const
    {
        keep(previous, cell.at(step), &unit.before);
        keep<TAPE_PARTS, UNITS>(tape, cell.at(step, TAPE_PARTS), unit.tape);
        if constexpr (!Block::LAST_ONLY)
            keep(y, cell.at(step), &unit.output);
    }

    DEVICE void finish(const Cell &cell, const Unit &unit) const
    {
        if constexpr (Block::LAST_ONLY)
            keep(y, cell.sample * UNITS + cell.column, &unit.last);
    }
};

/* The outputs y, and for the backward pass the tape and each step's previous output. A part's
 * matrix has a line for each gate of each of its units, and a term for every unit. A box has every
 * unit's output in each row. The caller launches whole groups of blocks. */
template <class Block, class Mail, int SHARED_BYTES, class In, class Y, class Tape, class Previous>
DEVICE void recur(Context c, const In *inputs, const typename Block::Term *w, const float *biases,
                  const float *lengths, Y y, Tape tape, Previous previous,
                  uint32_t *boxes = nullptr)
{
    using Pass = ForwardPass<Block, Mail, In, Y, Tape, Previous>;
    Pass pass = {inputs, biases, y, tape, previous, open_mail<Pass, SHARED_BYTES>(boxes)};
    run_rows<Block>(c, pass, w, lengths);
}
