#include "model/layers/weights.h"
#include "model/padding.h"
#include "model/scope.h"
#include "model/tensor.h"

typedef struct {
    int units;
    MatrixOptions matrix;
    const char *tied;
} DenseOptions;

static const Option dense_options[] = {
    OPTION(DenseOptions, units, INT, "Outputs.", .required = true, .range = "[1, inf)"),
    OPTION_INCLUDE(DenseOptions, matrix, &matrix_schema),
    OPTION(DenseOptions, tied, STRING,
           "An earlier embedding, whose table serves as the weight. `units` is then its count."),
};

static Value tied_weight(Lowering *lw, const DenseOptions *opt, Value x)
{
    Graph *g = lw->graph;
    Node lookup = *graph_node(g, scope_find(lw, opt->tied));
    if (lookup.op != OP_LOOKUP)
        return graph_fail(g, "'tied' must name an embedding with no activation, and %s is not one",
                          opt->tied);
    if (opt->matrix.std > 0)
        return graph_fail(g, "a tied layer has no weight of its own, so give 'std' to %s",
                          opt->tied);
    Shape wanted = SHAPE(opt->units, shape_channels(ir_shape(g, x)));
    if (!shape_equal(ir_shape(g, lookup.in[0]), wanted))
        return graph_fail(g,
                          "this layer needs a weight of %s, but the table of %s is %s; its 'units' "
                          "must be the embedding's count, and its input the embedding's size",
                          shape_text(g->arena, wanted), opt->tied,
                          lowering_shape_text(lw, lookup.in[0]));
    return lookup.in[0];
}

static Value dense_lower(Lowering *lw, const void *options, Value x)
{
    const DenseOptions *opt = options;
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, x, "dense"))
        return 0;
    x = padding_fill_along(lw, x, -1, 0);
    if (!opt->tied)
        return weights_dense(lw, "", &opt->matrix, opt->units, x);
    Value weight = tied_weight(lw, opt, x);
    return weights_add_bias(lw, &opt->matrix.weights, weight, ir_matmul(g, x, weight));
}

const LayerKind dense_layer = {
    SCHEMA("dense", DenseOptions, dense_options,
           .help = "A fully connected layer, on the last axis."),
    .lower = dense_lower,
};
