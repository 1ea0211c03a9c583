#include "model/layer.h"

typedef struct {
    const Tree *tree;
    IntList shape;
    double init, std;
} ParameterOptions;

static const Option parameter_options[] = {
    OPTION_SOURCE(ParameterOptions, tree),
    OPTION(ParameterOptions, shape, INTS,
           "Its shape; [] for a single number. The default is that of the layer's input.",
           .range = "[1, 1073741824]"),
    OPTION(ParameterOptions, init, NUMBER,
           "The value that each element starts from, before any noise.", .range = "[-1e30, 1e30]"),
    OPTION(ParameterOptions, std, NUMBER,
           "The deviation of the normal noise on that. The default is 0 with `init`, else 0.02.",
           .range = "[0, 1e30]"),
};

static Value parameter_lower(Lowering *lw, const void *options, Value x)
{
    const ParameterOptions *opt = options;
    Graph *g = lw->graph;
    if (opt->shape.count > MAX_RANK)
        return graph_fail(g, "this shape has %d axes; the limit is %d", opt->shape.count, MAX_RANK);
    Shape shape = tree_get(opt->tree, "shape") ? (Shape){.rank = opt->shape.count} : ir_shape(g, x);
    for (int axis = 0; axis < opt->shape.count; axis++)
        shape.dim[axis] = opt->shape.items[axis];
    shape.batched = false;
    bool stated = tree_get(opt->tree, "init") || tree_get(opt->tree, "std");
    Init init = {INIT_NORMAL, opt->init, .spread = stated ? opt->std : 0.02};
    int slot = lowering_layer_slot(lw, (Slot){"weight", SLOT_PARAMETER, shape, .init = init});
    return ir_broadcast(g, lowering_read(lw, slot), shape_batched(shape));
}

const LayerKind parameter_layer = {
    SCHEMA("parameter", ParameterOptions, parameter_options,
           .help = "A learned tensor, the same for every sample."),
    .lower = parameter_lower,
};
