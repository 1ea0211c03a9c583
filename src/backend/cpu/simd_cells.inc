/* The part of simd_loops.inc that works out the cells of a recurrent layer, a vector at a time. */

typedef Vector CellNumber;
#define CELL_FUNCTION INLINE

INLINE Vector cell_sigmoid(Vector x)
{
    float lanes[LANES];
    vector_put(lanes, x);
    EACH_LANE
    for (int i = 0; i < LANES; i++)
        lanes[i] = exp(-lanes[i]);
    return 1 / (1 + vector_at(lanes));
}

INLINE Vector cell_tanh(Vector x)
{
    float lanes[LANES];
    vector_put(lanes, x);
    EACH_LANE
    for (int i = 0; i < LANES; i++)
        lanes[i] = tanh(lanes[i]);
    return vector_at(lanes);
}

#include "ir/cell.h"

/* Stores one vector of each of `parts` lines of `units`, unless nothing wants them. */
INLINE void put_parts(float *to, const Vector *values, int parts, int64_t units, int64_t first)
{
    for (int i = 0; to && i < parts; i++)
        store_sums(to + i * units + first, values[i], (int)(units - first), false);
}

INLINE void advance_cells(CellsForward s, int gates)
{
    for (int64_t first = 0; first < s.units; first += LANES) {
        GateTerms terms;
        for (int gate = 0; gate < gates; gate++) {
            int64_t at = gate * s.units + first;
            terms.input[gate] = vector_at(s.inputs + at) + vector_at(s.biases + at);
            terms.product[gate] =
                vector_at(s.products + at) + vector_at(s.biases + gates * s.units + at);
        }
        Vector tape[TAPE_PARTS];
        Vector memory = vector_at(s.memory + first);
        vector_put(s.output + first, cell_forward(gates, &terms, &memory, tape));
        vector_put(s.memory + first, memory);
        put_parts(s.tape, tape, TAPE_PARTS, s.units, first);
    }
}

TARGET static void cells_forward(const CellsForward *step)
{
    if (step->gates == GRU_GATES)
        advance_cells(*step, GRU_GATES);
    else
        advance_cells(*step, LSTM_GATES);
}

INLINE void retreat_cells(CellsBackward s, int gates)
{
    for (int64_t first = 0; first < s.units; first += LANES) {
        Vector tape[TAPE_PARTS];
        for (int i = 0; i < TAPE_PARTS; i++)
            tape[i] = vector_at(s.tape + i * s.units + first);
        GateTerms d;
        Vector d_memory = vector_at(s.d_memory + first);
        Vector dy = vector_at(s.d_output + first) + (s.dy ? vector_at(s.dy + first) : splat(0));
        cell_backward(gates, tape, dy, &d_memory, &d);
        vector_put(s.d_memory + first, d_memory);
        put_parts(s.d_inputs, d.input, gates, s.units, first);
        put_parts(s.d_products, d.product, gates, s.units, first);
    }
}

TARGET static void cells_backward(const CellsBackward *step)
{
    if (step->gates == GRU_GATES)
        retreat_cells(*step, GRU_GATES);
    else
        retreat_cells(*step, LSTM_GATES);
}
