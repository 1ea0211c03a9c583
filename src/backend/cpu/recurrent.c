/* A recurrent layer, forwards and backwards. One task packs the recurrent weights into panels. The
 * next takes a few rows through all their steps, each of which is a small matrix product and a pass
 * over the cells. A row takes part only in its real steps. */
#include "backend/cpu/recurrent.h"

#include "base/numbers.h"

#include <string.h>

/* The most rows that one thread takes together. */
enum { MOST_ROWS = 2 * MULTIPLY_ROWS };
enum { RESULTS = 3, PACK_PART_FLOATS = 32 << 10, CELL_CYCLES = 8 };

typedef struct {
    Recurrence r;
    bool backward;
    int64_t terms, columns; /* of a step's product */
    int results[RESULTS];   /* cells, or -1 */
    int64_t *counting;      /* 0, 1, 2 and so on, for each term */
} Layer;

/* A chunk's rows in the workspace. Each has a vector, its product, and the units' memory. */
typedef struct {
    const Layer *layer;
    const Frame *frame;
    const float *in[4];
    float *vectors, *products, *memory;
    int lengths[MOST_ROWS], longest;
} Chunk;

/* Leaves room for whole vectors. */
static int64_t pitch(int64_t count)
{
    return round_up(count, SIMD_BLOCK);
}

static void run_pack(const Task *task, const Frame *frame)
{
    const Layer *l = task->detail;
    const float *w = frame_cell(frame, task->reads.items[0]);
    int64_t panel = frame->simd->panel;
    for (int64_t first = frame->part * panel; first < l->columns; first += task->parts * panel) {
        float *to = frame_cell(frame, task->writes.items[0]) + first * l->terms;
        int64_t columns = min64(panel, l->columns - first);
        if (columns < panel)
            memset(to, 0, (size_t)(panel * l->terms) * sizeof(float));
        if (!l->backward)
            frame->simd->transpose(to, panel, w + first * l->terms, l->terms, columns, l->terms);
        for (int64_t k = 0; l->backward && k < l->terms; k++)
            memcpy(to + k * panel, w + k * l->columns + first, (size_t)columns * sizeof(float));
    }
}

static bool prepare(Task *task, Tables *tables, int rows)
{
    if (rows > MOST_ROWS)
        BUG("a chunk of %d rows", rows);
    Layer *l = task->detail;
    l->counting = arena_try_alloc(tables->arena, (size_t)l->terms, sizeof(int64_t));
    for (int64_t k = 0; l->counting && k < l->terms; k++)
        l->counting[k] = k;
    return l->counting;
}

static int64_t row_floats(const Layer *l)
{
    return pitch(l->terms) + pitch(l->columns) + pitch(l->r.units) + SIMD_BLOCK;
}

static Chunk open_chunk(const Task *task, const Frame *frame)
{
    const Layer *l = task->detail;
    Chunk c = {l, frame, .vectors = frame->workspace};
    c.products = c.vectors + frame->rows * pitch(l->terms);
    c.memory = c.products + frame->rows * pitch(l->columns);
    memset(c.vectors, 0, (size_t)(frame->rows * row_floats(l)) * sizeof(float));
    for (int i = 0; i < COUNT_OF(c.in); i++)
        c.in[i] = frame_cell(frame, task->reads.items[i]);
    for (int row = 0; row < frame->rows; row++) {
        c.lengths[row] = (int)clamp64((int64_t)c.in[3][row], 0, l->r.steps);
        c.longest = (int)max64(c.longest, c.lengths[row]);
    }
    return c;
}

/* Where a row's step begins in a result that has `parts` numbers for each unit at each step; NULL
 * if nothing reads that result. */
static float *result_at(const Chunk *c, int result, int row, int step, int64_t parts)
{
    int cell = c->layer->results[result];
    return cell < 0 ? NULL
                    : frame_cell(c->frame, cell) + row * c->frame->cells[cell].floats +
                          step * parts * c->layer->r.units;
}

static void clear_from(const Chunk *c, int result, int row, int step, int64_t parts)
{
    float *from = result_at(c, result, row, step, parts);
    if (from)
        memset(from, 0, (size_t)(result_at(c, result, row + 1, 0, 0) - from) * sizeof(float));
}

/* Copies `parts` numbers for each unit, unless nothing wants them. */
static void copy_units(const Chunk *c, float *to, const float *from, int64_t parts)
{
    if (to)
        memcpy(to, from, (size_t)(parts * c->layer->r.units) * sizeof(float));
}

/* For the rows that have more than `count` steps. */
static void multiply_vectors(const Chunk *c, int count)
{
    const Layer *l = c->layer;
    const Simd *simd = c->frame->simd;
    int64_t a_rows[MOST_ROWS];
    int64_t c_rows[MOST_ROWS];
    int rows = 0;
    for (int row = 0; row < c->frame->rows; row++) {
        a_rows[rows] = row * pitch(l->terms);
        c_rows[rows] = row * pitch(l->columns);
        rows += count < c->lengths[row];
    }
    for (int64_t first = 0; first < l->columns; first += simd->panel)
        multiply_in_blocks(simd->multiply,
                           (Multiply){.a = c->vectors,
                                      .a_rows = a_rows,
                                      .a_terms = l->counting,
                                      .b = c->in[1] + first * l->terms,
                                      .b_stride = simd->panel,
                                      .c = c->products + first,
                                      .c_rows = c_rows,
                                      .rows = rows,
                                      .terms = l->terms,
                                      .columns = (int)min64(simd->panel, l->columns - first)});
}

