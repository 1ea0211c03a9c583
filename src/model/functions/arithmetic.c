#include "model/function.h"
#include "model/padding.h"
#include "model/tensor.h"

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

/* The shape without the axis that is `back` from its end. */
static Shape without_axis(Shape shape, int back)
{
    for (int axis = shape.rank - back; axis + 1 < shape.rank; axis++)
        shape.dim[axis] = shape.dim[axis + 1];
    shape.rank--;
    return shape;
}

/* As NumPy's: a vector is a row on the left and a column on the right, and the axes before a
 * matrix's two broadcast. */
static Value matmul_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    /* A product may sum over steps. */
    Value a = padding_fill(lw, call->args[0], 0);
    Value b = padding_fill(lw, call->args[1], 0);
    Shape left = ir_shape(g, a);
    Shape right = ir_shape(g, b);
    if (left.rank == 0 || right.rank == 0 ||
        shape_channels(left) != right.dim[right.rank > 1 ? right.rank - 2 : 0])
        return graph_fail(g,
                          "matmul cannot multiply %s by %s: the first must have as many columns as "
                          "the second has rows, which transpose() may bring about",
                          shape_text(g->arena, left), shape_text(g->arena, right));
    if (left.batched && !right.batched && right.rank == 2)
        return ir_matmul(g, a, tensor_swap_axes(g, b, 0, 1));
    if (!left.batched && left.rank == 2 && right.batched && right.rank == 1)
        return ir_matmul(g, b, a);
    if (right.rank == 1)
        return ir_reshape(g, ir_sum(g, ir_mul(g, a, b), -1, 1), without_axis(left, 1));
    if (left.rank > 1)
        return ir_batched_matmul(g, a, b);
    Value rows = ir_batched_matmul(g, ir_reshape(g, a, SHAPE(1, left.dim[0])), b);
    return rows ? ir_reshape(g, rows, without_axis(ir_shape(g, rows), 2)) : 0;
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
const Function where_function = {"where", "condition, a, b", 3,
                                 3,       where_lower,       .elementwise = true};
const Function matmul_function = {"matmul", "a, b", 2, 2, .lower = matmul_lower};
const Function stop_grad_function = {"stop_grad", "x", 1, 1, stop_grad_lower, .elementwise = true};
const Function original_function = {"original", "field", 1, 1, original_lower, .elementwise = true};
