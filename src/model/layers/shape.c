/* Layers that only move elements. */
#include "model/layer.h"
#include "model/padding.h"
#include "model/tensor.h"

typedef struct {
    IntList shape;
    ElementOrder order;
} ReshapeOptions;

static const Option reshape_options[] = {
    OPTION(ReshapeOptions, shape, INTS,
           "One sample's new shape, channels last. One size may be -1, for whatever is left.",
           .required = true, .range = "[-1, 1073741824]"),
    OPTION(ReshapeOptions, order, CHOICE,
           "How the elements of a shape with three axes are counted: channel by channel, as "
           "PyTorch counts an image's, or as they lie. auto is the first, unless that would "
           "scramble an axis that stays.",
           .fallback = "auto", .choices = CHOICES("auto", "channels_first", "channels_last")),
};

static Value flatten_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return padding_rearrange(lw, x, SHAPE(shape_count(ir_shape(lw->graph, x))),
                             ORDER_CHANNELS_FIRST);
}

static Value reshape_lower(Lowering *lw, const void *options, Value x)
{
    const ReshapeOptions *opt = options;
    Graph *g = lw->graph;
    Shape shape = tensor_new_shape(g, x, opt->shape.items, opt->shape.count);
    return padding_rearrange(lw, x, shape, opt->order);
}

/* Back to the shape that the layer read when it ran forwards. */
static Value rearrange_back(Lowering *lw, Value z, ElementOrder order)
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
    return tensor_rearrange(lw->graph, z, row->input, order);
}

static Value flatten_invert(Lowering *lw, NO_OPTIONS, Value z)
{
    return rearrange_back(lw, z, ORDER_CHANNELS_FIRST);
}

static Value reshape_invert(Lowering *lw, const void *options, Value z)
{
    return rearrange_back(lw, z, ((const ReshapeOptions *)options)->order);
}

const LayerKind flatten_layer = {
    {.name = "flatten",
     .help = "All of a sample's elements as one vector, an image's channel by channel."},
    .lower = flatten_lower,
    .changes_axes = true,
    .invert = flatten_invert,
};

const LayerKind reshape_layer = {
    SCHEMA("reshape", ReshapeOptions, reshape_options,
           .help = "The same elements in another shape."),
    .lower = reshape_lower,
    .changes_axes = true,
    .invert = reshape_invert,
};
