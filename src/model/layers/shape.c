/* Layers that only move elements. flatten and reshape count them as PyTorch does, an image's
 * channels first, so that the weights of the layers beside them mean the same in both. */
#include "model/layer.h"
#include "model/tensor.h"

static Value rearrange(Graph *g, Value x, Shape shape)
{
    if (ir_shape(g, x).rank == 3)
        x = ir_transpose(g, x, (const int[]){2, 0, 1});
    if (shape.rank != 3)
        return ir_reshape(g, x, shape);
    Value planes = ir_reshape(g, x, SHAPE(shape.dim[2], shape.dim[0], shape.dim[1]));
    return ir_transpose(g, planes, (const int[]){1, 2, 0});
}

static Value flatten_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return rearrange(lw->graph, x, SHAPE(shape_count(ir_shape(lw->graph, x))));
}

typedef struct {
    IntList shape;
} ReshapeOptions;

static const Option reshape_options[] = {
    OPTION(ReshapeOptions, shape, INTS,
           "One sample's new shape, channels last. One size may be -1, for whatever is left.",
           .required = true, .range = "[-1, 1073741824]"),
};

static Value reshape_lower(Lowering *lw, const void *options, Value x)
{
    IntList sizes = ((const ReshapeOptions *)options)->shape;
    Graph *g = lw->graph;
    if (sizes.count > MAX_RANK)
        return graph_fail(g, "this shape has %d axes; the limit is %d", sizes.count, MAX_RANK);
    Shape shape = {.rank = sizes.count};
    int open = -1;
    for (int axis = 0; axis < sizes.count; axis++) {
        if (sizes.items[axis] == 0 || (sizes.items[axis] < 0 && open >= 0))
            return graph_fail(g,
                              "the sizes of a shape must be positive, except that one may be -1");
        open = sizes.items[axis] < 0 ? axis : open;
        shape.dim[axis] = max64(sizes.items[axis], 1);
    }
    int64_t count = shape_count(ir_shape(g, x));
    if (open >= 0)
        shape.dim[open] = max64(count / shape_count(shape), 1);
    if (shape_count(shape) != count)
        return graph_fail(g, "cannot reshape %s, which has %lld elements, to %s",
                          lowering_shape_text(lw, x), (long long)count,
                          shape_text(g->arena, shape));
    return rearrange(g, x, shape);
}

/* Back to the shape that the layer read when it ran forwards. */
static Value rearrange_invert(Lowering *lw, NO_OPTIONS, Value z)
{
    const LayerRow *row = &lw->model->rows.items[lw->site.row];
    if (!row->input.batched)
        return graph_fail(lw->graph,
                          "%s cannot be undone before its network has run forwards, in a loss or "
                          "an earlier output",
                          row->type);
    if (!shape_equal(ir_shape(lw->graph, z), row->shape))
        return graph_fail(lw->graph, "%s gives the shape %s, so it cannot be undone from %s",
                          row->type, shape_text(lw->graph->arena, row->shape),
                          lowering_shape_text(lw, z));
    return rearrange(lw->graph, z, row->input);
}

typedef struct {
    int size[2];
} UpsampleOptions;

static const Option upsample_options[] = {
    OPTION(UpsampleOptions, size, PAIR, "How many times taller and wider.", .fallback = "2",
           .range = "[1, 32768]"),
};

static Value upsample_lower(Lowering *lw, const void *options, Value x)
{
    const int *size = ((const UpsampleOptions *)options)->size;
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, "upsample"))
        return 0;
    Shape in = ir_shape(g, x);
    Value pixels = ir_reshape(g, x, SHAPE(in.dim[0], 1, in.dim[1], 1, in.dim[2]));
    Value blocks = ir_broadcast(
        g, pixels, shape_batched(SHAPE(in.dim[0], size[0], in.dim[1], size[1], in.dim[2])));
    return ir_reshape(g, blocks, SHAPE(in.dim[0] * size[0], in.dim[1] * size[1], in.dim[2]));
}

const LayerKind flatten_layer = {
    {.name = "flatten",
     .help = "All of a sample's elements as one vector, an image's channel by channel."},
    .lower = flatten_lower,
    .changes_axes = true,
    .invert = rearrange_invert,
};

const LayerKind reshape_layer = {
    SCHEMA("reshape", ReshapeOptions, reshape_options,
           .help = "The same elements in another shape, an image's channel by channel."),
    .lower = reshape_lower,
    .changes_axes = true,
    .invert = rearrange_invert,
};

const LayerKind upsample_layer = {
    SCHEMA("upsample", UpsampleOptions, upsample_options,
           .help = "Enlarges an image by repeating its pixels."),
    .lower = upsample_lower,
    .takes_images = true,
};