static void advance(const Chunk *c, int row, int count)
{
    const Recurrence *r = &c->layer->r;
    int step = r->reversed ? c->lengths[row] - 1 - count : count;
    int64_t lines = (int64_t)r->gates * r->units;
    float *output = c->vectors + row * pitch(r->units);
    copy_units(c, result_at(c, RECUR_PREVIOUS, row, step, 1), output, 1);
    c->frame->simd->cells_forward(&(CellsForward){
        r->gates, r->units, .inputs = c->in[0] + ((int64_t)row * r->steps + step) * lines,
        .products = c->products + row * pitch(lines), .biases = c->in[2],
        .memory = c->memory + row * pitch(r->units), .output = output,
        .tape = result_at(c, RECUR_TAPE, row, step, TAPE_PARTS)});
    if (!r->last_only || count == c->lengths[row] - 1)
        copy_units(c, result_at(c, RECUR_Y, row, r->last_only ? 0 : step, 1), output, 1);
}

static void retreat(const Chunk *c, int row, int count)
{
    const Recurrence *r = &c->layer->r;
    int step = r->reversed ? count : c->lengths[row] - 1 - count;
    int64_t place = (int64_t)row * r->steps + step;
    int64_t lines = (int64_t)r->gates * r->units;
    const float *dy = c->in[2] + (r->last_only ? row : place) * r->units;
    CellsBackward cells = {r->gates,
                           r->units,
                           .tape = c->in[0] + place * TAPE_PARTS * r->units,
                           .dy = r->last_only && count > 0 ? NULL : dy,
                           .d_output = c->products + row * pitch(r->units),
                           .d_memory = c->memory + row * pitch(r->units),
                           .d_inputs = result_at(c, RECUR_D_INPUTS, row, step, r->gates),
                           .d_products = c->vectors + row * pitch(lines),
                           .d_biases = result_at(c, RECUR_D_BIASES, row, 0, 0)};
    c->frame->simd->cells_backward(&cells);
    copy_units(c, result_at(c, RECUR_D_PRODUCTS, row, step, r->gates), cells.d_products, r->gates);
}

/* Zeroes the padded steps of the results, and the sums that the steps add to. */
static void clear_row(const Chunk *c, int row)
{
    const Recurrence *r = &c->layer->r;
    int length = c->lengths[row];
    if (c->layer->backward) {
        clear_from(c, RECUR_D_INPUTS, row, length, r->gates);
        clear_from(c, RECUR_D_PRODUCTS, row, length, r->gates);
        clear_from(c, RECUR_D_BIASES, row, 0, 0);
    } else {
        clear_from(c, RECUR_Y, row, r->last_only ? 0 : length, 1);
        clear_from(c, RECUR_PREVIOUS, row, length, 1);
    }
}

static void run_steps(const Task *task, const Frame *frame)
{
    const Chunk c = open_chunk(task, frame);
    for (int row = 0; row < frame->rows; row++)
        clear_row(&c, row);
    for (int count = 0; count < c.longest; count++) {
        if (count > 0)
            multiply_vectors(&c, count);
        for (int row = 0; row < frame->rows; row++)
            if (count < c.lengths[row])
                (c.layer->backward ? retreat : advance)(&c, row, count);
    }
}

static int add_pack_task(TaskList *list, Layer *l, int weights)
{
    int64_t floats = round_up(l->columns, list->simd->panel) * l->terms;
    int packed = tasks_new_cell(list, CELL_WHOLE, floats);
    Task task = {.run = run_pack,
                 .detail = l,
                 .parts = (int)clamp64(floats / PACK_PART_FLOATS, 1, MAX_PIECES),
                 .cycles = (double)floats};
    tasks_add_simple(list, task, weights, packed);
    return packed;
}

void recurrence_add_tasks(TaskList *list, const Product *product)
{
    Layer *l = ARENA_NEW(list->arena, Layer);
    const Recurrence r = product->as.recurrence;
    int64_t lines = (int64_t)r.gates * r.units;
    bool backward = product->op == OP_RECUR_GRAD;
    *l = (Layer){r, backward, backward ? lines : r.units, .columns = backward ? r.units : lines};
    Task task = {
        .prepare = prepare,
        .run = run_steps,
        .detail = l,
        .batched = true,
        .solo_rows = list->batch_size < MOST_ROWS ? MULTIPLY_FEWER_ROWS : MULTIPLY_ROWS,
        .parts = 1,
        .cycles =
            (double)r.steps * (double)lines * (CELL_CYCLES + (double)r.units / list->simd->panel),
        .workspace_bytes_per_row = row_floats(l) * (int64_t)sizeof(float),
    };
    for (int i = 0; i < op_arity(product->op); i++) {
        int cell = tasks_cell(list, product->in[i]);
        cell = i == 1 ? add_pack_task(list, l, cell) : cell;
        VEC_PUSH(list->arena, task.reads, cell);
    }
    for (int i = 0; i < RESULTS; i++) {
        int buffer = i ? product->more[i - 1] : product->out;
        l->results[i] = buffer < 0 ? -1 : tasks_cell(list, buffer);
        if (buffer >= 0)
            VEC_PUSH(list->arena, task.writes, l->results[i]);
    }
    VEC_PUSH(list->arena, list->tasks, task);
}
