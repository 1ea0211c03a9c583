/* Chooses how each product runs. A matrix product with a large weight goes to OpenBLAS. One with a
 * small weight is a 1x1 convolution, which can take a few rows at a time without repacking it. */
#include "backend/cpu/conv.h"

#include "base/numbers.h"
#include "ir/build.h"

#include <string.h>

void product_add_task(TaskList *list, Task task, const Convolution *cells)
{
    task.batched = true;
    VEC_PUSH(list->arena, task.reads, cells->in[0]);
    tasks_add_simple(list, task, cells->in[1], cells->out);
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
    product_add_task(list, task, c);
}

static Image image_of(const Plan *plan, int buffer, bool flat)
{
    Shape shape = plan->buffers.items[buffer].shape;
    int64_t channels = shape_channels(shape);
    return flat ? (Image){shape_count(shape) / channels, 1, channels}
                : (Image){shape.dim[0], shape.dim[1], channels};
}

void product_add_tasks(TaskList *list, const Product *product)
{
    Op op = product->op;
    Convolution c = {.op = OP_CONV, .window = product->window};
    c.in[0] = tasks_cell(list, product->in[0]);
    c.in[1] = tasks_cell(list, product->in[1]);
    c.out = tasks_cell(list, product->out);
    if (op == OP_LOOKUP_GRAD) {
        add_lookup_gradient(list, &c);
        return;
    }
    int x = product->in[0];
    int y = product->out;
    if (op == OP_MATMUL_GRAD_INPUT || op == OP_CONV_GRAD_INPUT) {
        c.op = OP_CONV_GRAD_INPUT;
        x = product->out;
        y = product->in[0];
    } else if (op == OP_MATMUL_GRAD_WEIGHT || op == OP_CONV_GRAD_WEIGHT) {
        c.op = OP_CONV_GRAD_WEIGHT;
        y = product->in[1];
    }
    bool matmul = c.op != op;
    c.x = image_of(list->plan, x, matmul);
    c.y = image_of(list->plan, y, matmul);
    if (matmul)
        c.window = window_square(1, 1);
    if (matmul && c.x.channels * c.y.channels > SMALL_WEIGHT_FLOATS)
        matmul_add_task(list, op, &c);
    else if (!conv_add_sparse_tasks(list, &c))
        conv_add_tasks(list, &c);
}
