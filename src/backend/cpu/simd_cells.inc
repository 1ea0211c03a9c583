/* The part of simd_loops.inc that works out the cells of a recurrent layer, a vector at a time. */

typedef Vector CellNumber;
#define CELL_FUNCTION INLINE

/* exp(x) - 1, as 2^n * (exp(r) - 1) + 2^n - 1 for a small r. The library's vector functions are
 * calls, round which every register is saved, and a saturated gate sends them down a slow path. */
INLINE Vector exp_less_one(Vector x)
{
    const float most = 87;           /* whose exponential is still a normal float, either way */
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest whole number in the low bits */
    const float ln2_high = 0x1.63p-1F; /* so short that its product with n is exact */
    x = blend((Mask)(x > most), splat(most), blend((Mask)(x < -most), splat(-most), x));
    Vector shifted = x * (float)M_LOG2E + rounder;
    Vector n = shifted - rounder;
    Vector r = x - n * ln2_high - n * (float)(M_LN2 - ln2_high);
    Vector series = r * (1.0F / 5040) + 1.0F / 720;
    series = ((series * r + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6;
    series = (series * r + 0.5F) * (r * r) + r;
    Vector power = (Vector)(((Mask)shifted << 23) + (Mask)splat(1));
    return power * series + (power - 1);
}

INLINE Vector cell_sigmoid(Vector x)
{
    return 1 / (2 + exp_less_one(-x));
}

INLINE Vector cell_tanh(Vector x)
{
    Vector grown = exp_less_one(2 * x);
    return grown / (grown + 2);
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
        const CellSlopes slopes = cell_slopes(gates, tape);
        cell_backward(gates, &slopes, dy, &d_memory, &d);
        vector_put(s.d_memory + first, d_memory);
        put_parts(s.d_inputs, d.input, gates, s.units, first);
        put_parts(s.d_products, d.product, gates, s.units, first);
        for (int i = 0; s.d_biases && i < 2 * gates; i++)
            store_sums(s.d_biases + i * s.units + first,
                       i < gates ? d.input[i] : d.product[i - gates], (int)(s.units - first), true);
    }
}

TARGET static void cells_backward(const CellsBackward *step)
{
    if (step->gates == GRU_GATES)
        retreat_cells(*step, GRU_GATES);
    else
        retreat_cells(*step, LSTM_GATES);
}
