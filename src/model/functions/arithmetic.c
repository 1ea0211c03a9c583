#include "model/function.h"
#include "model/padding.h"

/* Padding must stay finite, and so must its gradient. */
static Value scalar_lower(Lowering *lw, const Call *call)
{
    Op op = call->function->op;
    Value x = call->args[0];
    if (op == OP_SQRT)
        function_check_root(lw, x);
    return ir_scalar(lw->graph, op, op == OP_SQRT || op == OP_LOG ? padding_fill(lw, x, 1) : x, 0,
                     0);
}

static Value clamp_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    return ir_min(g, ir_max(g, call->args[0], call->args[1]), call->args[2]);
}

static Value where_lower(Lowering *lw, const Call *call)
{
    return ir_select(lw->graph, call->args[0], call->args[1], call->args[2]);
}

/* Outside training nothing is augmented, so there it is the field itself. */
static Value original_lower(Lowering *lw, const Call *call)
{
    Facts facts = *lowering_facts(lw, call->args[0]);
    if (facts.original)
        return facts.original;
    return facts.field ? call->args[0]
                       : graph_fail(lw->graph, "original takes a field, as in original(x)");
}

static Value stop_grad_lower(Lowering *lw, const Call *call)
{
    return ir_stop_grad(lw->graph, call->args[0]);
}

const Function exp_function = {"exp", "x", 1, 1, scalar_lower, .op = OP_EXP};
const Function log_function = {"log", "x", 1, 1, scalar_lower, .op = OP_LOG};
const Function sqrt_function = {"sqrt", "x", 1, 1, scalar_lower, .op = OP_SQRT};
const Function abs_function = {"abs", "x", 1, 1, scalar_lower, .op = OP_ABS};
const Function floor_function = {"floor", "x", 1, 1, scalar_lower, .op = OP_FLOOR};
const Function sin_function = {"sin", "x", 1, 1, scalar_lower, .op = OP_SIN};
const Function cos_function = {"cos", "x", 1, 1, scalar_lower, .op = OP_COS};
const Function clamp_function = {"clamp", "x, low, high", 3, 3, clamp_lower, .elementwise = true};
const Function stop_grad_function = {"stop_grad", "x", 1, 1, stop_grad_lower, .elementwise = true};
const Function original_function = {"original", "field", 1, 1, original_lower, .elementwise = true};

const Function where_function = {
    .name = "where",
    .usage = "condition, a, b",
    .least = 3,
    .most = 3,
    .lower = where_lower,
    .elementwise = true,
};
