#include "model/expression.h"

#include "base/suggest.h"
#include "model/network.h"
#include "model/operands.h"
#include "model/padding.h"
#include "model/scope.h"
#include "model/scores.h"
#include "model/subscript.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <float.h>
#include <math.h>

static Value *lower_arguments(Lowering *lw, const Expr *expr, int count)
{
    Value *args = ARENA_ARRAY(lw->graph->arena, Value, count);
    for (int i = 0; i < count; i++)
        args[i] = expression_lower(lw, expr->args[i]);
    return args;
}

/* Stacks the items along a new first axis. One of shape [1] counts as a number. */
static Value lower_list(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    if (config_is_constant(lw->model->config, expr))
        return lowering_constant(lw, expr);
    Value *items = lower_arguments(lw, expr, expr->count);
    Value list = 0;
    for (int i = 0; i < expr->count; i++) {
        Shape shape = ir_shape(g, items[i]);
        if (shape.rank > 1)
            return graph_fail(g, "a list holds numbers or vectors, but item %d has the shape %s",
                              i + 1, shape_text(g->arena, shape));
        bool number = shape_count(shape) == 1 && expr->args[i]->kind != EXPR_LIST;
        Value row = ir_reshape(g, items[i], number ? SHAPE(1) : SHAPE(1, shape.dim[0]));
        list = i ? ir_concat(g, list, row, 0) : row;
    }
    return list;
}

/* Small whole powers are products, which are quick and are defined for a negative base. */
static Value lower_power(Lowering *lw, Value base, Value exponent)
{
    Graph *g = lw->graph;
    double power;
    if (ir_is_const(g, exponent, &power) && power == 0.5)
        function_check_root(lw, base);
    if (!ir_is_const(g, exponent, &power) || ir_shape(g, exponent).rank > 0 ||
        (power != 2 && power != 3 && power != 4))
        return ir_pow(g, padding_fill(lw, base, 1), exponent);
    Value square = ir_mul(g, base, base);
    return power == 2 ? square : ir_mul(g, square, power == 3 ? base : square);
}

/* Not the negation of b < a, which would hold for a NaN. */
static Value at_most(Graph *g, Value a, Value b)
{
    return ir_add(g, ir_less(g, a, b), ir_equal(g, a, b));
}

static Value apply_operator(Lowering *lw, ExprKind kind, const Value *args)
{
    Graph *g = lw->graph;
    switch (kind) {
    case EXPR_NEGATE:
        return ir_neg(g, args[0]);
    case EXPR_ADD:
        return ir_add(g, args[0], args[1]);
    case EXPR_SUBTRACT:
        return ir_sub(g, args[0], args[1]);
    case EXPR_MULTIPLY:
        return ir_mul(g, args[0], args[1]);
    case EXPR_DIVIDE:
        return ir_div(g, args[0], padding_fill(lw, args[1], 1)); /* so that padding stays finite */
    case EXPR_LESS:
        return ir_less(g, args[0], args[1]);
    case EXPR_GREATER:
        return ir_less(g, args[1], args[0]);
    case EXPR_AT_MOST:
        return at_most(g, args[0], args[1]);
    case EXPR_AT_LEAST:
        return at_most(g, args[1], args[0]);
    case EXPR_EQUAL:
        return ir_equal(g, args[0], args[1]);
    case EXPR_UNEQUAL:
        return ir_sub(g, ir_const(g, 1), ir_equal(g, args[0], args[1]));
    default:
        return lower_power(lw, args[0], args[1]);
    }
}

static Value lower_arithmetic(Lowering *lw, const Expr *expr)
{
    Value *args = lower_arguments(lw, expr, expr->count);
    for (int i = 0; i < expr->count; i++)
        function_check_numbering(lw, args[i], args[expr->count - 1 - i]);
    operands_line_up(lw, expr, args);
    Value result = apply_operator(lw, expr->kind, args);
    for (int i = 0; i < expr->count; i++)
        target_pass_counted(lw, args[i], result);
    return result;
}

static int count_positional(const Expr *call)
{
    int count = 0;
    while (count < call->count && call->args[count]->kind != EXPR_KEYWORD)
        count++;
    return count;
}

