/* Chooses how each product runs. A matrix product with a large weight goes to dense.c. One with a
 * small weight is a 1x1 convolution, which can take a few rows at a time without repacking it. */
#include "backend/cpu/attention.h"
#include "backend/cpu/conv.h"
#include "backend/cpu/dense.h"
#include "backend/cpu/matrices.h"
#include "backend/cpu/recurrent.h"

#include "base/numbers.h"

#include <string.h>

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
        .batched = true,
        .solo_rows = list->batch_size,
        .parts = (int)clamp64(floats / SMALL_WEIGHT_FLOATS, 1, MAX_PIECES),
        .cycles = (double)list->cells.items[c->in[1]].floats + (double)floats / list->batch_size,
    };
    VEC_PUSH(list->arena, task.reads, c->in[0]);
    tasks_add_simple(list, task, c->in[1], c->out);
}

static void run_copy(const Task *task, const Frame *frame)
{
    int to = task->writes.items[0];
    memcpy(frame_cell(frame, to), frame_cell(frame, task->reads.items[0]),
           (size_t)frame->cells[to].floats * sizeof(float));
}

/* The task only copies. execute.c sums the copy over the ranks when its stage ends. */
static void add_all_reduce(TaskList *list, const Product *product)
{
    int from = tasks_cell(list, product->in[0]);
    Task task = {.run = run_copy,
                 .all_reduces = true,
                 .parts = 1,
                 .cycles = (double)list->cells.items[from].floats};
    tasks_add_simple(list, task, from, tasks_cell(list, product->out));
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
    if (product->op == OP_ALL_REDUCE) {
        add_all_reduce(list, product);
        return;
    }
    if (product->op == OP_ATTENTION || product->op == OP_ATTENTION_GRAD) {
        attention_add_task(list, product);
        return;
    }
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
        dense_add_task(list, &c);
    else if (!conv_add_sparse_tasks(list, &c) && !conv_add_winograd_tasks(list, &c))
        conv_add_tasks(list, &c);
}
