#include "backend/cpu/conv.h"

#include "base/numbers.h"

#include <string.h>

enum {
    SOLO_PIXELS = 192, /* enough rows to pay for fetching a large weight */
    CROWDED_CHANNELS =
        128, /* pixels a multiple of this apart compete for a few of a cache's sets */
    BLOCK_DY_FLOATS = 4096,  /* half of the first-level cache */
    LEAST_BLOCK_PIXELS = 64, /* to pay for adding a block's sums to the shard's */
};

/* Some columns of one group. */
typedef struct {
    int columns;
    int64_t source, target, weight, packed; /* offsets in floats */
} Panel;

/* Weights are [y's channels, taps, x's channels in a group]. */
static int64_t weight_column_stride(const Conv *conv)
{
    return conv->backward && !conv->depthwise ? 1 : conv->taps * conv->depth;
}

/* Panels `number` to `end - 1`, which are of one group, as one. */
static Panel panels_at(const Conv *conv, int64_t number, int64_t end)
{
    int64_t group = number / conv->panels_per_group;
    int64_t column = number % conv->panels_per_group * conv->panel_width;
    return (Panel){
        .columns = (int)min64((end - number) * conv->panel_width, conv->columns - column),
        .source = group * conv->depth,
        .target = group * conv->columns + column,
        .weight =
            group * conv->columns * conv->taps * conv->depth + column * weight_column_stride(conv),
        .packed = number * conv->panel_floats,
    };
}

static int64_t first_panel(const Task *task, int part)
{
    const Conv *conv = task->detail;
    return conv->panels * part / task->parts;
}

/* Where the panels end that one product takes together with panel `first`. */
static int64_t end_of_run(const Task *task, const Frame *frame, int64_t first)
{
    const Conv *conv = task->detail;
    if (conv->panel_width != frame->simd->panel || conv->depthwise)
        return first + 1;
    return min64(first_panel(task, frame->part + 1), round_up(first + 1, conv->panels_per_group));
}

static MultiplyLoop *multiply_loop(const Conv *conv, const Frame *frame)
{
    return conv->depthwise ? frame->simd->multiply_lanes : frame->simd->multiply;
}

static void run_conv(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const float *source = conv_bordered_source(conv, frame, task->reads.items[0]);
    const float *packed = frame_cell(frame, task->reads.items[1]);
    float *target = frame_cell(frame, task->writes.items[0]);
    for (int64_t i = first_panel(task, frame->part), end = 0;
         i < first_panel(task, frame->part + 1); i = end) {
        end = end_of_run(task, frame, i);
        Panel panel = panels_at(conv, i, end);
        VEC_EACH (pass, conv->passes) {
            Multiply product = {
                .a = source + panel.source,
                .a_rows = pass->source_pixels,
                .a_terms = pass->source_terms,
                .b = packed + panel.packed + pass->first_term * conv->panel_width,
                .b_stride = conv->panel_width,
                .b_panel = conv->panel_floats,
                .c = target + panel.target,
                .c_rows = pass->target_pixels,
                .rows = frame->rows * pass->pixels,
                .terms = pass->terms,
                .columns = panel.columns,
            };
            if (conv->panel_width == 1)
                frame->simd->dot(&product);
            else
                multiply_in_blocks(multiply_loop(conv, frame), product);
        }
    }
}

/* Runs the product a block of its terms at a time. A packed dy follows the bordered image. */
static void sum_over_pixels(const Conv *conv, const Frame *frame, Multiply whole)
{
    float *packed = frame->workspace;
    packed += conv_has_border(conv) ? frame->rows * image_floats(conv->bordered) : 0;
    int64_t blocks = ceil_div(whole.terms, conv->block_pixels);
    for (int64_t i = 0; i < blocks; i++) {
        Multiply block = multiply_share(whole, i, blocks);
        if (conv->packs_dy) {
            block.b_panel = block.terms * conv->panel_width + SIMD_BLOCK;
            frame->simd->pack(packed, block.b_panel, (int)conv->panel_width,
                              &(Lines){block.b, block.b_stride, block.terms, block.columns});
            block.b = packed;
            block.b_stride = conv->panel_width;
        }
        multiply_loop(conv, frame)(&block);
    }
}

static void run_weight_gradient(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const Pass *pass = conv->passes.items;
    const float *x = conv_bordered_source(conv, frame, task->reads.items[0]);
    const float *dy = frame_cell(frame, task->reads.items[1]);
    float *sums = frame_cell(frame, task->writes.items[0]);
    for (int64_t i = first_panel(task, frame->part), end = 0;
         i < first_panel(task, frame->part + 1); i = end) {
        end = end_of_run(task, frame, i);
        Panel panel = panels_at(conv, i, end);
        /* Whole vectors are quicker to store. The columns too many are never unpacked. */
        int columns = (int)round_up(panel.columns, frame->simd->lanes);
        Multiply product = {
            .a = x + panel.source,
            .a_rows = pass->source_terms,
            .a_terms = pass->source_pixels,
            .b = dy + panel.target,
            .b_stride = conv->target.channels,
            .b_panel = conv->panel_width,
            .c = sums + panel.packed,
            .c_panel = conv->panel_floats,
            .c_rows = pass->packed_terms,
            .rows = pass->terms,
            .terms = frame->rows * pass->pixels,
            .columns = columns,
            .accumulate = !frame->opens_shard,
        };
        sum_over_pixels(conv, frame, product);
    }
}

