/* Matmuls that have no weight shared by the rows, such as attention's: a stack of matrix products.
 * Each panel of the right factor is packed, and then meets every row of the left one. */
#include "backend/cpu/matrices.h"

#include "base/numbers.h"

/* An unbatched product is cut into parts of about so many rows of the result. */
enum { PART_ROWS = 96 };

/* `count` times over, c [rows, columns] = a [rows, terms] times b [terms, columns]. */
typedef struct {
    int64_t count, rows, columns, terms;
    bool a_transposed, b_transposed;
    int64_t *a_rows, *a_terms, *c_rows; /* as in Multiply */
} Stack;

static bool prepare(Task *task, Tables *tables, int rows)
{
    (void)rows;
    Stack *s = task->detail;
    s->a_rows = arena_try_alloc(tables->arena, (size_t)(2 * s->rows + s->terms), sizeof(int64_t));
    if (!s->a_rows)
        return false;
    s->c_rows = s->a_rows + s->rows;
    s->a_terms = s->c_rows + s->rows;
    for (int64_t i = 0; i < s->rows; i++) {
        s->a_rows[i] = s->a_transposed ? i : i * s->terms;
        s->c_rows[i] = i * s->columns;
    }
    for (int64_t k = 0; k < s->terms; k++)
        s->a_terms[k] = s->a_transposed ? k * s->rows : k;
    return true;
}

/* Copies `columns` columns of b from `first` on to the workspace, with no gaps. */
static void pack(const Stack *s, const Frame *frame, const float *b, int64_t first, int columns)
{
    const IndexTable run = {columns, 1, &(int32_t){0}};
    if (s->b_transposed)
        frame->simd->transpose(frame->workspace, columns, b + first * s->terms, s->terms, columns,
                               s->terms);
    else
        frame->simd->load(frame->workspace, b + first, s->columns, &run,
                          (Tile){.rows = (int)s->terms, .width = columns});
}

static void run(const Task *task, const Frame *frame)
{
    const Stack *s = task->detail;
    int64_t first_row = s->rows * frame->part / task->parts;
    for (int64_t i = 0; i < s->count * (task->batched ? frame->rows : 1); i++) {
        const float *b = frame_cell(frame, task->reads.items[1]) + i * s->terms * s->columns;
        for (int64_t first = 0; first < s->columns; first += frame->simd->panel) {
            int columns = (int)min64(frame->simd->panel, s->columns - first);
            pack(s, frame, b, first, columns);
            Multiply product = {
                .a = frame_cell(frame, task->reads.items[0]) + i * s->rows * s->terms,
                .a_rows = s->a_rows + first_row,
                .a_terms = s->a_terms,
                .b = frame->workspace,
                .b_stride = columns,
                .c = frame_cell(frame, task->writes.items[0]) + i * s->rows * s->columns + first,
                .c_rows = s->c_rows + first_row,
                .rows = s->rows * (frame->part + 1) / task->parts - first_row,
                .terms = s->terms,
                .columns = columns,
            };
            multiply_in_blocks(frame->simd->multiply, product);
        }
    }
}

void matrices_add_task(TaskList *list, const Product *product)
{
    MatmulSizes m = matmul_sizes(product->shapes);
    const Stack stacks[] = {
        [GIVES_Y] = {m.matrices, m.rows, m.out, m.in, .b_transposed = true},
        [GIVES_X] = {m.matrices, m.rows, m.in, .terms = m.out},
        [GIVES_W] = {m.matrices, m.out, m.in, m.rows, .a_transposed = true},
    };
    const Stack *s = &stacks[product->gives];
    bool batched = product->shapes.w.batched;
    Task task = {
        .prepare = prepare,
        .run = run,
        .detail = arena_copy(list->arena, s, sizeof *s),
        .batched = batched,
        .parts = batched ? 1 : (int)clamp64(s->rows / PART_ROWS, 1, MAX_PIECES),
        .cycles = contraction_flops(OP_MATMUL, product->shapes) / (2 * list->simd->panel),
        .workspace_bytes = (s->terms * list->simd->panel + SIMD_BLOCK) * (int64_t)sizeof(float),
    };
    /* w is y transposed, times x. */
    int a = product->gives == GIVES_W;
    VEC_PUSH(list->arena, task.reads, tasks_cell(list, product->in[a]));
    tasks_add_simple(list, task, tasks_cell(list, product->in[!a]), tasks_cell(list, product->out));
}
