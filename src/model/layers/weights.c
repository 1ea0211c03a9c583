#include "model/layers/weights.h"

#include <math.h>

static const Option weight_options[] = {
    OPTION(WeightOptions, bias, BOOL, "Add a learned bias.", .fallback = "true"),
    OPTION(WeightOptions, init, CHOICE,
           "How the weight starts. The bias starts at zero, except under pytorch, which draws both "
           "as PyTorch's layers do. With identity the first outputs copy the inputs, and the rest "
           "are as under pytorch. With whiten, a conv decorrelates the first batch's patches.",
           .fallback = "glorot_uniform",
           .choices =
               CHOICES("glorot_uniform", "glorot_normal", "he_uniform", "he_normal",
                       "lecun_uniform", "lecun_normal", "pytorch", "zeros", "identity", "whiten")),
};

const Schema weight_schema = SCHEMA("weights", WeightOptions, weight_options, .help = "");

static const Option matrix_options[] = {
    OPTION_INCLUDE(MatrixOptions, weights, &weight_schema),
    OPTION(MatrixOptions, std, NUMBER,
           "In place of `init`, start the weight as normal noise of this deviation.",
           .range = "(0, 1e30]"),
};

const Schema matrix_schema = SCHEMA("weights", MatrixOptions, matrix_options, .help = "");

static Init uniform(double variance)
{
    return (Init){INIT_UNIFORM, .spread = sqrt(3 * variance)};
}

static Init normal(double variance)
{
    return (Init){INIT_NORMAL, .spread = sqrt(variance)};
}

static Init scheme_init(InitScheme scheme, Shape shape)
{
    double count = (double)shape_count(shape);
    double fan_in = count / (double)shape.dim[0];
    double fan_out = count / (double)shape_channels(shape);
    switch (scheme) {
    case SCHEME_GLOROT_UNIFORM:
        return uniform(2 / (fan_in + fan_out));
    case SCHEME_GLOROT_NORMAL:
        return normal(2 / (fan_in + fan_out));
    case SCHEME_HE_UNIFORM:
        return uniform(2 / fan_in);
    case SCHEME_HE_NORMAL:
        return normal(2 / fan_in);
    case SCHEME_LECUN_UNIFORM:
        return uniform(1 / fan_in);
    case SCHEME_LECUN_NORMAL:
        return normal(1 / fan_in);
    case SCHEME_PYTORCH:
    case SCHEME_IDENTITY:
        return uniform(1 / (3 * fan_in));
    default:
        return (Init){0};
    }
}

static Value make_weight(Lowering *lw, Slot slot, InitScheme scheme, int groups)
{
    if (scheme == SCHEME_WHITEN)
        return graph_fail(lw->graph, "only a conv layer over images can start by whitening");
    Init drawn = scheme_init(scheme, slot.shape);
    slot.init.kind = drawn.kind;
    slot.init.spread = drawn.spread;
    slot.init.identity_groups = scheme == SCHEME_IDENTITY ? groups : 0;
    return lowering_read(lw, lowering_layer_slot(lw, slot));
}

Value weights_make(Lowering *lw, const char *name, Shape shape, InitScheme scheme)
{
    return make_weight(lw, (Slot){.name = name, .shape = shape}, scheme, 1);
}

Value weights_make_filter(Lowering *lw, const char *name, Shape shape, InitScheme scheme,
                          int groups)
{
    return make_weight(lw, (Slot){.name = name, .shape = shape, .filter = true}, scheme, groups);
}

Value weights_make_causal_filter(Lowering *lw, const char *name, Shape shape, InitScheme scheme,
                                 int groups)
{
    Slot slot = {.name = name, .shape = shape, .init.through_last_tap = true, .filter = true};
    return make_weight(lw, slot, scheme, groups);
}

Value weights_add_bias(Lowering *lw, const WeightOptions *options, Value weight, Value y)
{
    Graph *g = lw->graph;
    if (!options->bias || g->failed)
        return y;
    Init init = {0};
    if (options->init == SCHEME_PYTORCH)
        init = scheme_init(SCHEME_PYTORCH, ir_shape(g, weight));
    return ir_add(g, y,
                  lowering_parameter(lw, "bias", SHAPE(shape_channels(ir_shape(g, y))), init));
}

Projection weights_projection(Lowering *lw, const char *prefix, const MatrixOptions *options,
                              int64_t units, int64_t inputs)
{
    Arena *arena = lw->graph->arena;
    Shape shape = SHAPE(units, inputs);
    const char *name = arena_format(arena, "%sweight", prefix);
    InitScheme scheme = options->weights.init;
    if (options->std > 0 && scheme != SCHEME_GLOROT_UNIFORM)
        graph_fail(lw->graph, "'std' takes the place of 'init', so give only one of them");
    Factors lora = lora_adapt(lw, prefix, shape);
    Projection projection = {
        .lora = lora,
        .weight = options->std > 0 ? lowering_parameter(lw, name, shape,
                                                        (Init){INIT_NORMAL, .spread = options->std})
                                   : weights_make(lw, name, shape, scheme)};
    Init init =
        scheme == SCHEME_PYTORCH && !options->zero_bias ? scheme_init(scheme, shape) : (Init){0};
    if (options->weights.bias)
        projection.bias =
            lowering_parameter(lw, arena_format(arena, "%sbias", prefix), SHAPE(units), init);
    return projection;
}

Value weights_project(Lowering *lw, Projection projection, Value x)
{
    Graph *g = lw->graph;
    Value y = ir_matmul(g, x, projection.weight);
    y = projection.bias ? ir_add(g, y, projection.bias) : y;
    if (!projection.lora.up)
        return y;
    return ir_add(g, y, ir_matmul(g, ir_matmul(g, x, projection.lora.down), projection.lora.up));
}

Value weights_dense(Lowering *lw, const char *prefix, const MatrixOptions *options, int64_t units,
                    Value x)
{
    int64_t inputs = shape_channels(ir_shape(lw->graph, x));
    return weights_project(lw, weights_projection(lw, prefix, options, units, inputs), x);
}

Affine weights_make_affine(Lowering *lw, Value x)
{
    Shape shape = SHAPE(shape_channels(ir_shape(lw->graph, x)));
    Value weight = lowering_parameter(lw, "weight", shape, (Init){.mean = 1});
    return (Affine){weight, lowering_parameter(lw, "bias", shape, (Init){0})};
}

Value weights_affine(Lowering *lw, Value x)
{
    Affine affine = weights_make_affine(lw, x);
    return ir_rescale(lw->graph, x, affine.weight, ir_const(lw->graph, 1), affine.bias);
}
