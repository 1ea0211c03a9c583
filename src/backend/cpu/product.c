/* Chooses how each product runs. A matrix product with a large weight goes to gemm.c. One with a
 * small weight is a 1x1 convolution, which can take a few rows at a time without repacking it. */
#include "backend/cpu/conv.h"
#include "backend/cpu/gemm.h"
#include "backend/cpu/matrices.h"
#include "backend/cpu/recurrent.h"
#include "backend/cpu/sparse.h"

#include "base/numbers.h"

#include <string.h>

/* Each call to gemm() repacks its operands, which smaller pieces would not pay for. */
enum { PIECE_ROWS = 128, PIECE_COLUMNS = 192 };

/* The shares of non-zeros up to which skipping the zeros beats gemm(). */
static const double MOST_DENSITY = 0.6, MOST_DENSITY_TO_TRANSPOSE = 0.45;

/* x [positions, ins] and w [outs, ins] give y [positions, outs]. */
typedef struct {
    Gives gives;
    int64_t positions, ins, outs;
} Matmul;

static int64_t part_start(const Task *task, int part, int64_t count)
{
    return min64(count, round_up(count * part / task->parts, SIMD_BLOCK));
}

static Gemm matmul_part(const Task *task, const Frame *frame)
{
    const Matmul *m = task->detail;
    const float *left = frame_cell(frame, task->reads.items[0]);
    const float *right = frame_cell(frame, task->reads.items[1]);
    float *out = frame_cell(frame, task->writes.items[0]);
    int64_t rows = frame->rows * m->positions;
    int64_t all = m->gives == GIVES_X ? m->ins : m->outs;
    int64_t first = part_start(task, frame->part, all);
    int64_t count = part_start(task, frame->part + 1, all) - first;
    if (m->gives == GIVES_Y)
        return (Gemm){
            .rows = rows,
            .columns = count,
            .terms = m->ins,
            .a = {left, .stride = m->ins},
            .b = {right + first * m->ins, .stride = m->ins, .transposed = true},
            .c = out + first,
            .c_stride = m->outs,
        };
    if (m->gives == GIVES_X)
        return (Gemm){
            .rows = rows,
            .columns = count,
            .terms = m->outs,
            .a = {left, .stride = m->outs},
            .b = {right + first, .stride = m->ins},
            .c = out + first,
            .c_stride = m->ins,
        };
    return (Gemm){
        .rows = count,
        .columns = m->ins,
        .terms = rows,
        .a = {right + first, .stride = m->outs, .transposed = true},
        .b = {left, .stride = m->ins},
        .c = out + first * m->ins,
        .c_stride = m->ins,
    };
}

static void multiply_sparsely(const Frame *frame, const Gemm *p)
{
    for (int64_t first = 0; first < p->terms; first += SPARSE_TERMS) {
        SparseProduct block = {
            .rows = p->rows,
            .terms = min64(SPARSE_TERMS, p->terms - first),
            .segments = 1,
            .columns = p->columns,
            .a_row_stride = p->a.transposed ? 1 : p->a.stride,
            .a_term_stride = p->a.transposed ? p->a.stride : 1,
            .b_terms.stride = p->b.transposed ? p->columns : p->b.stride,
            .c = p->c,
            .c_rows.stride = p->c_stride,
            .accumulate = first > 0,
        };
        block.a = p->a.at + first * block.a_term_stride;
        block.b = p->b.transposed ? frame->workspace : p->b.at + first * p->b.stride;
        if (p->b.transposed)
            frame->simd->transpose(frame->workspace, p->columns, p->b.at + first, p->b.stride,
                                   p->columns, block.terms);
        sparse_multiply(frame->simd, &block);
    }
}

static void run_matmul(const Task *task, const Frame *frame)
{
    const Matmul *m = task->detail;
    Gemm p = matmul_part(task, frame);
    if (!p.rows || !p.columns)
        return;
    int a = task->reads.items[m->gives == GIVES_W];
    double density = sparse_density(frame_cell(frame, a), frame->rows * frame->cells[a].floats);
    if (density < (p.b.transposed ? MOST_DENSITY_TO_TRANSPOSE : MOST_DENSITY) &&
        p.columns >= SIMD_BLOCK && max64(m->ins, m->outs) < INT32_MAX / SPARSE_TERMS)
        multiply_sparsely(frame, &p);
    else
        gemm(frame->simd, &p, frame->workspace);
}

