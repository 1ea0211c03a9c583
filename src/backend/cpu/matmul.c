/* Matrix products with a large weight, by OpenBLAS or by skipping the zeros. */
#include "backend/cpu/conv.h"
#include "backend/cpu/kernel.h"
#include "backend/cpu/sparse.h"

#include "base/numbers.h"
#include "compile/kernel.h"

/* Each call to OpenBLAS repacks its operands, which smaller pieces would not pay for. */
enum { BLAS_ROWS = 128, BLAS_COLUMNS = 192, BAND_ROWS = 64, BAND_FLOATS = 32 << 10 };

/* The shares of non-zeros up to which skipping the zeros beats OpenBLAS. */
static const double MOST_DENSITY = 0.6, MOST_DENSITY_TO_TRANSPOSE = 0.45;

/* x [positions, ins] and w [outs, ins] give y [positions, outs]. */
typedef struct {
    Op op;
    int64_t positions, ins, outs;
} Matmul;

static int64_t part_start(const Task *task, int part, int64_t count)
{
    return min64(count, round_up(count * part / task->parts, SIMD_BLOCK));
}

/* One part's product, out [rows, columns] = a [rows, terms] times b [terms, columns]. */
typedef struct {
    int64_t rows, columns, terms;
    Matrix a, b;
    float *out;
    int64_t out_stride;
} MatmulPart;

/* The part that makes `count` of the result's columns, or of a weight gradient's rows, from
 * `first`. */
static MatmulPart matmul_part(const Task *task, const Frame *frame, int64_t first, int64_t count)
{
    const Matmul *m = task->detail;
    const float *left = frame_cell(frame, task->reads.items[0]);
    const float *right = frame_cell(frame, task->reads.items[1]);
    float *out = frame_cell(frame, task->writes.items[0]);
    int64_t rows = frame->rows * m->positions;
    if (m->op == OP_MATMUL)
        return (MatmulPart){rows,
                            count,
                            m->ins,
                            {left, m->ins, false},
                            {right + first * m->ins, m->ins, true},
                            out + first,
                            m->outs};
    if (m->op == OP_MATMUL_GRAD_INPUT)
        return (MatmulPart){
            rows,        count, m->outs, {left, m->outs, false}, {right + first, m->ins, false},
            out + first, m->ins};
    return (MatmulPart){count,
                        m->ins,
                        rows,
                        {right + first, m->outs, true},
                        {left, m->ins, false},
                        out + first * m->ins,
                        m->ins};
}

static void multiply_sparsely(const Frame *frame, const MatmulPart *p)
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

            .c = p->out,
            .c_rows.stride = p->out_stride,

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

static void multiply_part(const Task *task, const Frame *frame, int64_t first, int64_t count)
{
    const Matmul *m = task->detail;
    MatmulPart p = matmul_part(task, frame, first, count);
    int a = task->reads.items[m->op == OP_MATMUL_GRAD_WEIGHT];
    double density = sparse_density(frame_cell(frame, a), frame->rows * frame->cells[a].floats);
    if (density < (p.b.transposed ? MOST_DENSITY_TO_TRANSPOSE : MOST_DENSITY) &&
        p.columns >= SIMD_BLOCK && max64(m->ins, m->outs) < INT32_MAX / SPARSE_TERMS)
        multiply_sparsely(frame, &p);
    else
        blas_multiply(frame->blas, p.rows, p.columns, p.terms, p.a, p.b, p.out, p.out_stride);
}

static void run_matmul(const Task *task, const Frame *frame)
{
    const Matmul *m = task->detail;
    int64_t all = m->op == OP_MATMUL_GRAD_INPUT ? m->ins : m->outs;
    int64_t first = part_start(task, frame->part, all);
    multiply_part(task, frame, first, part_start(task, frame->part + 1, all) - first);
}

/* A weight gradient and the one kernel that reads it, most often the optimizer, taken a band of
 * rows at a time. The gradient then never leaves the cache. */
typedef struct {
    Task gradient, kernel;
    int64_t band_rows;
    int64_t band_at; /* floats into the workspace */
} Update;

