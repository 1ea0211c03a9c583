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
    /* Literals stay out of the kernels' code, so a sweep's trials can share that. */
    Value chance = ir_literal(g, (Shape){0}, &(float){(float)rate});
    Value scale = ir_literal(g, (Shape){0}, &(float){(float)(1 / (1 - rate))});
    Value dropped = ir_less(g, lowering_uniform(lw, ir_shape(g, x), "dropout"), chance);
    return ir_select(g, dropped, ir_const(g, 0), ir_mul(g, x, scale));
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
