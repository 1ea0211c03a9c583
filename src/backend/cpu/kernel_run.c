/* Interpreting a TileProgram. */
#include "backend/cpu/kernel.h"

#include "backend/cpu/tile.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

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
        return tile_load(m, op, out);
    case INSTR_INDEX:
        return tile_indices(m, op, out);
    case INSTR_LOOKUP:
        tile_gather(m, op, out);
        break;
    case INSTR_RANDOM:
        tile_draw(m, op, out);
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
