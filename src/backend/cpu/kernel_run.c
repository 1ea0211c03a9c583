/* Interpreting a TileProgram. */
#include "backend/cpu/kernel.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_BYTES_AHEAD = 1024 };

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

static void fill(float *out, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = value;
}

static int64_t row_stride(const Cell *cell)
{
    return cell->kind == CELL_PER_ROW ? cell->floats : 0;
}

/* The cell's sample in the tile's first row. */
static float *tile_row(const Machine *m, int cell)
{
    return frame_cell(m->frame, cell) + m->tile.row * row_stride(&m->frame->cells[cell]);
}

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
static void gather(const Machine *m, const TileOp *op, float *out)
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
        gather(m, op, out);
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

static const float *load(const Machine *m, const TileOp *op, float *out)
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

static const float *index_values(const Machine *m, const TileOp *op, float *out)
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

static void draw(const Machine *m, const TileOp *op, float *out)
{
    for (int row = 0; row < m->tile.rows; row++, out += m->tile.width) {
        int in_batch = op->instr->per_row
                           ? (int)m->frame->batch.first_row + m->frame->row + m->tile.row + row
                           : 0;
        draw_row(m, op, m->frame->batch.draw + (uint64_t)in_batch, out);
    }
}

static float control_value(const Frame *frame, Control control)
{
    switch (control) {
    case CONTROL_STEP:
        return (float)frame->batch.step;
    case CONTROL_LIVE:
        return (float)frame->batch.live;
    case CONTROL_LR_SCALE:
        return frame->cursor->lr_scale;
    case CONTROL_CLOSES_STEP:
        return (float)frame->batch.closes_step;
    case CONTROL_SHARE:
        return frame->batch.share;
    }
    BUG("unknown control %d", control);
}

/* Returns where the op's values are: in its register, unless they could stay or go elsewhere. */
static const float *evaluate(const Machine *m, const TileOp *op)
{
    const Instr *instr = op->instr;
    float *out = m->registers + op->place;
    switch (instr->kind) {
    case INSTR_NARROW:
        BUG("a plan for the CPU has no bf16");
    case INSTR_SCALAR:
        if (op->store >= 0 && m->size % SIMD_BLOCK == 0)
            out = tile_row(m, op->store) + m->tile.first;
        op->loop(out, m->values, op->args, m->size);
        break;
    case INSTR_LOAD:
        return load(m, op, out);
    case INSTR_INDEX:
        return index_values(m, op, out);
    case INSTR_LOOKUP:
        gather(m, op, out);
        break;
    case INSTR_RANDOM:
        draw(m, op, out);
        break;
    case INSTR_CONST:
        *out = instr->number;
        break;
    case INSTR_CONTROL:
        *out = control_value(m->frame, instr->control);
        break;
    }
    return out;
}

/* Folds `count` values, the first of them element `element`, into one row's totals. */
static void reduce_span(const Reduction *r, FoldLoop *fold, float *totals, const float *values,
                        int64_t element, int64_t count)
{
    int64_t column = element % r->inner;
    int64_t slice = element / r->inner % r->extent;
    totals += element / r->inner / r->extent * r->inner;
    while (count > 0) {
        int64_t width = min64(r->inner - column, count);
        int64_t slices = width < r->inner ? 1 : r->extent - slice;
        if (slices * width > count)
            slices = count / width;
        fold(totals + column, values, slices, width, r->inner);
        values += slices * width;
        count -= slices * width;
        column = 0;
        slice += slices;
        if (slice == r->extent) {
            slice = 0;
            totals += r->inner;
        }
    }
}

static void reduce(const Machine *m, ResultKind kind, int cell, const float *values)
{
    FoldLoop *fold = kind == RESULT_SUM ? m->frame->simd->sum : m->frame->simd->largest;
    Reduction reduction = m->program->kernel->reduction;
    /* The rows of a tile are just more slices, or more outer places. */
    if (reduction.over_batch)
        reduction.extent *= m->tile.rows;
    reduce_span(&reduction, fold, tile_row(m, cell), values, m->tile.first, m->size);
}

static void deliver(const Machine *m, const Result *result, int cell)
{
    const Frame *frame = m->frame;
    const float *values = m->values[result->instr].at;
    if (m->program->ops[result->instr].uniform) {
        fill(m->registers, m->size, *values);
        values = m->registers;
    }
    if (result->kind == RESULT_STORE) {
        float *out = tile_row(m, cell) + m->tile.first;
        if (out != values)
            memcpy(out, values, (size_t)m->size * sizeof(float));
    } else if (result->kind == RESULT_ASSIGN) {
        if (!frame->frozen &&
            !frame->simd->assign(tile_row(m, cell) + m->tile.first, values, m->size))
            *frame->diverged = true;
    } else if (result->kind == RESULT_METER) {
        if (frame->trains && frame->cells[cell].offset == 0 && !isfinite(*values))
            *frame->diverged = true;
        else if (frame->meters)
            frame->meters[frame->cells[cell].offset] += *values;
    } else {
        reduce(m, result->kind, cell, values);
    }
}

