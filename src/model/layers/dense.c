#include "model/layers/weights.h"
#include "model/tensor.h"

typedef struct {
    int units;
    WeightOptions weights;
} DenseOptions;

static const Option dense_options[] = {
    OPTION(DenseOptions, units, INT, "Outputs.", .required = true, .range = "[1, inf)"),
    OPTION_INCLUDE(DenseOptions, weights, &weight_schema),
};

static Value dense_lower(Lowering *lw, const void *options, Value x)
{
    const DenseOptions *opt = options;
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, x, "dense"))
        return 0;
    Shape shape = SHAPE(opt->units, shape_channels(ir_shape(g, x)));
    Value weight = weights_make(lw, "weight", shape, opt->weights.init);
    return weights_add_bias(lw, &opt->weights, weight, ir_matmul(g, x, weight));
}

const LayerKind dense_layer = {
    SCHEMA("dense", DenseOptions, dense_options,
           .help = "A fully connected layer, on the last axis."),
    .lower = dense_lower,
};