static void run_update(const Task *task, const Frame *frame)
{
    const Update *update = task->detail;
    const Matmul *m = update->gradient.detail;
    int64_t first = frame->part * update->band_rows;
    Frame band = *frame;
    /* The gradient is the only local cell, and its row `first` is at the band's start. */
    band.local = (float *)frame->workspace + update->band_at - first * m->ins;
    band.rows = (int)frame->batch.live;
    multiply_part(&update->gradient, &band, first, min64(update->band_rows, m->outs - first));
    band.rows = frame->rows;
    kernel_run(&update->kernel, &band);
}

static bool prepare_update(Task *task, Tables *tables, int rows)
{
    Task *kernel = &((Update *)task->detail)->kernel;
    return kernel->prepare(kernel, tables, rows);
}

static bool reads_only_in_place(const TaskList *list, const Task *task, int cell)
{
    if (task->run != kernel_run)
        return false;
    const TileProgram *program = task->detail;
    bool only = !kernel_reduces(program->kernel);
    for (const TileOp *op = program->ops; op < program->ops + program->kernel->instrs.count; op++)
        if (instr_reads_buffer(op->instr) && op->cell == cell)
            only &= instr_loads_in_place(list->plan, program->kernel, op->instr);
    return only;
}

static void make_update(TaskList *list, const Task *gradient, Task *kernel)
{
    const Matmul *m = gradient->detail;
    Update *update = ARENA_NEW(list->arena, Update);
    *update = (Update){*gradient, *kernel, round_up(ceil_div(BAND_FLOATS, m->ins), BAND_ROWS),
                       round_up(kernel->workspace_bytes, SIMD_BLOCK * sizeof(float)) /
                           (int64_t)sizeof(float)};
    int64_t band_floats = update->band_rows * m->ins;
    ((TileProgram *)kernel->detail)->part_elements = band_floats;
    Cell *band = &list->cells.items[gradient->writes.items[0]];
    band->local = true;
    band->offset = 0;

    kernel->prepare = prepare_update;
    kernel->run = run_update;
    kernel->detail = update;
    kernel->parts = (int)ceil_div(m->outs, update->band_rows);
    kernel->cycles += gradient->cycles * list->batch_size;
    kernel->workspace_bytes = (update->band_at + band_floats + SIMD_BLOCK) * (int64_t)sizeof(float);
    VEC_EACH (cell, gradient->reads)
        VEC_PUSH(list->arena, kernel->reads, *cell);
}

void matmul_fuse_updates(TaskList *list)
{
    enum { SEVERAL = -1 };
    int *reader = ARENA_ARRAY(list->arena, int, list->cells.count); /* one more than the task */
    for (int i = 0; i < list->tasks.count; i++)
        VEC_EACH (cell, list->tasks.items[i].reads)
            reader[*cell] = reader[*cell] && reader[*cell] != i + 1 ? SEVERAL : i + 1;
    int kept = 0;
    VEC_EACH (task, list->tasks) {
        bool gradient =
            task->run == run_matmul && ((const Matmul *)task->detail)->op == OP_MATMUL_GRAD_WEIGHT;
        int only = gradient ? reader[task->writes.items[0]] : 0;
        if (only > 0 &&
            reads_only_in_place(list, &list->tasks.items[only - 1], task->writes.items[0]))
            make_update(list, task, &list->tasks.items[only - 1]);
        else
            list->tasks.items[kept++] = *task;
    }
    list->tasks.count = kept;
}

void matmul_add_task(TaskList *list, Op op, const Convolution *c)
{
    Matmul m = {op, c->x.height, c->x.channels, c->y.channels};
    int64_t columns = op == OP_MATMUL_GRAD_INPUT ? m.ins : m.outs;
    Task task = {
        .run = run_matmul,
        .detail = arena_copy(list->arena, &m, sizeof m),
        .solo_rows =
            op == OP_MATMUL_GRAD_WEIGHT ? list->batch_size : (int)ceil_div(BLAS_ROWS, m.positions),
        .parts = (int)clamp64(columns / BLAS_COLUMNS / 2 * 2, 2, MAX_PIECES),
        .cycles = (double)m.positions * (double)m.ins * (double)m.outs / 16,
    };
    if (op == OP_MATMUL)
        task.workspace_bytes =
            (columns / task.parts + 2 * SIMD_BLOCK) * SPARSE_TERMS * (int64_t)sizeof(float);
    product_add_task(list, task, c);
    list->needs_blas = true;
}
