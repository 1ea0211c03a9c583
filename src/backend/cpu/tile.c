#include "backend/cpu/tile.h"

#include "base/numbers.h"

#include <string.h>

enum { SAMPLE_BYTES_AHEAD = 1024 };

/* Whether one row's indices count up without a break. */
static bool is_straight(const Machine *m, const IndexTable *index)
{
    return index->length == m->program->kernel->count && (index->step || index->length == 1);
}

static void list_indices(const IndexTable *index, Tile tile, int32_t *indices)
{
    const int32_t *offset = index->offsets + tile.first / index->length;
    for (int32_t i = 0, within = tile.first % index->length; i < tile.width; i++) {
        indices[i] = *offset + within * index->step;
        if (++within == index->length) {
            within = 0;
            offset++;
        }
    }
}

static const void *source_row(const Machine *m, int cell, int row)
{
    const Frame *frame = m->frame;
    const Cell *c = &frame->cells[cell];
    if (c->space != SPACE_FIELD)
        return tile_row(m, cell) + row * row_stride(c);
    const Column *column = &frame->set->columns[c->offset];
    uint32_t own = (uint32_t)(frame->row + m->tile.row + row);
    int64_t sample = frame->samples[c->partner ? cursor_partner(&frame->batch, own) : own];
    return column_row(column, sample);
}

static float element_at(Storage storage, const void *row, int64_t at)
{
    switch (storage) {
    case STORAGE_U8:
        return ((const uint8_t *)row)[at];
    case STORAGE_U16:
        return ((const uint16_t *)row)[at];
    case STORAGE_I32:
        return (float)((const int32_t *)row)[at];
    default:
        return ((const float *)row)[at];
    }
}

/* Copies `count` elements that are `step` apart. */
static void copy_run(Storage storage, const void *source, int64_t at, int32_t step, int32_t count,
                     float *out)
{
    if (step == 0) {
        fill(out, count, element_at(storage, source, at));
    } else if (step == 1 && storage == STORAGE_F32) {
        memcpy(out, (const float *)source + at, (size_t)count * sizeof(float));
    } else {
        for (int32_t i = 0; i < count; i++)
            out[i] = element_at(storage, source, at + (int64_t)i * step);
    }
}

/* How many of the operand's elements from `first` on are alike, up to `most` and within a block. */
static int32_t count_alike(const Operand *x, int first, int32_t most, float *value)
{
    const float *at = x->at + x->blocks[first / SIMD_BLOCK] + first % SIMD_BLOCK;
    *value = *at;
    most = (int32_t)min64(most, SIMD_BLOCK - first % SIMD_BLOCK);
    /* They are all alike just if each equals the next. */
    return memcmp(at, at + 1, (size_t)(most - 1) * sizeof *at) == 0 ? most : 1;
}

/* Any load or lookup, a run of its index at a time. An embedding's runs are its vectors. */
void tile_gather(const Machine *m, const TileOp *op, float *out)
{
    const IndexTable *index = &op->index;
    Storage storage = m->frame->cells[op->cell].storage;
    const Operand *by = op->instr->kind == INSTR_LOOKUP ? &m->values[op->instr->arg[0]] : NULL;
    for (int row = 0, n = 0; row < m->tile.rows; row++) {
        const void *source = source_row(m, op->cell, row);
        const int32_t *offset = index->offsets + m->tile.first / index->length;
        int32_t within = m->tile.first % index->length;
        for (int end = n + m->tile.width; n < end;) {
            int32_t count = (int32_t)min64(index->length - within, end - n);
            float entry = 0;
            count = by ? count_alike(by, n, count, &entry) : count;
            int64_t at = *offset + (int64_t)within * index->step;
            at += by ? op->instr->stride * (int64_t)entry : 0;
            copy_run(storage, source, at, index->step, count, out + n);
            n += count;
            within += count;
            if (within == index->length) {
                within = 0;
                offset++;
            }
        }
    }
}

/* Shuffled samples lie anywhere, so the processor cannot foresee them. */
__attribute__((always_inline)) static inline void prefetch_sample(const Machine *m, int cell,
                                                                  int row)
{
    const Frame *frame = m->frame;
    if ((uint32_t)(frame->row + m->tile.row + row) >= frame->batch.live)
        return;
    const char *sample = source_row(m, cell, row);
    int64_t bytes = frame->set->columns[frame->cells[cell].offset].row_bytes;
    for (int64_t i = 0; i < min64(bytes, SAMPLE_BYTES_AHEAD); i += SIMD_BLOCK * sizeof(float))
        __builtin_prefetch(sample + i, 0, 2);
}

/* A field's memory is the caller's, so it may not be read past its end. */
static void load_field(const Machine *m, const TileOp *op, float *out)
{
    Storage storage = m->frame->cells[op->cell].storage;
    if (!is_straight(m, &op->index) || (storage != STORAGE_U8 && storage != STORAGE_F32)) {
        tile_gather(m, op, out);
        return;
    }
    int64_t first = op->index.offsets[0] + m->tile.first;
    for (int row = 0; row < m->tile.rows; row++, out += m->tile.width) {
        const void *source = source_row(m, op->cell, row);
        if (m->tile.first == 0)
            prefetch_sample(m, op->cell, row + m->tile.rows);
        if (storage == STORAGE_U8)
            m->frame->simd->widen(out, (const uint8_t *)source + first, m->tile.width);
        else
            memcpy(out, (const float *)source + first, (size_t)m->tile.width * sizeof(float));
    }
}

const float *tile_load(const Machine *m, const TileOp *op, float *out)
{
    const Cell *cell = &m->frame->cells[op->cell];
    if (cell->space == SPACE_FIELD) {
        load_field(m, op, out);
        return out;
    }
    const float *source = tile_row(m, op->cell);
    bool unbroken = m->tile.rows == 1 || row_stride(cell) == m->tile.width;
    if (op->may_alias && unbroken && is_straight(m, &op->index))
        return source + op->index.offsets[0] + m->tile.first;
    m->frame->simd->load(out, source, row_stride(cell), &op->index, m->tile);
    return out;
}

const float *tile_indices(const Machine *m, const TileOp *op, float *out)
{
    if (m->tile.rows == 1)
        return op->table + m->tile.first;
    const int32_t start = 0;
    m->frame->simd->load(out, op->table, 0, &(IndexTable){m->tile.width, 1, &start}, m->tile);
    return out;
}

static void draw_row(const Machine *m, const TileOp *op, uint64_t draw, float *out)
{
    uint64_t seed = m->frame->cursor->seed;
    int32_t first = op->index.offsets[0] + m->tile.first;
    if (is_straight(m, &op->index) && first % 4 == 0) {
        m->frame->simd->random(out, seed, op->instr->stream, draw, (uint32_t)first / 4,
                               m->tile.width);
        return;
    }
    int32_t indices[TILE_FLOATS];
    list_indices(&op->index, m->tile, indices);
    RandomBlock block = {{0}};
    for (int32_t i = 0; i < m->tile.width; i++) {
        if (i == 0 || indices[i] / 4 != indices[i - 1] / 4)
            block = random_block(seed, op->instr->stream, draw, (uint32_t)indices[i] / 4);
        out[i] = random_unit(block.word[indices[i] % 4]);
    }
}

void tile_draw(const Machine *m, const TileOp *op, float *out)
{
    for (int row = 0; row < m->tile.rows; row++, out += m->tile.width) {
        int in_batch = op->instr->per_row
                           ? (int)m->frame->batch.first_row + m->frame->row + m->tile.row + row
                           : 0;
        draw_row(m, op, m->frame->batch.draw + (uint64_t)in_batch, out);
    }
}
