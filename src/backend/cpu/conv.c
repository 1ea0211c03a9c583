/* A convolution is a matrix product whose rows are output pixels, whose terms are a window's taps
 * times the input's channels, and whose columns are the output's channels. The image is copied once
 * to give it a border of zeros, and read through tables from there.
 *
 * The gradient by the weights is the same with rows and terms exchanged. The gradient by the input
 * is a convolution of dy, or under a stride several: one pass for each class of input pixels that
 * the same taps reach. */
#include "backend/cpu/conv.h"

#include "base/numbers.h"

#include <string.h>

enum {
    BLOCK_TERMS = 288, /* so that a block of one panel stays in the first-level cache */
    SOLO_PIXELS = 192, /* enough rows to pay for fetching a large weight */
    PART_COLUMNS = 64,
};

/* Along one axis of a pass, output i is target pixel `first + i * step`, and its tap t reads source
 * pixel `i * source_step + shift + t * tap_shift` through tap `first_tap + t * tap_step`. */
typedef struct {
    int64_t count, first, step, source_step;
    int64_t taps, shift, tap_shift, first_tap, tap_step;
} Sweep;

typedef struct {
    Sweep down, across;
    int64_t pixels, terms;
    int64_t first_term; /* within a panel of packed weights */
    /* Offsets in floats, for each pixel of a chunk and for each term. */
    int64_t *source_pixels, *target_pixels;
    int64_t *source_terms, *weight_terms, *packed_terms;
} Pass;

/* Packed weights, and a shard's sums of their gradient, are [panel][term][Simd.panel]. */
typedef struct {
    Convolution is;
    bool backward; /* dy is the source */
    Image source, bordered, target;
    int64_t top, left;      /* of the source within its border */
    int64_t depth, columns; /* one group's channels, in the source and in the target */
    int64_t taps;
    int64_t panel_width, panels_per_group, panels, panel_floats;
    VEC(Pass) passes;
} Conv;

/* Some columns of one group. */
typedef struct {
    int columns;
    int64_t source, target, weight, packed; /* offsets in floats */
} Panel;

static int64_t image_floats(Image image)
{
    return image.height * image.width * image.channels;
}

static bool has_border(const Conv *conv)
{
    return image_floats(conv->bordered) != image_floats(conv->source);
}

/* Weights are [y's channels, taps, x's channels in a group]. */
static int64_t weight_column_stride(const Conv *conv)
{
    return conv->backward ? 1 : conv->taps * conv->depth;
}

