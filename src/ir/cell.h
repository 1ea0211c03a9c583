/* One step of one unit of an LSTM or a GRU, and its gradient. Every back end compiles this text.
 *
 * The file that includes it first defines the type CellNumber, which is a float or a vector of
 * them, its cell_sigmoid and cell_tanh, and CELL_FUNCTION, which begins a function.
 *
 * A unit's `memory` is what it keeps besides what goes through the recurrent weights: an LSTM's
 * cell state, or a GRU's own output. The tape holds:
 *
 *   LSTM  the input, forget, cell and output gates, and the memory before the step
 *   GRU   the reset, update and new gates, the new gate's product, and the memory before the step
 */
#pragma once

#include "base/portable.h"
#include "ir/recurrence.h"

/* A number for each gate, on the side of the step's input and on that of the recurrent product. */
typedef struct {
    CellNumber input[LSTM_GATES], product[LSTM_GATES];
} GateTerms;

/* Returns the unit's output. The terms have their biases. */
CELL_FUNCTION CellNumber cell_forward(int gates, const GateTerms *x, CellNumber *memory,
                                      CellNumber *tape)
{
    CellNumber before = tape[4] = *memory;
    tape[0] = cell_sigmoid(x->input[0] + x->product[0]);
    tape[1] = cell_sigmoid(x->input[1] + x->product[1]);
    if (gates == GRU_GATES) {
        tape[2] = cell_tanh(x->input[2] + tape[0] * x->product[2]);
        tape[3] = x->product[2];
        *memory = tape[2] + tape[1] * (before - tape[2]);
        return *memory;
    }
    tape[2] = cell_tanh(x->input[2] + x->product[2]);
    tape[3] = cell_sigmoid(x->input[3] + x->product[3]);
    *memory = tape[1] * before + tape[0] * tape[2];
    return tape[3] * cell_tanh(*memory);
}

/* The derivatives that a step's gradients are multiplied by, where "a by b" is da/db. They follow
 * from the tape alone, so they can be worked out while the gradients are still on their way. */
typedef struct {
    CellNumber memory; /* an LSTM's output by its memory; or a GRU's reset gate */
    CellNumber
        gate[LSTM_GATES]; /* the memory, or an LSTM's output for the last, by each gate's sum */
    CellNumber before;    /* the memory by the one before the step */
} CellSlopes;

CELL_FUNCTION CellSlopes cell_slopes(int gates, const CellNumber *tape)
{
    CellSlopes s;
    s.before = tape[1];
    if (gates == GRU_GATES) {
        s.memory = tape[0];
        s.gate[3] = s.gate[2] = (1 - tape[1]) * (1 - tape[2] * tape[2]);
        s.gate[0] = s.gate[2] * tape[3] * tape[0] * (1 - tape[0]);
        s.gate[1] = (tape[4] - tape[2]) * tape[1] * (1 - tape[1]);
        return s;
    }
    CellNumber squashed = cell_tanh(tape[1] * tape[4] + tape[0] * tape[2]);
    s.memory = tape[3] * (1 - squashed * squashed);
    s.gate[0] = tape[2] * tape[0] * (1 - tape[0]);
    s.gate[1] = tape[4] * tape[1] * (1 - tape[1]);
    s.gate[2] = tape[0] * (1 - tape[2] * tape[2]);
    s.gate[3] = squashed * tape[3] * (1 - tape[3]);
    return s;
}

/* Fills `d` with the gradients by the terms, given that by the output. `d_memory` comes from the
 * step that ran after this one, and is left for the one before. */
CELL_FUNCTION void cell_backward(int gates, const CellSlopes *s, CellNumber dy,
                                 CellNumber *d_memory, GateTerms *d)
{
    CellNumber total = *d_memory + (gates == GRU_GATES ? dy : dy * s->memory);
    for (int i = 0; i < gates; i++)
        d->input[i] = d->product[i] = (i == 3 ? dy : total) * s->gate[i];
    if (gates == GRU_GATES)
        d->product[2] = d->input[2] * s->memory;
    *d_memory = total * s->before;
}
