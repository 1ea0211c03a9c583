/* Layers that join other layers. */
#include "model/expression.h"
#include "model/network.h"
#include "model/padding.h"

static Value add_merge(Lowering *lw, Value a, Value b)
{
    return ir_add(lw->graph, a, b);
}

typedef struct {
    VariantList layers, shortcut;
} BlockOptions;

#define LAYERS_OPTION                                                                              \
    OPTION(BlockOptions, layers, VARIANTS, "The layers within it.", .required = true,              \
           .variants = &layer_variants)

static const Option sequence_options[] = {LAYERS_OPTION};

static const Option residual_options[] = {
    LAYERS_OPTION,
    OPTION(BlockOptions, shortcut, VARIANTS, "Layers that bring the input to the result's shape.",
           .variants = &layer_variants),
};

static Value sequence_lower(Lowering *lw, const void *options, Value x)
{
    return layers_lower(lw, ((const BlockOptions *)options)->layers, x);
}

static Value sequence_invert(Lowering *lw, const void *options, Value z)
{
    return layers_invert(lw, ((const BlockOptions *)options)->layers, z);
}

static VariantList sequence_parts(const void *options)
{
    return ((const BlockOptions *)options)->layers;
}

static Value residual_lower(Lowering *lw, const void *options, Value x)
{
    const BlockOptions *opt = options;
    Graph *g = lw->graph;
    Value branch = layers_lower(lw, opt->layers, x);
    lw->site.path = path_within(g->arena, lw->site.path, "shortcut");
    Value skipped = layers_lower(lw, opt->shortcut, x);
    if (!shape_equal(ir_shape(g, branch), ir_shape(g, skipped)))
        return graph_fail(g,
                          "residual cannot add its layers' %s to %s; give it a 'shortcut' of the "
                          "same shape, such as a conv with 'kernel: 1'",
                          lowering_shape_text(lw, branch), lowering_shape_text(lw, skipped));
    return ir_add(g, branch, skipped);
}

typedef struct {
    const Expr *value;
} ExprOptions;

static const Option expr_options[] = {
    OPTION(ExprOptions, value, EXPR, "An expression, in which `input` is what the layer reads.",
           .required = true),
};

static Value expr_lower(Lowering *lw, const void *options, __attribute__((unused)) Value x)
{
    return ir_batched(lw->graph, expression_lower(lw, ((const ExprOptions *)options)->value));
}

const LayerKind concat_layer = {
    {.name = "concat", .help = "Joins the channels of the inputs that `from` names."},
    .merge = padding_join,
};

const LayerKind add_layer = {
    {.name = "add", .help = "The sum of the inputs that `from` names."},
    .merge = add_merge,
};

const LayerKind sequence_layer = {
    SCHEMA("sequence", BlockOptions, sequence_options,
           .help = "Several layers as one, to name or to repeat."),
    .lower = sequence_lower,
    .invert = sequence_invert,
    .parts = sequence_parts,
};

const LayerKind residual_layer = {
    SCHEMA("residual", BlockOptions, residual_options,
           .help = "Its layers' result plus its input."),
    .lower = residual_lower,
};

const LayerKind expr_layer = {
    SCHEMA("expr", ExprOptions, expr_options, .help = "The value of an expression."),
    .lower = expr_lower,
};
