#include "model/expression.h"

#include "base/suggest.h"
#include "config/values.h"
#include "model/network.h"
#include "model/scope.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <float.h>
#include <math.h>
#include <string.h>

Value expression_constant(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    Constant constant;
    Error error;
    if (!config_constant(lw->model->config, expr, &constant, &error))
        return lowering_fail(lw, &error);
    Shape shape =
        constant.rank == 2 ? SHAPE(constant.rows, constant.columns) : SHAPE(constant.columns);
    float *values = ARENA_ARRAY(g->arena, float, shape_count(shape));
    for (int64_t i = 0; i < shape_count(shape); i++) {
        if (fabs(constant.values[i]) > FLT_MAX)
            return graph_fail(g, "%g is too large for a 32-bit float", constant.values[i]);
        values[i] = (float)constant.values[i];
    }
    return constant.rank == 0 ? ir_const(g, constant.values[0]) : ir_literal(g, shape, values);
}

static Value *lower_arguments(Lowering *lw, const Expr *expr)
{
    Value *args = ARENA_ARRAY(lw->graph->arena, Value, expr->count);
    for (int i = 0; i < expr->count; i++)
        args[i] = expression_lower(lw, expr->args[i]);
    return args;
}

/* Stacks the items along a new first axis. One of shape [1] counts as a number. */
static Value lower_list(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    if (config_is_constant(lw->model->config, expr))
        return expression_constant(lw, expr);
    Value *items = lower_arguments(lw, expr);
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

/* A bound as Python reads it: a negative one counts from the end. */
static int64_t read_bound(Lowering *lw, const Expr *expr, int64_t absent, int64_t channels)
{
    int64_t bound = absent;
    Error error;
    if (expr && !config_integer(lw->model->config, expr, &bound, &error))
        lowering_fail(lw, &error);
    return bound < 0 ? bound + channels : bound;
}

static Value lower_subscript(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    Value x = expression_lower(lw, expr->args[0]);
    Shape shape = ir_shape(g, x);
    if (shape.rank == 0)
        return graph_fail(g, "this is a single number, which has no channels to select");
    int64_t channels = shape_channels(shape);
    int64_t start = read_bound(lw, expr->args[1], 0, channels);
    int64_t stop = expr->kind == EXPR_SLICE ? read_bound(lw, expr->args[2], channels, channels)
                                            : min64(start, channels) + 1;
    if (start < 0 || start >= stop || stop > channels)
        return graph_fail(g, "%s selects nothing, or goes past the %lld channels of the shape %s",
                          expr_format(g->arena, expr), (long long)channels,
                          shape_text(g->arena, shape));
    Value part = ir_slice(g, x, -1, start, stop);
    shape.rank--;
    if (expr->kind == EXPR_INDEX)
        part = ir_reshape(g, part, shape);
    int classes = lowering_facts(lw, x)->classes;
    lowering_facts(lw, part)->classes = classes;
    target_pass_counted(lw, x, part);
    return part;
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
        return ir_pow(g, base, exponent);
    Value square = ir_mul(g, base, base);
    return power == 2 ? square : ir_mul(g, square, power == 3 ? base : square);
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
        return ir_div(g, args[0], args[1]);
    default:
        return lower_power(lw, args[0], args[1]);
    }
}

/* A field of [height, width], such as a mask, meets an image pixel by pixel. Broadcasting would
 * line its width up with the channels. */
static Value as_image_beside(Lowering *lw, Value x, Value other)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Shape image = ir_shape(g, other);
    if (!lowering_facts(lw, x)->field || shape.rank != 2 || image.rank != 3 || image.dim[2] != 1 ||
        shape.dim[0] != image.dim[0] || shape.dim[1] != image.dim[1])
        return x;
    Value pixels = ir_reshape(g, x, image);
    target_pass_counted(lw, x, pixels);
    return pixels;
}

static Value lower_arithmetic(Lowering *lw, const Expr *expr)
{
    Value *args = lower_arguments(lw, expr);
    for (int i = 0; i < expr->count; i++)
        args[i] = as_image_beside(lw, args[i], args[expr->count - 1 - i]);
    Value result = apply_operator(lw, expr->kind, args);
    for (int i = 0; i < expr->count; i++)
        target_pass_counted(lw, args[i], result);
    return result;
}

