/* Layers that put a sample's axes in another order. */
#include "model/layer.h"
#include "model/tensor.h"

static Value transpose_lower(Lowering *lw, NO_OPTIONS, Value x)
{
    return tensor_swap_axes(lw->graph, x, -2, -1);
}

typedef struct {
    IntList axes;
} PermuteOptions;

static const Option permute_options[] = {
    OPTION(PermuteOptions, axes, INTS, "For each axis of the result, the input's axis, from 0.",
           .required = true, .range = "[-8, 7]"),
};

static Value permute_lower(Lowering *lw, const void *options, Value x)
{
    IntList axes = ((const PermuteOptions *)options)->axes;
    return tensor_permute(lw->graph, x, axes.items, axes.count);
}

static Value permute_invert(Lowering *lw, const void *options, Value z)
{
    IntList axes = ((const PermuteOptions *)options)->axes;
    int64_t back[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        back[tensor_axis(lw->graph, z, axes.items[i])] = i;
    return tensor_permute(lw->graph, z, back, axes.count);
}

const LayerKind transpose_layer = {
    {.name = "transpose", .help = "Swaps the last two axes."},
    .lower = transpose_lower,
    .invert = transpose_lower,
};

const LayerKind permute_layer = {
    SCHEMA("permute", PermuteOptions, permute_options, .help = "Puts the axes in another order."),
    .lower = permute_lower,
    .invert = permute_invert,
};