static Panel panel_at(const Conv *conv, int64_t number)
{
    int64_t group = number / conv->panels_per_group;
    int64_t column = number % conv->panels_per_group * conv->panel_width;
    return (Panel){
        .columns = (int)min64(conv->panel_width, conv->columns - column),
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

static const float *bordered_source(const Conv *conv, const Frame *frame, int cell)
{
    const float *source = frame_cell(frame, cell);
    if (!has_border(conv))
        return source;
    float *copy = frame->workspace;
    int64_t line = conv->source.width * conv->source.channels;
    int64_t filled = 0;
    for (int64_t row = 0; row < frame->rows; row++) {
        for (int64_t y = 0; y < conv->source.height; y++, source += line) {
            int64_t down = row * conv->bordered.height + conv->top + y;
            int64_t start = (down * conv->bordered.width + conv->left) * conv->bordered.channels;
            memset(copy + filled, 0, (size_t)(start - filled) * sizeof(float));
            memcpy(copy + start, source, (size_t)line * sizeof(float));
            filled = start + line;
        }
    }
    memset(copy + filled, 0,
           (size_t)(frame->rows * image_floats(conv->bordered) - filled) * sizeof(float));
    return copy;
}

static void multiply_in_blocks(const Simd *simd, Multiply whole)
{
    int64_t blocks = max64(1, ceil_div(whole.terms, BLOCK_TERMS));
    for (int64_t i = 0; i < blocks; i++) {
        int64_t first = whole.terms * i / blocks;
        Multiply block = whole;
        block.terms = whole.terms * (i + 1) / blocks - first;
        block.a_terms += first;
        block.b += first * whole.b_stride;
        block.accumulate |= i > 0;
        simd->multiply(&block);
    }
}

static void run_conv(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const float *source = bordered_source(conv, frame, task->reads.items[0]);
    const float *packed = frame_cell(frame, task->reads.items[1]);
    float *target = frame_cell(frame, task->writes.items[0]);
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panel_at(conv, i);
        VEC_EACH (pass, conv->passes) {
            Multiply product = {
                .a = source + panel.source,
                .a_rows = pass->source_pixels,
                .a_terms = pass->source_terms,
                .b = packed + panel.packed + pass->first_term * conv->panel_width,
                .b_stride = conv->panel_width,
                .c = target + panel.target,
                .c_rows = pass->target_pixels,
                .rows = frame->rows * pass->pixels,
                .terms = pass->terms,
                .columns = panel.columns,
            };
            multiply_in_blocks(frame->simd, product);
        }
    }
}

static void run_weight_gradient(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    const Pass *pass = conv->passes.items;
    const float *x = bordered_source(conv, frame, task->reads.items[0]);
    const float *dy = frame_cell(frame, task->reads.items[1]);
    float *sums = frame_cell(frame, task->writes.items[0]);
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panel_at(conv, i);
        /* Whole vectors are quicker to store. The columns too many are never unpacked. */
        int columns = (int)round_up(panel.columns, conv->panel_width / 2);
        Multiply product = {
            .a = x + panel.source,
            .a_rows = pass->source_terms,
            .a_terms = pass->source_pixels,
            .b = dy + panel.target,
            .b_stride = conv->target.channels,
            .c = sums + panel.packed,
            .c_rows = pass->packed_terms,
            .rows = pass->terms,
            .terms = frame->rows * pass->pixels,
            .columns = columns,
            .accumulate = !frame->opens_shard,
        };
        multiply_in_blocks(frame->simd, product);
    }
}

static void run_pack(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    int64_t stride = weight_column_stride(conv);
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panel_at(conv, i);
        const float *weights = frame_cell(frame, task->reads.items[0]) + panel.weight;
        float *packed = frame_cell(frame, task->writes.items[0]) + panel.packed;
        VEC_EACH (pass, conv->passes)
            for (int64_t k = 0; k < pass->terms; k++, packed += conv->panel_width)
                for (int j = 0; j < panel.columns; j++)
                    packed[j] = weights[pass->weight_terms[k] + j * stride];
    }
}

static void run_unpack(const Task *task, const Frame *frame)
{
    const Conv *conv = task->detail;
    int64_t terms = conv->taps * conv->depth;
    for (int64_t i = first_panel(task, frame->part); i < first_panel(task, frame->part + 1); i++) {
        Panel panel = panel_at(conv, i);
        const float *sums =
            frame_sum_shards(frame, task->reads.items[0], panel.packed, conv->panel_floats);
        float *gradient = frame_cell(frame, task->writes.items[0]) + panel.weight;
        for (int j = 0; j < panel.columns; j++)
            for (int64_t k = 0; k < terms; k++)
                gradient[j * terms + k] = sums[k * conv->panel_width + j];
    }
}

static void tabulate_pixels(const Conv *conv, Pass *pass, int rows)
{
    for (int64_t i = 0; i < rows * pass->pixels; i++) {
        int64_t row = i / pass->pixels;
        int64_t y = i % pass->pixels / pass->across.count;
        int64_t x = i % pass->across.count;
        int64_t from =
            (row * conv->bordered.height + y * pass->down.source_step) * conv->bordered.width +
            x * pass->across.source_step;
        int64_t to = (row * conv->target.height + pass->down.first + y * pass->down.step) *
                         conv->target.width +
                     pass->across.first + x * pass->across.step;
        pass->source_pixels[i] = from * conv->bordered.channels;
        pass->target_pixels[i] = to * conv->target.channels;
    }
}

