/* Functions that reduce a sample's elements: all of them, or those along some axes. */
#include "model/function.h"
#include "model/padding.h"
#include "model/scores.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <float.h>

/* A bit for each axis. */
typedef unsigned Axes;

typedef Value Reducer(Graph *g, Value x, int first, int count);

/* The axis argument, by name or in second place; or NULL. */
static const Expr *axis_of(Lowering *lw, const Call *call)
{
    if (call->axis && call->count > 1)
        graph_fail(lw->graph, "with an axis, %s takes one value: %s(x, axis=0)",
                   call->function->name, call->function->name);
    return call->count > 1 ? call->exprs[1] : call->axis;
}

static Axes axes_of(Lowering *lw, const Call *call)
{
    const Expr *expr = axis_of(lw, call);
    if (!expr)
        return (1U << ir_shape(lw->graph, call->args[0]).rank) - 1;
    IntList list = call_integers_of(lw, expr);
    Axes axes = 0;
    for (int i = 0; i < list.count; i++)
        axes |= 1U << tensor_axis(lw->graph, call->args[0], list.items[i]);
    return axes;
}

/* Neighbouring axes are reduced together. All stay, with size 1. */
static Value reduce(Graph *g, Reducer *reducer, Value x, Axes axes)
{
    for (int first = 0, stop = 0; first < MAX_RANK; first = ++stop) {
        while (axes >> stop & 1)
            stop++;
        if (stop > first)
            x = reducer(g, x, first, stop - first);
    }
    return x;
}

/* Takes the reduced axes away unless they are to be kept. If the pixels are still there, the same
 * ones count. */
static Value finish(Lowering *lw, const Call *call, Value reduced, Axes axes)
{
    Graph *g = lw->graph;
    Shape from = ir_shape(g, reduced);
    Shape shape = {0};
    for (int axis = 0; axis < from.rank; axis++)
        if (call->keepdims || !(axes >> axis & 1))
            shape.dim[shape.rank++] = from.dim[axis];
    Value result = ir_reshape(g, reduced, shape);
    int pixel_axes = ir_shape(g, lowering_facts(lw, call->args[0])->counted).rank;
    if (axes % (1U << pixel_axes) == 0)
        target_pass_counted(lw, call->args[0], result);
    return result;
}

/* x, with `neutral` in the pixels of its first argument that do not count. */
static Value masked(Lowering *lw, const Call *call, Value x, double neutral)
{
    Value counted = target_counted(lw, call->args[0]);
    return counted ? ir_select(lw->graph, counted, x, ir_const(lw->graph, neutral)) : x;
}

static Value sum_lower(Lowering *lw, const Call *call)
{
    Axes axes = axes_of(lw, call);
    Value sum = reduce(lw->graph, ir_sum, masked(lw, call, call->args[0], 0), axes);
    return finish(lw, call, sum, axes);
}

static Value mean_of_all(Lowering *lw, Value x)
{
    Node terms = *graph_node(lw->graph, x);
    Value mean = target_mean(lw, x, x);
    /* Within a layer it is only a pool, and gives its sample no more weight in the loss. */
    if (lw->site.row >= 0)
        lowering_facts(lw, mean)->share = 0;
    if (terms.op == OP_MUL && terms.in[0] == terms.in[1] && shape_count(terms.shape) == 1)
        lowering_facts(lw, mean)->one_square = true;
    return mean;
}

static Value mean_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value x = call->args[0];
    if (!axis_of(lw, call) && !call->keepdims)
        return mean_of_all(lw, x);
    Axes axes = axes_of(lw, call);
    Value counted = target_counted(lw, x);
    if (!counted)
        return finish(lw, call, reduce(g, tensor_mean, x, axes), axes);
    Value count = reduce(g, ir_sum, ir_broadcast(g, counted, ir_shape(g, x)), axes);
    Value sum = reduce(g, ir_sum, masked(lw, call, x, 0), axes);
    return finish(lw, call, ir_div(g, sum, ir_max(g, count, ir_const(g, 1))), axes);
}

/* 1 for the functions of the largest, and -1 for those of the least. */
static double sign_of(const Call *call)
{
    return call->function->op == OP_MAX ? 1 : -1;
}

/* Of one argument, over its elements; of more, element by element. */
static Value extreme_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value result = call->args[0];
    if (call->count > 1 && !call->axis) {
        for (int i = 1; i < call->count; i++)
            result = ir_scalar(g, call->function->op, result, call->args[i], 0);
        return result;
    }
    Axes axes = axes_of(lw, call);
    Value terms = masked(lw, call, ir_scale(g, result, sign_of(call)), -FLT_MAX);
    Value largest = padding_fill(lw, reduce(g, ir_largest, terms, axes), 0);
    return finish(lw, call, ir_scale(g, largest, sign_of(call)), axes);
}

static Value place_of_extreme(Lowering *lw, const Call *call, double sign)
{
    Graph *g = lw->graph;
    Value x = call->args[0];
    const Expr *expr = axis_of(lw, call);
    int axis = expr ? call_axis(lw, expr, x) : tensor_axis(g, x, -1);
    int64_t size = ir_shape(g, x).dim[axis];
    enum { EXACT_IN_FLOAT = 1 << 24 };
    if (size > EXACT_IN_FLOAT)
        graph_fail(g, "%s takes an axis of at most %d elements", call->function->name,
                   EXACT_IN_FLOAT);
    if (size == 1)
        lowering_object(lw,
                        "%s of one element is always 0; the class of a lone logit is 'output > 0'",
                        call->function->name);
    if (g->failed)
        return 0;
    Value scores = padding_fill_along(lw, ir_scale(g, x, sign), axis, NEVER_LARGEST);
    Value place = finish(lw, call, scores_argmax(g, scores, axis), 1U << axis);
    lowering_facts(lw, place)->classes = (int)size;
    return place;
}

static Value argmax_lower(Lowering *lw, const Call *call)
{
    return place_of_extreme(lw, call, 1);
}

static Value argmin_lower(Lowering *lw, const Call *call)
{
    return place_of_extreme(lw, call, -1);
}

#define ALONG "x[, axis=..., keepdims=true]"

const Function sum_function = {"sum", ALONG, 1, 2, sum_lower, .reduces = true};
const Function mean_function = {"mean", ALONG, 1, 2, mean_lower, .reduces = true};
const Function argmax_function = {"argmax", ALONG, 1, 2, argmax_lower, .reduces = true};
const Function argmin_function = {"argmin", ALONG, 1, 2, argmin_lower, .reduces = true};

#define EXTREME(id, scalar_op)                                                                     \
    const Function id##_function = {.name = #id,                                                   \
                                    .usage = "a[, b...]",                                          \
                                    .least = 1,                                                    \
                                    .most = INT_MAX,                                               \
                                    .lower = extreme_lower,                                        \
                                    .op = (scalar_op),                                             \
                                    .reduces = true}

EXTREME(min, OP_MIN);
EXTREME(max, OP_MAX);