static void run_pack(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    int64_t stride = weight_column_stride(conv);
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panels_at(conv, i, i + 1);
        const float *weights = frame_cell(frame, task->reads.items[0]) + panel.weight;
        float *packed = frame_cell(frame, task->writes.items[0]) + panel.packed;
        if (!conv->backward) {
            frame->simd->transpose(packed, conv->panel_width, weights, stride, panel.columns,
                                   stride);
            continue;
        }
        VEC_EACH (pass, conv->passes) {
            for (int64_t k = 0; k < pass->terms; k++, packed += conv->panel_width) {
                const float *term = weights + pass->weight_terms[k];
                if (stride == 1)
                    memcpy(packed, term, (size_t)panel.columns * sizeof(float));
                for (int j = 0; stride > 1 && j < panel.columns; j++)
                    packed[j] = term[j * stride];
            }
        }
    }
}

static void run_unpack(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    int64_t terms = conv->taps * conv->depth;
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panels_at(conv, i, i + 1);
        const float *sums =
            frame_sum_shards(frame, task->reads.items[0], panel.packed, conv->panel_floats);
        float *gradient = frame_cell(frame, task->writes.items[0]) + panel.weight;
        frame->simd->transpose(gradient, terms, sums, conv->panel_width, terms, panel.columns);
    }
}

/* Where columns would leave most of a vector idle, each is a panel, and the terms fill vectors. */
static int choose_panel_width(const Simd *simd, const Convolution *c)
{
    if (convolution_is_depthwise(c))
        return (int)round_up(c->y.channels, SIMD_BLOCK);
    bool backward = c->gives == GIVES_X;
    int64_t depth = (backward ? c->y : c->x).channels / c->window.groups;
    int64_t columns = (backward ? c->x : c->y).channels / c->window.groups;
    bool thin = c->gives != GIVES_W && columns < simd->lanes / 2 && depth % simd->lanes == 0;
    return thin ? 1 : simd->panel;
}

/* It reads both images a few channels at a time, down many pixels. */
static void plan_weight_gradient(Conv *conv, Task *task)
{
    int64_t panels = min64(conv->panels_per_group, ceil_div(conv->panels, task->parts));
    int64_t columns = panels * conv->panel_width;
    conv->block_pixels = max64(BLOCK_DY_FLOATS / columns, LEAST_BLOCK_PIXELS);
    conv->packs_dy = conv->target.channels % CROWDED_CHANNELS == 0 && !conv->depthwise;
    if (conv->packs_dy)
        task->workspace_bytes =
            (conv->block_pixels + SIMD_BLOCK) * columns * (int64_t)sizeof(float);
    if (conv->source.channels % CROWDED_CHANNELS == 0)
        conv->bordered.channels += SIMD_BLOCK;
}

void conv_add_tasks(TaskList *list, const Convolution *convolution)
{
    Conv *conv = conv_new(list->arena, convolution, convolution->gives == GIVES_X,
                          choose_panel_width(list->simd, convolution));
    bool for_weights = convolution->gives == GIVES_W;
    int64_t floats = conv->panels * conv->panel_floats;
    int64_t pixels = convolution->y.height * convolution->y.width;
    Task repack = {.run = for_weights ? run_unpack : run_pack,
                   .detail = conv,
                   .parts = (int)min64(conv->panels, MAX_PIECES),
                   .cycles = (for_weights ? 4.0 : 1.0) * (double)floats};
    Task task = {.prepare = conv_prepare,
                 .run = for_weights ? run_weight_gradient : run_conv,
                 .detail = conv,
                 .batched = true,
                 .parts = 1,
                 .cycles = (double)pixels * (double)floats / list->simd->panel};
    if (floats > SMALL_WEIGHT_FLOATS && !conv->depthwise) {
        task.solo_rows = (int)ceil_div(SOLO_PIXELS, pixels);
        task.parts = (int)clamp64(conv->panels * conv->panel_width / PART_COLUMNS, 1, MAX_PIECES);
    }
    if (for_weights)
        plan_weight_gradient(conv, &task);
    if (conv_has_border(conv))
        task.workspace_bytes_per_row = image_floats(conv->bordered) * (int64_t)sizeof(float);
    conv_add_with_packing(list, convolution, task, repack, floats);
}

void conv_add_with_packing(TaskList *list, const Convolution *convolution, Task task, Task repack,
                           int64_t floats)
{
    bool for_weights = convolution->gives == GIVES_W;
    int packed = tasks_new_cell(list, for_weights ? CELL_PER_SHARD : CELL_WHOLE, floats);
    VEC_PUSH(list->arena, task.reads, convolution->in[0]);
    VEC_PUSH(list->arena, task.reads, for_weights ? convolution->in[1] : packed);
    VEC_PUSH(list->arena, task.writes, for_weights ? packed : convolution->out);

    if (!for_weights)
        tasks_add_simple(list, repack, convolution->in[1], packed);
    VEC_PUSH(list->arena, list->tasks, task);
    if (for_weights)
        tasks_add_simple(list, repack, packed, convolution->out);
}
