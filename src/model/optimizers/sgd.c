#include "model/optimizers/rule.h"

typedef struct {
    Rates rates;
    double momentum;
    bool nesterov;
} SgdOptions;

static const Option sgd_options[] = {
    RATES_OPTIONS(SgdOptions, "1e-3", "0"),
    OPTION(SgdOptions, momentum, NUMBER, "The share of the last update that carries on.",
           .fallback = "0", .range = "[0, 1)"),
    OPTION(SgdOptions, nesterov, BOOL, "Use Nesterov's momentum.", .fallback = "false"),
};

static Value sgd_rule(const Update *update, const void *options)
{
    const SgdOptions *opt = options;
    Graph *g = update->lw->graph;
    Value direction = update_penalized_gradient(update);
    if (opt->momentum > 0) {
        Value momentum = update_number(update, opt->momentum);
        Value velocity = update_running_sum(update, "momentum_buffer", momentum, direction);
        direction = opt->nesterov ? ir_add(g, direction, ir_mul(g, velocity, momentum)) : velocity;
    }
    return ir_sub(g, update->weight, ir_mul(g, update->lr, direction));
}

static bool sgd_check(const void *options, const Tree *tree, Error *error)
{
    const SgdOptions *opt = options;
    if (opt->nesterov && opt->momentum == 0)
        return error_at(error, tree_position(tree, "nesterov"),
                        "'nesterov' needs a momentum; add 'momentum: 0.9'");
    return true;
}

const OptimizerKind sgd_optimizer = {
    SCHEMA("sgd", SgdOptions, sgd_options, .help = "Stochastic gradient descent."),
    .rule = sgd_rule,
    .check = sgd_check,
};
