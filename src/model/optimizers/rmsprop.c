#include "model/optimizers/rule.h"
#include "model/tensor.h"

typedef struct {
    Rates rates;
    double alpha, eps, momentum;
} RmspropOptions;

static const Option rmsprop_options[] = {
    RATES_OPTIONS(RmspropOptions, "1e-2", "0"),
    OPTION(RmspropOptions, alpha, NUMBER, "Decay of the average of the squared gradient.",
           .fallback = "0.99", .range = "[0, 1)"),
    OPTION(RmspropOptions, eps, NUMBER, "Added to the denominator.", .fallback = "1e-8",
           .range = "(0, 1e30]"),
    OPTION(RmspropOptions, momentum, NUMBER, "The share of the last update that carries on.",
           .fallback = "0", .range = "[0, 1)"),
};

static Value rmsprop_rule(const Update *update, const void *options)
{
    const RmspropOptions *opt = options;
    Graph *g = update->lw->graph;
    Value gradient = update_penalized_gradient(update);
    Value square = update_running_sum(update, "square_avg", ir_const(g, opt->alpha),
                                      ir_scale(g, tensor_square(g, gradient), 1 - opt->alpha));
    Value direction = ir_div(g, gradient, ir_shift(g, ir_sqrt(g, square), opt->eps));
    if (opt->momentum > 0)
        direction = update_running_sum(update, "momentum_buffer",
                                       update_number(update, opt->momentum), direction);
    return ir_sub(g, update->weight, ir_mul(g, update->lr, direction));
}

const OptimizerKind rmsprop_optimizer = {
    SCHEMA("rmsprop", RmspropOptions, rmsprop_options,
           .help = "Divides the gradient by its running root mean square."),
    .rule = rmsprop_rule,
};