/* Labels cannot be blended as images are, so mixup blends the losses and one-hot vectors that are
 * made from them. A score such as accuracy goes by the label that has the larger share. */
static Value lower_mixed(Lowering *lw, const Call *call)
{
    const Function *function = call->function;
    Value own = function->lower(lw, call);
    int index = function->compares ? 1 : function->labels - 1;
    if (index < 0 || function->maximize || function->lazy)
        return own;
    Facts labels = *lowering_facts(lw, call->args[index]);
    if (!labels.partner || lw->graph->failed)
        return own;
    Value *args = arena_copy(lw->graph->arena, call->args, (size_t)call->count * sizeof *args);
    args[index] = labels.partner;
    Value other = function->lower(lw, &(Call){function, args, call->exprs, call->count});
    return tensor_blend(lw->graph, own, other, labels.mix);
}

static Value apply(Lowering *lw, const Call *call)
{
    if (lw->graph->failed)
        return 0;
    const Function *function = call->function;
    if (function->compares && !lowering_facts(lw, call->args[0])->target)
        lowering_facts(lw, call->args[0])->target = call->args[1];
    if (function->compares)
        lowering_facts(lw, call->args[1])->is_target = true;
    Value result = lower_mixed(lw, call);
    if ((function->compares || function->minimize) && !function->whole_split) {
        Facts *facts = lowering_lasting_facts(lw, result);
        facts->better = function->maximize ? BETTER_HIGHER : BETTER_LOWER;
        facts->never_negative = true;
    }
    for (int i = 0; (function->elementwise || function->op) && i < call->count; i++)
        target_pass_counted(lw, call->args[i], result);
    return result;
}

Value expression_compare_output(Lowering *lw, const Function *function)
{
    Value args[2];
    args[0] = scope_find(lw, "output");
    args[1] = scope_find(lw, "y");
    return apply(lw, &(Call){.function = function, .args = args, .count = 2});
}

static Value call_function(Lowering *lw, const Function *function, const Expr *expr)
{
    if (expr->count < function->least || expr->count > function->most)
        return graph_fail(lw->graph, "%s cannot take %d argument%s; write %s(%s)", function->name,
                          expr->count, expr->count == 1 ? "" : "s", function->name,
                          function->usage);
    Call call = {.function = function, .exprs = expr->args, .count = expr->count};
    if (!function->lazy)
        call.args = lower_arguments(lw, expr);
    return apply(lw, &call);
}

/* Arguments after the first are the activation's options, all numbers, in their order. */
static Value call_activation(Lowering *lw, const LayerKind *kind, const Expr *expr)
{
    const Schema *schema = &kind->schema;
    Config *config = lw->model->config;
    if (expr->count < 1 || expr->count > 1 + schema->count)
        return graph_fail(lw->graph, "%s cannot take %d arguments; write %s(x)", schema->name,
                          expr->count, schema->name);
    char *options = arena_alloc(config->arena, 1, schema->size);
    Error error;
    if (!options_read(config, schema, NULL, options, &error))
        return lowering_fail(lw, &error);
    for (int i = 1; i < expr->count; i++) {
        const Option *option = &schema->options[i - 1];
        if (option->type != OPTION_NUMBER)
            BUG("the option '%s' of the activation %s is not a number", option->name, schema->name);
        double number;
        if (!config_number(config, expr->args[i], &number, &error) ||
            !value_check_range(config, option, expr->args[i]->position, number, &error))
            return lowering_fail(lw, &error);
        memcpy(options + option->offset, &number, sizeof number);
    }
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
        return network_call(lw, network, lower_arguments(lw, expr));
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

static Value lower_kind(Lowering *lw, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        return expression_constant(lw, expr);
    case EXPR_NAME:
        return scope_find(lw, expr->name);
    case EXPR_CALL:
        return lower_call(lw, expr);
    case EXPR_LIST:
        return lower_list(lw, expr);
    case EXPR_INDEX:
    case EXPR_SLICE:
        return lower_subscript(lw, expr);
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
