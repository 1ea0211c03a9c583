#include "backend/cpu/dense.h"

#include "backend/cpu/gemm.h"
#include "backend/cpu/kernel.h"
#include "backend/cpu/sparse.h"
#include "base/numbers.h"

/* Each call to gemm() repacks its operands, which smaller pieces would not pay for. */
enum { PIECE_ROWS = 128, PIECE_COLUMNS = 192 };
enum { DOT_ROWS = 8 * MULTIPLY_ROWS };

/* Of a weight that is updated as its gradient is computed. A strip is what is computed at a time.
 */
enum {
    UPDATE_PART_ROWS = 128,
    STRIP_COLUMNS = 512,
    STRIP_PITCH = STRIP_COLUMNS + SIMD_BLOCK,
    STRIP_ROWS = 2 * MULTIPLY_ROWS,
    SPARSE_STRIP_ROWS = 64,
    MOST_STREAMS = 4, /* a weight, two moments and an average */
};

/* The shares of non-zeros up to which skipping the zeros beats gemm(). */
static const double MOST_DENSITY = 0.6, MOST_DENSITY_TO_TRANSPOSE = 0.45;

/* x [positions, ins] and w [outs, ins] give y [positions, outs]. */
typedef struct {
    Gives gives;
    int64_t positions, ins, outs;
    int64_t *counting; /* for run_vector: 0, 1, 2 and so on */
    Task update;       /* the optimizer's kernel, once dense_join_updates has taken it in */
} Matmul;

/* Where one of so many nearly equal shares of `count` begins, which is on a block. */
static int64_t share_start(int64_t count, int64_t share, int64_t shares)
{
    return min64(count, ceil_div(count, SIMD_BLOCK) * share / shares * SIMD_BLOCK);
}

static int64_t part_start(const Task *task, int part, int64_t count)
{
    return share_start(count, part, task->parts);
}

