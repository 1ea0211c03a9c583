/* A convolution's gradients, from the non-zero elements of dy alone. Each of those joins one patch
 * of the image with one filter: it adds the patch to the filter's gradient, and the filter to the
 * patch's. */
#include "backend/cpu/conv.h"
#include "backend/cpu/sparse.h"

#include <string.h>

/* Above this, listing the elements costs more than skipping the others saves. */
static const double MOST_DENSITY = 0.3;
enum { FEWEST_TERMS = 64 };

/* The floats from one line of a patch to the next, in a filter and in the image. */
static int64_t filter_line(const Conv *conv)
{
    return conv->is.window.size[1] * conv->depth;
}

static int64_t image_line(const Conv *conv)
{
    return conv->is.window.dilation[0] * conv->bordered.width * conv->depth;
}

static void run_weight_gradient(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const Pass *pass = conv->passes.items;
    SparseProduct product = {
        .rows = conv->columns,
        .terms = frame->rows * pass->pixels,
        .segments = pass->down.taps,
        .columns = filter_line(conv),
        .a = frame_cell(frame, task->reads.items[1]),
        .a_row_stride = 1,
        .a_term_stride = conv->columns,
        .b = conv_bordered_source(conv, frame, task->reads.items[0]),
        .b_terms.table = pass->source_pixels,
        .b_segment_stride = image_line(conv),
        .c = frame_cell(frame, task->writes.items[0]),
        .c_rows.stride = pass->terms,
        .c_segment_stride = filter_line(conv),
        .accumulate = !frame->opens_shard,
    };
    sparse_multiply(frame->simd, &product);
}

static void run_input_gradient(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const Pass *pass = conv->passes.items;
    float *dx = frame_cell(frame, task->writes.items[0]);
    float *sums = conv_has_border(conv) ? frame->workspace : dx;
    memset(sums, 0, (size_t)(frame->rows * image_floats(conv->bordered)) * sizeof(float));
    SparseProduct product = {
        .rows = frame->rows * pass->pixels,
        .terms = conv->columns,
        .segments = pass->down.taps,
        .columns = filter_line(conv),
        .a = frame_cell(frame, task->reads.items[0]),
        .a_row_stride = conv->columns,
        .a_term_stride = 1,
        .b = frame_cell(frame, task->reads.items[1]),
        .b_terms.stride = pass->terms,
        .b_segment_stride = filter_line(conv),
        .c = sums,
        .c_rows.table = pass->source_pixels,
        .c_segment_stride = image_line(conv),
        .accumulate = true,
    };
    sparse_multiply(frame->simd, &product);
    int64_t line = conv->source.width * conv->source.channels;
    for (int64_t row = 0; sums != dx && row < frame->rows; row++)
        for (int64_t y = 0; y < conv->source.height; y++)
            memcpy(dx + (row * conv->source.height + y) * line,
                   sums + conv_bordered_line(conv, row, y), (size_t)line * sizeof(float));
}

bool conv_add_sparse_tasks(TaskList *list, const Convolution *convolution)
{
    bool for_weights = convolution->gives == GIVES_W;
    double density = list->cells.items[convolution->in[for_weights]].density;
    /* Vectors run along the patch here, so few filters waste no lanes. */
    bool thin = for_weights && convolution->y.channels < list->simd->lanes / 2;
    if (convolution->gives == GIVES_Y || (density > MOST_DENSITY && !thin) ||
        convolution->window.groups > 1 || convolution->window.dilation[1] > 1)
        return false;
    Conv *conv = conv_new(list->arena, convolution, false, list->simd->panel);
    int64_t terms = conv->taps * conv->depth;
    int64_t bordered = image_floats(conv->bordered);
    if (filter_line(conv) < list->simd->lanes || terms < FEWEST_TERMS ||
        terms * conv->columns > SMALL_WEIGHT_FLOATS || bordered > INT32_MAX / list->batch_size)
        return false;

    Task task = {
        .prepare = conv_prepare,
        .run = for_weights ? run_weight_gradient : run_input_gradient,
        .detail = conv,
        .batched = true,
        .parts = 1,
        .cycles = (double)image_floats(convolution->y) * (2 + density * (double)terms / 8),
        .workspace_bytes_per_row = conv_has_border(conv) ? bordered * (int64_t)sizeof(float) : 0,
    };
    int out = for_weights ? tasks_new_partial(list, convolution->out) : convolution->out;
    VEC_PUSH(list->arena, task.reads, convolution->in[0]);
    tasks_add_simple(list, task, convolution->in[1], out);
    if (for_weights)
        tasks_add_total(list, out, convolution->out);
    return true;
}