static Value call_function(Lowering *lw, const Function *function, const Expr *expr)
{
    Call call = {.function = function, .exprs = expr->args, .count = count_positional(expr)};
    if (call.count < function->least || call.count > function->most)
        return graph_fail(lw->graph, "%s cannot take %d argument%s; write %s(%s)", function->name,
                          call.count, call.count == 1 ? "" : "s", function->name, function->usage);
    for (int i = call.count; i < expr->count; i++)
        call_add_keyword(lw, &call, expr->args[i]);
    Value *args = function->lazy ? NULL : lower_arguments(lw, expr, call.count);
    if (args && call.count == expr->count && (function->elementwise || function->op))
        operands_line_up(lw, expr, args);
    call.args = args;
    return function_apply(lw, &call);
}

/* Arguments after the first are the activation's options, by name or in their order. */
static Value call_activation(Lowering *lw, const LayerKind *kind, const Expr *expr)
{
    if (count_positional(expr) < 1 || expr->count > 1 + kind->schema.count)
        return graph_fail(lw->graph, "%s cannot take %d arguments; write %s(x)", kind->schema.name,
                          expr->count, kind->schema.name);
    Error error;
    const void *options =
        activation_options(lw->model->config, kind, expr->args + 1, expr->count - 1, &error);
    if (!options)
        return lowering_fail(lw, &error);
    Value x = expression_lower(lw, expr->args[0]);
    Value result = kind->lower(lw, options, x);
    target_pass_counted(lw, x, result);
    return result;
}

static Value lower_call(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    const Network *network = model_network(lw->model, expr->name);
    if (network && expr->count != network->inputs.count)
        return graph_fail(g, "'%s' has %d input%s, but is given %d", network->name,
                          network->inputs.count, network->inputs.count == 1 ? "" : "s",
                          expr->count);
    if (network)
        return network_call(lw, network, lower_arguments(lw, expr, expr->count));
    const Function *function = function_find(expr->name);
    if (function)
        return call_function(lw, function, expr);
    const LayerKind *activation = activation_find(expr->name);
    if (activation)
        return call_activation(lw, activation, expr);

    Suggestion suggestion = {.word = expr->name};
    VEC_EACH (known, lw->model->networks)
        suggestion_offer(&suggestion, known->name);
    for (int i = 0; function_at(i); i++)
        suggestion_offer(&suggestion, function_at(i)->name);
    for (int i = 0; layer_kind_at(i); i++)
        if (activation_find(layer_kind_at(i)->schema.name))
            suggestion_offer(&suggestion, layer_kind_at(i)->schema.name);
    return graph_fail(g, "unknown function or network '%s'%s", expr->name,
                      suggestion_text(g->arena, &suggestion));
}

/* A layer's result has a batch axis even if it is a free parameter. Without that axis, what is
 * computed from it alone is computed once, and a product takes it as a weight. */
static Value once_for_all_rows(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    bool repeats_rows = node->op == OP_BROADCAST &&
                        shape_equal(shape_batched(ir_shape(g, node->in[0])), node->shape);
    return repeats_rows ? node->in[0] : x;
}

static Value lower_kind(Lowering *lw, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        return lowering_constant(lw, expr);
    case EXPR_NAME:
        return once_for_all_rows(lw->graph, scope_find(lw, expr->name));
    case EXPR_CALL:
        return lower_call(lw, expr);
    case EXPR_LIST:
        return lower_list(lw, expr);
    case EXPR_SUBSCRIPT:
        return subscript_apply(lw, expr, expression_lower(lw, expr->args[0]));
    case EXPR_KEYWORD:
        return graph_fail(lw->graph, "a network takes its arguments in order, without names");
    default:
        return lower_arithmetic(lw, expr);
    }
}

Value expression_lower(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    if (!lowering_descend(lw))
        return 0;
    Position outer = g->position;
    g->position = expr->position;
    Value value = lower_kind(lw, expr);
    scores_follow_softmax(lw, value);
    double number;
    if (ir_is_const(g, value, &number) && !(fabs(number) <= FLT_MAX))
        graph_fail(g, "%s is not a finite number", expr_format(g->arena, expr));
    g->position = outer;
    lw->nesting--;
    return g->failed ? 0 : value;
}

const Function *expression_function(const Expr *expr)
{
    return expr->kind == EXPR_NAME || expr->kind == EXPR_CALL ? function_find(expr->name) : NULL;
}