/* The result is at `out`. */
static Gemm matmul_part(const Task *task, const Frame *frame, float *out)
{
    const Matmul *m = task->detail;
    const float *left = frame_cell(frame, task->reads.items[0]);
    const float *right = frame_cell(frame, task->reads.items[1]);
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

static bool is_sparse(const Task *task, const Frame *frame, const Gemm *p)
{
    const Matmul *m = task->detail;
    int a = task->reads.items[m->gives == GIVES_W];
    double density = sparse_density(frame_cell(frame, a), frame->rows * frame->cells[a].floats);
    return density < (p->b.transposed ? MOST_DENSITY_TO_TRANSPOSE : MOST_DENSITY) &&
           p->columns >= SIMD_BLOCK && max64(m->ins, m->outs) < INT32_MAX / SPARSE_TERMS;
}

static void run_matmul(const Task *task, const Frame *frame)
{
    Gemm p = matmul_part(task, frame, frame_cell(frame, task->writes.items[0]));
    if (!p.rows || !p.columns)
        return;
    if (is_sparse(task, frame, &p))
        multiply_sparsely(frame, &p);
    else
        gemm(frame->simd, &p, frame->workspace);
}

static bool prepare_vector(Task *task, Tables *tables, __attribute__((unused)) int rows)
{
    Matmul *m = task->detail;
    m->counting = arena_try_alloc(tables->arena, (size_t)max64(m->ins, DOT_ROWS), sizeof(int64_t));
    for (int64_t k = 0; m->counting && k < max64(m->ins, DOT_ROWS); k++)
        m->counting[k] = k;
    return m->counting;
}

/* A weight that meets one vector, as in generation, is read once where it lies. Packing it would
 * take longer than the product. */
static void run_vector(const Task *task, const Frame *frame)
{
    const Matmul *m = task->detail;
    Gemm p = matmul_part(task, frame, frame_cell(frame, task->writes.items[0]));
    int64_t rows[DOT_ROWS];
    for (int64_t i = 0; i < DOT_ROWS; i++)
        rows[i] = i * m->ins;
    for (int64_t first = 0; first < p.columns; first += DOT_ROWS)
        frame->simd->dot(&(Multiply){.a = p.b.at + first * m->ins,
                                     .a_rows = rows,
                                     .a_terms = m->counting,
                                     .b = p.a.at,
                                     .c = p.c + first,
                                     .c_rows = m->counting,
                                     .rows = min64(DOT_ROWS, p.columns - first),
                                     .terms = m->ins});
}

/* Computes a strip of the gradient, which begins at the weight's element `first`, and updates it.
 */
static void update_strip(const Matmul *m, const Frame *frame, Gemm strip, int64_t first,
                         bool sparse)
{
    const TileProgram *program = m->update.detail;
    Prefetcher state[MOST_STREAMS];
    int streams = sparse ? 0 : (int)min64(program->streams.count, MOST_STREAMS);
    int64_t pace = ceil_div((int64_t)streams * MULTIPLY_ROWS * frame->simd->panel / SIMD_BLOCK,
                            ceil_div(strip.terms, PREFETCH_TERMS)) *
                   5 / 4;
    for (int i = streams - 1; i >= 0; i--) {
        const float *at = frame_cell(frame, program->streams.items[i]) + first;
        state[i] = (Prefetcher){
            {at, m->ins, strip.rows, strip.columns}, .pace = (int)pace, .next = strip.ahead};
        strip.ahead = &state[i];
    }
    if (sparse)
        multiply_sparsely(frame, &strip);
    else
        gemm(frame->simd, &strip, frame->workspace);

    Frame inner = *frame;
    inner.workspace = strip.c + (int64_t)SPARSE_STRIP_ROWS * STRIP_PITCH;
    kernel_run_given(&m->update, &inner,
                     &(Given){{strip.c, STRIP_PITCH, strip.rows, strip.columns},
                              first,
                              m->ins,
                              .is_prefetched = !sparse});
}

static bool prepare_update(Task *task, Tables *tables, __attribute__((unused)) int rows)
{
    Task *update = &((Matmul *)task->detail)->update;
    return update->prepare(update, tables, 1);
}

static void run_update(const Task *task, const Frame *frame)
{
    const Matmul *m = task->detail;
    const Gemm whole = matmul_part(task, frame, frame->state); /* its c is not used */
    bool sparse = is_sparse(task, frame, &whole);
    int64_t height = sparse ? SPARSE_STRIP_ROWS : STRIP_ROWS;
    int64_t widest = min64(STRIP_COLUMNS, gemm_block_columns(frame->simd, whole.terms));
    int64_t blocks = ceil_div(m->ins, widest - widest % SIMD_BLOCK);
    int64_t first_row = part_start(task, frame->part, m->outs);
    for (int64_t block = 0; block < blocks; block++) {
        int64_t column = share_start(m->ins, block, blocks);
        Gemm strip = whole;
        strip.columns = share_start(m->ins, block + 1, blocks) - column;
        strip.b.at += column;
        strip.c = (float *)frame->workspace + GEMM_WORKSPACE_FLOATS;
        strip.c_stride = STRIP_PITCH;
        for (int64_t row = 0; row < whole.rows; row += height) {
            strip.rows = min64(height, whole.rows - row);
            strip.a.at = whole.a.at + row;
            strip.b_is_packed = row > 0;
            update_strip(m, frame, strip, (first_row + row) * m->ins + column, sparse);
        }
    }
}

void dense_add_task(TaskList *list, const Convolution *c)
{
    Matmul m = {c->gives, c->x.height, c->x.channels, .outs = c->y.channels};
    int64_t columns = m.gives == GIVES_X ? m.ins : m.outs;
    Task task = {
        .run = run_matmul,
        .batched = true,
        .detail = arena_copy(list->arena, &m, sizeof m),
        .solo_rows = m.gives == GIVES_W ? list->batch_size : (int)ceil_div(PIECE_ROWS, m.positions),
        .parts = (int)clamp64(columns / PIECE_COLUMNS / 2 * 2, 2, MAX_PIECES),
        .cycles = (double)m.positions * (double)m.ins * (double)m.outs / 16,
    };
    if (m.gives == GIVES_Y && m.positions * list->batch_size == 1 &&
        m.ins % list->simd->lanes == 0) {
        task.prepare = prepare_vector;
        task.run = run_vector;
    }
    int64_t transposed = (columns / task.parts + 2 * SIMD_BLOCK) * SPARSE_TERMS;
    task.workspace_bytes = max64(GEMM_WORKSPACE_FLOATS, transposed) * (int64_t)sizeof(float);
    VEC_PUSH(list->arena, task.reads, c->in[0]);
    tasks_add_simple(list, task, c->in[1], c->out);
}

static bool is_small_weight_gradient(const TaskList *list, const Task *task)
{
    const Matmul *m = task->detail;
    return task->run == run_matmul && m->gives == GIVES_W &&
           m->positions * list->batch_size <= GEMM_TRANSPOSED_TERMS;
}

/* The task that does the work of both. */
static Task joined(TaskList *list, Task gradient, const Task *update)
{
    Matmul *m = gradient.detail;
    int cell = gradient.writes.items[0];
    m->update = *update;
    list->cells.items[cell].floats = 0;

    Task task = gradient;
    task.run = run_update;
    task.prepare = prepare_update;
    task.writes = update->writes;
    VEC_EACH (read, update->reads)
        if (*read != cell)
            VEC_PUSH(list->arena, task.reads, *read);
    task.parts = (int)clamp64(m->outs / UPDATE_PART_ROWS / 2 * 2, 2, MAX_PIECES);
    task.cycles += update->cycles / list->batch_size;
    task.workspace_bytes =
        (GEMM_WORKSPACE_FLOATS + SPARSE_STRIP_ROWS * STRIP_PITCH) * (int64_t)sizeof(float) +
        update->workspace_bytes;
    return task;
}

void dense_join_updates(TaskList *list)
{
    int *reads = ARENA_ARRAY(list->arena, int, list->cells.count);
    Task **reader = ARENA_ARRAY(list->arena, Task *, list->cells.count);
    VEC_EACH (task, list->tasks) {
        VEC_EACH (cell, task->reads) {
            reads[*cell]++;
            reader[*cell] = task;
        }
    }
    for (int i = 0; i < list->plan->graph->outputs.count; i++)
        reads[tasks_cell(list, list->plan->outputs[i])]++;

    /* The joined task takes the later place, where all that the optimizer reads is ready. */
    int kept = 0;
    VEC_EACH (task, list->tasks) {
        int cell = is_small_weight_gradient(list, task) ? task->writes.items[0] : -1;
        if (cell >= 0 && reads[cell] == 1 && reader[cell] &&
            kernel_take_given(list, reader[cell], cell))
            *reader[cell] = joined(list, *task, reader[cell]);
        else
            list->tasks.items[kept++] = *task;
    }
    list->tasks.count = kept;
}