/* Left as a function, GCC finds that it has no effect, and drops the call. */
__attribute__((always_inline)) static inline void prefetch(const Machine *m, Prefetch ahead)
{
    int64_t next = m->tile.first + m->lead;
    int64_t end = min64(next + min64(ahead.end, m->tile.width), m->program->kernel->count);
    const float *values = frame_cell(m->frame, ahead.cell);
    for (int64_t i = next + ahead.first; i < end; i += SIMD_BLOCK)
        __builtin_prefetch(values + i, 0, 2);
}

static void run_tile(Machine *m, Tile tile)
{
    const TileProgram *program = m->program;
    m->tile = tile;
    m->size = tile.rows * tile.width;
    /* A part begins where a reduction's slice does, which may be inside a block. */
    bool on_blocks = tile.first % SIMD_BLOCK == 0;
    for (int i = 0; i < program->kernel->instrs.count; i++) {
        const TileOp *op = &program->ops[i];
        if (op->ahead.end && m->lead)
            prefetch(m, op->ahead);
        if (op == program->given)
            m->values[i] = (Operand){m->given, m->in_order};
        else if (op->blocks && on_blocks)
            m->values[i] = (Operand){tile_row(m, op->cell), op->blocks + tile.first / SIMD_BLOCK};
        else if (!op->uniform && !op->absorbed)
            m->values[i] = (Operand){evaluate(m, op), m->in_order};
    }
    for (int i = 0; i < program->kernel->results.count; i++)
        deliver(m, &program->kernel->results.items[i], program->targets[i]);
}

static void evaluate_uniforms(Machine *m)
{
    m->tile = (Tile){.rows = 1, .width = 1};
    m->size = 1;
    for (int i = 0; i < m->program->kernel->instrs.count; i++) {
        const TileOp *op = &m->program->ops[i];
        if (op->uniform) {
            fill(m->registers + op->place, SIMD_BLOCK, *evaluate(m, op));
            m->values[i] = (Operand){m->registers + op->place, m->repeated};
        }
    }
}

/* Clears the totals that elements `first` to `end - 1` of the chunk's rows fold into. */
static void begin_reductions(const Machine *m, int64_t first, int64_t end)
{
    const Kernel *kernel = m->program->kernel;
    const Reduction *r = &kernel->reduction;
    if (r->over_batch && !m->frame->opens_shard)
        return;
    for (int i = 0; i < kernel->results.count; i++) {
        ResultKind kind = kernel->results.items[i].kind;
        if (kind == RESULT_SUM || kind == RESULT_LARGEST)
            fill(frame_cell(m->frame, m->program->targets[i]) + first / r->extent,
                 (end - first) / r->extent * (r->over_batch ? 1 : m->frame->rows),
                 kind == RESULT_SUM ? 0 : -INFINITY);
    }
}

static void start_machine(Machine *m, const Task *task, const Frame *frame)
{
    *m = (Machine){.program = task->detail, .frame = frame, .registers = frame->workspace};
    m->values = (Operand *)(m->registers + m->program->register_floats);
    for (int i = 0; i < TILE_BLOCKS; i++)
        m->in_order[i] = i * SIMD_BLOCK;
    evaluate_uniforms(m);
}

void kernel_run(const Task *task, const Frame *frame)
{
    const TileProgram *program = task->detail;
    Machine m;
    start_machine(&m, task, frame);
    m.lead = program->tile_width;
    int64_t count = program->kernel->count;
    int64_t first = frame->part * program->part_elements;
    int64_t end = min64(first + program->part_elements, count);
    begin_reductions(&m, first, end);

    int rows = (int)max64(1, program->tile_width / count);
    for (int row = 0; row < frame->rows; row += rows)
        for (int64_t at = first; at < end; at += program->tile_width)
            run_tile(&m, (Tile){row, (int)min64(rows, frame->rows - row), (int32_t)at,
                                (int32_t)min64(program->tile_width, end - at)});
}

void kernel_run_given(const Task *task, const Frame *frame, const Given *given)
{
    if (given->values.length > TILE_FLOATS)
        BUG("a run of given values is longer than a tile");
    Machine m;
    start_machine(&m, task, frame);
    m.lead = given->is_prefetched ? 0 : given->stride;
    for (int64_t i = 0; i < given->values.count; i++) {
        m.given = given->values.at + i * given->values.stride;
        run_tile(&m, (Tile){0, 1, (int32_t)(given->first + i * given->stride),
                            (int32_t)given->values.length});
    }
}