static void add_task(TaskList *list, Task task, const Convolution *cells)
{
    task.batched = true;
    VEC_PUSH(list->arena, task.reads, cells->in[0]);
    tasks_add_simple(list, task, cells->in[1], cells->out);
}

static void add_large_matmul(TaskList *list, const Convolution *c)
{
    Matmul m = {c->gives, c->x.height, c->x.channels, c->y.channels};
    int64_t columns = m.gives == GIVES_X ? m.ins : m.outs;
    Task task = {
        .run = run_matmul,
        .detail = arena_copy(list->arena, &m, sizeof m),
        .solo_rows = m.gives == GIVES_W ? list->batch_size : (int)ceil_div(PIECE_ROWS, m.positions),
        .parts = (int)clamp64(columns / PIECE_COLUMNS / 2 * 2, 2, MAX_PIECES),
        .cycles = (double)m.positions * (double)m.ins * (double)m.outs / 16,
    };
    int64_t transposed = (columns / task.parts + 2 * SIMD_BLOCK) * SPARSE_TERMS;
    task.workspace_bytes = max64(GEMM_WORKSPACE_FLOATS, transposed) * (int64_t)sizeof(float);
    add_task(list, task, c);
}

/* Each part owns some of the table's rows, and looks through the whole batch for them. */
static void run_lookup_gradient(const Task *task, const Frame *frame)
{
    const Cell *cells = frame->cells;
    int64_t lookups = cells[task->reads.items[0]].floats;
    int64_t width = cells[task->reads.items[1]].floats / lookups;
    int64_t height = cells[task->writes.items[0]].floats / width;
    int64_t first = height * frame->part / task->parts;
    int64_t end = height * (frame->part + 1) / task->parts;
    const float *rows = frame_cell(frame, task->reads.items[0]);
    const float *dy = frame_cell(frame, task->reads.items[1]);
    float *table = frame_cell(frame, task->writes.items[0]);
    memset(table + first * width, 0, (size_t)((end - first) * width) * sizeof(float));
    for (int64_t i = 0; i < frame->rows * lookups; i++)
        if (rows[i] >= (double)first && rows[i] < (double)end)
            frame->simd->sum(table + (int64_t)rows[i] * width, dy + i * width, 1, width, width);
}

static void add_lookup_gradient(TaskList *list, const Convolution *c)
{
    int64_t floats = list->cells.items[c->out].floats;
    Task task = {
        .run = run_lookup_gradient,
        .solo_rows = list->batch_size,
        .parts = (int)clamp64(floats / SMALL_WEIGHT_FLOATS, 1, MAX_PIECES),
        .cycles = (double)list->cells.items[c->in[1]].floats + (double)floats / list->batch_size,
    };
    add_task(list, task, c);
}

/* With `flat`, a column of pixels. */
static Image image_of(Shape shape, bool flat)
{
    int64_t channels = shape_channels(shape);
    return flat ? (Image){shape_count(shape) / channels, 1, channels}
                : (Image){shape.dim[0], shape.dim[1], channels};
}

static bool is_pointwise(const Window *window)
{
    bool is = window->groups == 1;
    for (int axis = 0; axis < 2; axis++)
        is &= window->size[axis] == 1 && window->stride[axis] == 1 && window->padding[axis] == 0;
    return is;
}

void product_add_tasks(TaskList *list, const Product *product)
{
    if (product->op == OP_RECUR || product->op == OP_RECUR_GRAD) {
        recurrence_add_tasks(list, product);
        return;
    }
    bool matmul = product->op == OP_MATMUL;
    if (matmul && !matmul_shares_weights(product->shapes)) {
        matrices_add_task(list, product);
        return;
    }
    Convolution c = {.gives = product->gives};
    c.in[0] = tasks_cell(list, product->in[0]);
    c.in[1] = tasks_cell(list, product->in[1]);
    c.out = tasks_cell(list, product->out);
    if (product->op == OP_LOOKUP_GRAD) {
        add_lookup_gradient(list, &c);
        return;
    }
    /* A convolution whose window is one pixel is a matrix product too. */
    c.window = matmul ? window_square(1, 1) : product->window;
    matmul = is_pointwise(&c.window);
    c.x = image_of(product->shapes.x, matmul);
    c.y = image_of(product->shapes.y, matmul);
    if (matmul && c.x.channels * c.y.channels > SMALL_WEIGHT_FLOATS)
        add_large_matmul(list, &c);
    else if (!conv_add_sparse_tasks(list, &c) && !conv_add_winograd_tasks(list, &c))
        conv_add_tasks(list, &c);
}
