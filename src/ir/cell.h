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

CELL_FUNCTION void lstm_backward(const CellNumber *tape, CellNumber dy, CellNumber *d_memory,
                                 GateTerms *d)
{
    CellNumber in = tape[0];
    CellNumber forget = tape[1];
    CellNumber cell = tape[2];
    CellNumber out = tape[3];
    CellNumber squashed = cell_tanh(forget * tape[4] + in * cell);
    CellNumber total = *d_memory + dy * (out * (1 - squashed * squashed));
    d->input[0] = d->product[0] = total * (cell * in * (1 - in));
    d->input[1] = d->product[1] = total * (tape[4] * forget * (1 - forget));
    d->input[2] = d->product[2] = total * (in * (1 - cell * cell));
    d->input[3] = d->product[3] = dy * (squashed * out * (1 - out));
    *d_memory = total * forget;
}

CELL_FUNCTION void gru_backward(const CellNumber *tape, CellNumber dy, CellNumber *d_memory,
                                GateTerms *d)
{
    CellNumber reset = tape[0];
    CellNumber update = tape[1];
    CellNumber fresh = tape[2];
    CellNumber total = *d_memory + dy;
    d->input[2] = total * ((1 - update) * (1 - fresh * fresh));
    d->product[2] = d->input[2] * reset;
    d->input[0] = d->product[0] = d->input[2] * (tape[3] * reset * (1 - reset));
    d->input[1] = d->product[1] = total * ((tape[4] - fresh) * update * (1 - update));
    *d_memory = total * update;
}

/* Fills `d` with the gradients by the terms, given that by the output. `d_memory` comes from the
 * step that ran after this one, and is left for the one before. */
CELL_FUNCTION void cell_backward(int gates, const CellNumber *tape, CellNumber dy,
                                 CellNumber *d_memory, GateTerms *d)
{
    if (gates == GRU_GATES)
        gru_backward(tape, dy, d_memory, d);
    else
        lstm_backward(tape, dy, d_memory, d);
}