static void tabulate_terms(const Conv *conv, Pass *pass)
{
    const Sweep *down = &pass->down;
    const Sweep *across = &pass->across;
    for (int64_t k = 0; k < pass->terms; k++) {
        int64_t channel = k % conv->depth;
        int64_t y = k / conv->depth / across->taps;
        int64_t x = k / conv->depth % across->taps;
        int64_t from = (conv->top + down->shift + y * down->tap_shift) * conv->bordered.width +
                       conv->left + across->shift + x * across->tap_shift;
        int64_t tap = (down->first_tap + y * down->tap_step) * conv->is.window.size[1] +
                      across->first_tap + x * across->tap_step;
        pass->source_terms[k] = from * conv->bordered.channels + channel;
        pass->weight_terms[k] = conv->backward ? (channel * conv->taps + tap) * conv->columns
                                               : tap * conv->depth + channel;
        pass->packed_terms[k] = k * conv->panel_width;
    }
}

static bool prepare(Task *task, Tables *tables, int rows)
{
    const Conv *conv = task->detail;
    VEC_EACH (pass, conv->passes) {
        int64_t pixels = rows * pass->pixels;
        pass->source_pixels =
            arena_try_alloc(tables->arena, (size_t)(2 * pixels + 3 * pass->terms), sizeof(int64_t));
        if (!pass->source_pixels)
            return false;
        pass->target_pixels = pass->source_pixels + pixels;
        pass->source_terms = pass->target_pixels + pixels;
        pass->weight_terms = pass->source_terms + pass->terms;
        pass->packed_terms = pass->weight_terms + pass->terms;
        tabulate_pixels(conv, pass, rows);
        tabulate_terms(conv, pass);
    }
    return true;
}

static Sweep forward_sweep(const Window *w, int axis, int64_t extent)
{
    return (Sweep){.count = extent,
                   .step = 1,
                   .source_step = w->stride[axis],
                   .taps = w->size[axis],
                   .shift = -w->padding[axis],
                   .tap_shift = w->dilation[axis],
                   .tap_step = 1};
}

/* The input pixels `phase`, `phase` + stride and so on, and the taps that land on them. */
static Sweep backward_sweep(const Window *w, int axis, int64_t extent, int64_t phase)
{
    int64_t stride = w->stride[axis];
    int64_t dilation = w->dilation[axis];
    Sweep sweep = {.count = ceil_div(extent - phase, stride),
                   .first = phase,
                   .step = stride,
                   .source_step = 1,
                   .tap_step = stride / gcd64(stride, dilation)};
    sweep.tap_shift = -sweep.tap_step * dilation / stride;
    for (int64_t tap = 0; tap < w->size[axis] && !sweep.taps; tap++) {
        int64_t distance = phase + w->padding[axis] - tap * dilation;
        if (distance % stride == 0) {
            sweep.first_tap = tap;
            sweep.shift = distance / stride;
            sweep.taps = ceil_div(w->size[axis] - tap, sweep.tap_step);
        }
    }
    return sweep;
}

/* Widens the range from *low to *end - 1 to hold every source pixel that the sweep reads. */
static void cover(const Sweep *sweep, int64_t *low, int64_t *end)
{
    if (!sweep->taps)
        return;
    int64_t last_shift = sweep->shift + (sweep->taps - 1) * sweep->tap_shift;
    *low = min64(*low, min64(sweep->shift, last_shift));
    *end =
        max64(*end, max64(sweep->shift, last_shift) + (sweep->count - 1) * sweep->source_step + 1);
}

