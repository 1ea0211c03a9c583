#include "model/optimizers/rule.h"
#include "model/tensor.h"

#include <math.h>

typedef struct {
    Rates rates;
    NumberList betas;
    double eps;
} AdamOptions;

#define MOMENT_OPTIONS                                                                             \
    OPTION(AdamOptions, betas, NUMBERS,                                                            \
           "Decay of the averages of the gradient and of its square.", .fallback = "[0.9, 0.999]", \
           .length = 2, .range = "[0, 1)"),                                                        \
        OPTION(AdamOptions, eps, NUMBER, "Added to the denominator.", .fallback = "1e-8",          \
               .range = "(0, 1e30]")

static const Option adam_options[] = {RATES_OPTIONS(AdamOptions, "1e-3", "0"), MOMENT_OPTIONS};
static const Option adamw_options[] = {RATES_OPTIONS(AdamOptions, "1e-3", "0.01"), MOMENT_OPTIONS};

/* 1 - beta^count. Written so, it would lose four of a float's seven digits for beta = 0.999. */
static Value bias_correction(Graph *g, double beta, Value count)
{
    return beta == 0 ? ir_const(g, 1) : ir_neg(g, ir_expm1(g, ir_scale(g, count, log(beta))));
}

static Value adam_change(const Update *update, const AdamOptions *opt, Value gradient)
{
    Graph *g = update->lw->graph;
    const double *beta = opt->betas.items;
    Value mean = update_running_sum(update, "exp_avg", ir_const(g, beta[0]),
                                    ir_scale(g, gradient, 1 - beta[0]));
    Value square = update_running_sum(update, "exp_avg_sq", ir_const(g, beta[1]),
                                      ir_scale(g, tensor_square(g, gradient), 1 - beta[1]));
    Value rate = ir_div(g, update->lr, bias_correction(g, beta[0], update->count));
    Value unbias = tensor_inverse_deviation(g, bias_correction(g, beta[1], update->count), 0);
    Value spread = ir_shift(g, ir_mul(g, ir_sqrt(g, square), unbias), opt->eps);
    return ir_mul(g, rate, ir_div(g, mean, spread));
}

static Value adam_rule(const Update *update, const void *options)
{
    return ir_sub(update->lw->graph, update->weight,
                  adam_change(update, options, update_penalized_gradient(update)));
}

static Value adamw_rule(const Update *update, const void *options)
{
    Value weight = update_decayed(update, update->weight);
    return ir_sub(update->lw->graph, weight, adam_change(update, options, update->gradient));
}

Value adamw_default_rule(const Update *update, __attribute__((unused)) const void *options)
{
    static const double betas[] = {0.9, 0.999};
    return adamw_rule(update, &(AdamOptions){.betas = {betas, COUNT_OF(betas)}, .eps = 1e-8});
}

const OptimizerKind adam_optimizer = {
    SCHEMA("adam", AdamOptions, adam_options,
           .help = "Adam, with weight decay added to the gradient."),
    .rule = adam_rule,
};

const OptimizerKind adamw_optimizer = {
    SCHEMA("adamw", AdamOptions, adamw_options,
           .help = "Adam, with weight decay applied to the weights directly."),
    .rule = adamw_rule,
};
