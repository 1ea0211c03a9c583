/* The tile of elements that a kernel is at, and the ops that bring values into it. */
#pragma once

#include "backend/cpu/kernel.h"

typedef struct {
    const TileProgram *program;
    const Frame *frame;
    float *registers;
    Operand *values;    /* for each op */
    Tile tile;          /* whose rows count from the chunk's first */
    int size;           /* of the tile */
    const float *given; /* the tile's values of the given load */
    int64_t lead;       /* the elements from a tile's start to the next one's; 0 not to prefetch */
    int32_t in_order[TILE_BLOCKS], repeated[TILE_BLOCKS]; /* as Operand.blocks */
} Machine;

static inline void fill(float *out, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = value;
}

static inline int64_t row_stride(const Cell *cell)
{
    return cell->kind == CELL_PER_ROW ? cell->floats : 0;
}

/* The cell's sample in the tile's first row. */
static inline float *tile_row(const Machine *m, int cell)
{
    return frame_cell(m->frame, cell) + m->tile.row * row_stride(&m->frame->cells[cell]);
}

/* Each puts the op's values for the tile in `out`. One that has a result may leave them where they
 * lie, and returns where they are. */
const float *tile_load(const Machine *m, const TileOp *op, float *out);
const float *tile_indices(const Machine *m, const TileOp *op, float *out);
void tile_gather(const Machine *m, const TileOp *op, float *out);
void tile_draw(const Machine *m, const TileOp *op, float *out);