static void add_passes(Arena *arena, Conv *conv)
{
    const Window *w = &conv->is.window;
    Image target = conv->target;
    if (!conv->backward)
        VEC_PUSH(arena, conv->passes,
                 (Pass){.down = forward_sweep(w, 0, target.height),
                        .across = forward_sweep(w, 1, target.width)});
    for (int y = 0; conv->backward && y < min64(w->stride[0], target.height); y++)
        for (int x = 0; x < min64(w->stride[1], target.width); x++)
            VEC_PUSH(arena, conv->passes,
                     (Pass){.down = backward_sweep(w, 0, target.height, y),
                            .across = backward_sweep(w, 1, target.width, x)});
    int64_t top = 0;
    int64_t left = 0;
    int64_t bottom = conv->source.height;
    int64_t right = conv->source.width;
    int64_t terms = 0;
    VEC_EACH (pass, conv->passes) {
        pass->pixels = pass->down.count * pass->across.count;
        pass->terms = pass->down.taps * pass->across.taps * conv->depth;
        pass->first_term = terms;
        terms += pass->terms;
        cover(&pass->down, &top, &bottom);
        cover(&pass->across, &left, &right);
    }
    conv->top = -top;
    conv->left = -left;
    conv->bordered = (Image){bottom - top, right - left, conv->source.channels};
}

static Conv *conv_new(Arena *arena, const Convolution *is, int panel_width)
{
    Conv *conv = ARENA_NEW(arena, Conv);
    conv->is = *is;
    conv->backward = is->op == OP_CONV_GRAD_INPUT;
    conv->source = conv->backward ? is->y : is->x;
    conv->target = conv->backward ? is->x : is->y;
    conv->depth = conv->source.channels / is->window.groups;
    conv->columns = conv->target.channels / is->window.groups;
    conv->taps = (int64_t)is->window.size[0] * is->window.size[1];
    conv->panel_width = panel_width;
    conv->panels_per_group = ceil_div(conv->columns, panel_width);
    conv->panels = conv->panels_per_group * is->window.groups;
    conv->panel_floats = conv->taps * conv->depth * panel_width;
    add_passes(arena, conv);
    return conv;
}

void conv_add_tasks(TaskList *list, const Convolution *convolution)
{
    Conv *conv = conv_new(list->arena, convolution, list->simd->panel);
    bool for_weights = convolution->op == OP_CONV_GRAD_WEIGHT;
    int64_t floats = conv->panels * conv->panel_floats;
    int64_t pixels = convolution->y.height * convolution->y.width;
    int packed = tasks_new_cell(list, for_weights ? CELL_PER_SHARD : CELL_WHOLE, floats);
    Task repack = {.run = for_weights ? run_unpack : run_pack,
                   .detail = conv,
                   .parts = (int)min64(conv->panels, MAX_PIECES),
                   .cycles = (for_weights ? 4.0 : 1.0) * (double)floats};
    Task task = {.prepare = prepare,
                 .run = for_weights ? run_weight_gradient : run_conv,
                 .detail = conv,
                 .batched = true,
                 .parts = 1,
                 .cycles = (double)pixels * (double)floats / (double)conv->panel_width};
    if (has_border(conv))
        task.workspace_bytes_per_row = image_floats(conv->bordered) * (int64_t)sizeof(float);
    if (floats > SMALL_WEIGHT_FLOATS) {
        task.solo_rows = (int)ceil_div(SOLO_PIXELS, pixels);
        task.parts = (int)clamp64(conv->panels * conv->panel_width / PART_COLUMNS, 1, MAX_PIECES);
    }
    VEC_PUSH(list->arena, task.reads, convolution->in[0]);
    VEC_PUSH(list->arena, task.reads, for_weights ? convolution->in[1] : packed);
    VEC_PUSH(list->arena, task.writes, for_weights ? packed : convolution->out);

    if (!for_weights)
        tasks_add_simple(list, repack, convolution->in[1], packed);
    VEC_PUSH(list->arena, list->tasks, task);
    if (for_weights)
        tasks_add_simple(list, repack, packed, convolution->out);
}
