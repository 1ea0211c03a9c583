#include "backend/cpu/conv_layout.h"

#include "base/numbers.h"

#include <string.h>

int64_t image_floats(Image image)
{
    return image.height * image.width * image.channels;
}

bool conv_has_border(const Conv *conv)
{
    return image_floats(conv->bordered) != image_floats(conv->source);
}

int64_t conv_bordered_line(const Conv *conv, int64_t row, int64_t y)
{
    int64_t down = row * conv->bordered.height + conv->top + y;
    return (down * conv->bordered.width + conv->left) * conv->bordered.channels;
}

const float *conv_bordered_source(const Conv *conv, const Frame *frame, int cell)
{
    const float *source = frame_cell(frame, cell);
    if (!conv_has_border(conv))
        return source;
    float *copy = frame->workspace;
    int64_t line = conv->source.width * conv->source.channels;
    int64_t filled = 0;
    int64_t run = conv->bordered.channels == conv->source.channels ? line : conv->source.channels;
    for (int64_t row = 0; row < frame->rows; row++) {
        for (int64_t y = 0; y < conv->source.height; y++, source += line) {
            int64_t start = conv_bordered_line(conv, row, y);
            memset(copy + filled, 0, (size_t)(start - filled) * sizeof(float));
            for (int64_t at = 0, to = start; at < line; at += run, to += conv->bordered.channels)
                memcpy(copy + to, source + at, (size_t)run * sizeof(float));
            filled = start + conv->source.width * conv->bordered.channels;
        }
    }
    memset(copy + filled, 0,
           (size_t)(frame->rows * image_floats(conv->bordered) - filled) * sizeof(float));
    return copy;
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
        pass->weight_terms[k] = conv->backward && !conv->depthwise
                                    ? (channel * conv->taps + tap) * conv->columns
                                    : tap * conv->depth + channel;
        pass->packed_terms[k] = k * conv->panel_width;
    }
}

bool conv_prepare(Task *task, Tables *tables, int rows)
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

bool convolution_is_depthwise(const Convolution *is)
{
    int groups = is->window.groups;
    return groups > 1 && is->x.channels == groups && is->y.channels == groups;
}

Conv *conv_new(Arena *arena, const Convolution *is, bool backward, int panel_width)
{
    Conv *conv = ARENA_NEW(arena, Conv);
    conv->is = *is;
    conv->backward = backward;
    conv->source = conv->backward ? is->y : is->x;
    conv->target = conv->backward ? is->x : is->y;
    conv->depth = conv->source.channels / is->window.groups;
    conv->depthwise = convolution_is_depthwise(is);
    int groups = conv->depthwise ? 1 : is->window.groups;
    conv->columns = conv->target.channels / groups;
    conv->taps = (int64_t)is->window.size[0] * is->window.size[1];
    conv->panel_width = panel_width;
    conv->panels_per_group = ceil_div(conv->columns, panel_width);
    conv->panels = conv->panels_per_group * groups;
    conv->panel_floats = conv->taps * conv->depth * panel_width;
    add_passes(arena, conv);
    return conv;
}
