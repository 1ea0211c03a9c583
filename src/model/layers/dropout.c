#include "model/layers/dropout.h"

typedef struct {
    double rate;
} DropoutOptions;

static const Option dropout_options[] = {
    OPTION(DropoutOptions, rate, NUMBER, "The chance that an element is dropped.",
           .fallback = "0.5", .range = "[0, 1)"),
};

Value dropout_apply(Lowering *lw, Value x, double rate)
{
    Graph *g = lw->graph;
    if (rate == 0 || !lowering_trains(lw, NULL))
        return x;
    Value dropped = ir_less(g, lowering_uniform(lw, ir_shape(g, x), "dropout"), ir_const(g, rate));
    return ir_select(g, dropped, ir_const(g, 0), ir_scale(g, x, 1 / (1 - rate)));
}

static Value dropout_lower(Lowering *lw, const void *options, Value x)
{
    return dropout_apply(lw, x, ((const DropoutOptions *)options)->rate);
}

const LayerKind dropout_layer = {
    SCHEMA("dropout", DropoutOptions, dropout_options,
           .help = "In training, zeroes elements at random and scales up the rest."),
    .lower = dropout_lower,
};
