/* Layers that repeat each pixel of an image, or each step of a sequence. */
#include "model/layers/window.h"
#include "model/steps.h"

typedef struct {
    int size[2];
} UpsampleOptions;

static const Option upsample_options[] = {
    OPTION(UpsampleOptions, size, PAIR, "How many times taller and wider.", .fallback = "2",
           .range = WINDOW_RANGE),
};

static const Option upsample1d_options[] = {
    OPTION_NAMED("size", UpsampleOptions, size[1], INT, "How many times longer.", .fallback = "2",
                 .range = WINDOW_RANGE),
};

static Value enlarge(Lowering *lw, Value x, const int size[2])
{
    Graph *g = lw->graph;
    Shape in = ir_shape(g, x);
    Value pixels = ir_reshape(g, x, SHAPE(in.dim[0], 1, in.dim[1], 1, in.dim[2]));
    Value blocks = ir_broadcast(
        g, pixels, shape_batched(SHAPE(in.dim[0], size[0], in.dim[1], size[1], in.dim[2])));
    Value y = ir_reshape(g, blocks, SHAPE(in.dim[0] * size[0], in.dim[1] * size[1], in.dim[2]));
    for (int axis = 0; axis < 2; axis++) {
        Value length = padding_resized(g, padding_length(lw, x, axis), size[axis], 0, 1);
        y = padding_cut(lw, y, axis, length);
    }
    return y;
}

static Value upsample_lower(Lowering *lw, const void *options, Value x)
{
    return window_need_image(lw, x) ? enlarge(lw, x, ((const UpsampleOptions *)options)->size) : 0;
}

static Value upsample1d_lower(Lowering *lw, const void *options, Value x)
{
    Graph *g = lw->graph;
    int size = ((const UpsampleOptions *)options)->size[1];
    x = steps_sequence(lw, x, "upsample1d");
    if (!x)
        return 0;
    Shape in = ir_shape(g, x);
    Value row = enlarge(lw, ir_reshape(g, x, SHAPE(1, in.dim[0], in.dim[1])), (int[]){1, size});
    return ir_reshape(g, row, SHAPE(in.dim[0] * size, in.dim[1]));
}

const LayerKind upsample_layer = {
    SCHEMA("upsample", UpsampleOptions, upsample_options,
           .help = "Enlarges an image by repeating its pixels."),
    .lower = upsample_lower,
    .takes_images = true,
};

const LayerKind upsample1d_layer = {
    SCHEMA("upsample1d", UpsampleOptions, upsample1d_options,
           .help = "Lengthens [steps, channels] by repeating its steps."),
    .lower = upsample1d_lower,
    .changes_axes = true,
};
