#include "program/augment/colours.h"

#include "model/tensor.h"

#include <math.h>

enum { COLOURS = 3 };

/* For each sample, a number within `most` of zero. */
static Value draw_within(Lowering *lw, const char *purpose, double most)
{
    Graph *g = lw->graph;
    return ir_shift(g, ir_scale(g, lowering_uniform(lw, (Shape){0}, purpose), 2 * most), -most);
}

static Value clamp_to_range(Graph *g, Value x)
{
    return ir_min(g, ir_relu(g, x), ir_const(g, 1));
}

/* Moves x towards `from` or away from it, by a random share of up to `most`. */
static Value stretch(Lowering *lw, const char *purpose, double most, Value from, Value x)
{
    if (most == 0)
        return x;
    Graph *g = lw->graph;
    Value factor = ir_shift(g, draw_within(lw, purpose, most), 1);
    return clamp_to_range(g, tensor_blend(g, from, x, factor));
}

static Value channel(Graph *g, Value x, int index)
{
    return ir_slice(g, x, 2, index, index + 1);
}

/* The weights are those of ITU-R BT.601. */
static Value grey_of(Graph *g, Value x)
{
    if (shape_channels(ir_shape(g, x)) != COLOURS)
        return x;
    Value red_and_green =
        ir_add(g, ir_scale(g, channel(g, x, 0), 0.299), ir_scale(g, channel(g, x, 1), 0.587));
    return ir_add(g, red_and_green, ir_scale(g, channel(g, x, 2), 0.114));
}

/* Channel c of the result is channel c + `by` of x, counted round. */
static Value roll(Graph *g, Value x, int by)
{
    return ir_concat(g, ir_slice(g, x, 2, by, COLOURS), ir_slice(g, x, 2, 0, by), 2);
}

/* Turns each colour about the axis of the greys, by Rodrigues' formula. */
static Value turn_hue(Lowering *lw, double most, Value x)
{
    Graph *g = lw->graph;
    Value angle = draw_within(lw, "hue", 2 * M_PI * most);
    Value next = roll(g, x, 1);
    Value previous = roll(g, x, 2);
    Value grey = ir_scale(g, ir_add(g, x, ir_add(g, next, previous)), 1.0 / COLOURS);
    Value across = ir_scale(g, ir_sub(g, previous, next), 1 / sqrt(COLOURS));
    return clamp_to_range(g, ir_add(g, tensor_blend(g, grey, x, ir_cos(g, angle)),
                                    ir_mul(g, across, ir_sin(g, angle))));
}

Value colours_jitter(Lowering *lw, const JitterOptions *options, Value x)
{
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, "color_jitter"))
        return 0;
    int64_t channels = shape_channels(ir_shape(g, x));
    if (channels != 1 && channels != COLOURS)
        return graph_fail(g, "color_jitter needs grey or RGB images, but these have the shape %s",
                          lowering_shape_text(lw, x));
    x = stretch(lw, "brightness", options->brightness, ir_const(g, 0), x);
    x = stretch(lw, "contrast", options->contrast, tensor_mean_per_sample(g, grey_of(g, x)), x);
    if (channels == 1)
        return x;
    x = stretch(lw, "saturation", options->saturation, grey_of(g, x), x);
    return options->hue > 0 ? turn_hue(lw, options->hue, x) : x;
}
