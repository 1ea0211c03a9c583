#include "model/function.h"
#include "model/targets.h"
#include "model/tensor.h"

static Value scalar_lower(Lowering *lw, const Call *call)
{
    if (call->function->op == OP_SQRT)
        function_check_root(lw, call->args[0]);
    return ir_scalar(lw->graph, call->function->op, call->args[0], 0, 0);
}

/* Of one argument, over its elements; of more, element by element. */
static Value extreme_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Op op = call->function->op;
    Value result = call->args[0];
    for (int i = 1; i < call->count; i++)
        result = ir_scalar(g, op, result, call->args[i], 0);
    int rank = ir_shape(g, result).rank;
    if (call->count > 1 || rank == 0)
        return result;
    double sign = op == OP_MAX ? 1 : -1;
    Value largest = ir_largest(g, ir_scale(g, result, sign), 0, rank);
    return ir_reshape(g, ir_scale(g, largest, sign), (Shape){0});
}

static Value clamp_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    return ir_min(g, ir_max(g, call->args[0], call->args[1]), call->args[2]);
}

static Value sum_lower(Lowering *lw, const Call *call)
{
    return target_sum(lw, call->args[0], call->args[0]);
}

static Value mean_lower(Lowering *lw, const Call *call)
{
    Value x = call->args[0];
    Node terms = *graph_node(lw->graph, x);
    Value mean = target_mean(lw, x, x);
    if (terms.op == OP_MUL && terms.in[0] == terms.in[1] && shape_count(terms.shape) == 1)
        lowering_facts(lw, mean)->one_square = true;
    return mean;
}

static Value concat_lower(Lowering *lw, const Call *call)
{
    Value joined = call->args[0];
    for (int i = 1; i < call->count; i++)
        joined = tensor_join(lw->graph, joined, call->args[i]);
    return joined;
}

static Value transposed(Graph *g, Value matrix)
{
    return ir_transpose(g, matrix, (const int[]){1, 0});
}

/* As NumPy's, for vectors and matrices; `a` may have more axes before its last. */
static Value matmul_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    Value a = call->args[0];
    Value b = call->args[1];
    Shape left = ir_shape(g, a);
    Shape right = ir_shape(g, b);
    if (left.rank == 0 || left.rank == MAX_RANK || right.rank == 0 || right.rank > 2 ||
        shape_channels(left) != right.dim[0])
        return graph_fail(g,
                          "matmul cannot multiply %s by %s: the second must be a vector or a "
                          "matrix whose first axis is the last of the first",
                          shape_text(g->arena, left), shape_text(g->arena, right));
    if (left.batched && !right.batched && right.rank == 2)
        return ir_matmul(g, a, transposed(g, b));
    if (!left.batched && left.rank == 2 && right.batched && right.rank == 1)
        return ir_matmul(g, b, a);

    int inner = left.rank - 1;
    Shape column = left;
    Shape result = left;
    if (right.rank == 2) {
        column.dim[column.rank++] = 1;
        result.dim[inner] = right.dim[1];
    } else {
        result.rank--;
    }
    return ir_reshape(g, ir_sum(g, ir_mul(g, ir_reshape(g, a, column), b), inner, 1), result);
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
const Function min_function = {"min", "a[, b...]", 1, INT_MAX, extreme_lower, .op = OP_MIN};
const Function max_function = {"max", "a[, b...]", 1, INT_MAX, extreme_lower, .op = OP_MAX};
const Function clamp_function = {"clamp", "x, low, high", 3, 3, clamp_lower, .elementwise = true};
const Function sum_function = {"sum", "x", 1, 1, .lower = sum_lower};
const Function mean_function = {"mean", "x", 1, 1, .lower = mean_lower};
const Function concat_function = {"concat", "a, b...", 2, INT_MAX, .lower = concat_lower};
const Function matmul_function = {"matmul", "a, b", 2, 2, .lower = matmul_lower};
const Function stop_grad_function = {"stop_grad", "x", 1, 1, stop_grad_lower, .elementwise = true};
