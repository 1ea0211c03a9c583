#include "model/function.h"
#include "model/padding.h"
#include "model/tensor.h"

static Shape without_axis(Shape shape, int back)
{
    for (int axis = shape.rank - back; axis + 1 < shape.rank; axis++)
        shape.dim[axis] = shape.dim[axis + 1];
    shape.rank--;
    return shape;
}

/* x [rows, in] or [count, rows, in], times a stack of weights [count, in, out], as a mixture of
 * experts has. A batched product would copy the stack for each sample. But the stack is one wide
 * dense layer if all of it reads the same x, and otherwise a convolution of one tap with groups. */
static Value times_stacked_weights(Graph *g, Value x, Value weights)
{
    Shape in = ir_shape(g, x);
    Shape w = ir_shape(g, weights);
    int64_t rows = in.dim[in.rank - 2];
    int64_t outputs = w.dim[0] * w.dim[2];
    const int swap_first_two[] = {1, 0, 2};
    Value matrix = ir_reshape(g, ir_transpose_matrices(g, weights), SHAPE(outputs, w.dim[1]));
    Value y;
    if (in.rank == 2) {
        y = ir_matmul(g, x, matrix);
    } else {
        Window window = window_square(1, 1);
        window.groups = (int)w.dim[0];
        x = ir_reshape(g, ir_transpose(g, x, swap_first_two), SHAPE(rows, 1, w.dim[0] * w.dim[1]));
        y = ir_conv(g, x, ir_reshape(g, matrix, SHAPE(outputs, 1, 1, w.dim[1])), window);
    }
    return ir_transpose(g, ir_reshape(g, y, SHAPE(rows, w.dim[0], w.dim[2])), swap_first_two);
}

static Value multiply_matrices(Graph *g, Value a, Value b)
{
    Shape left = ir_shape(g, a);
    Shape right = ir_shape(g, b);
    bool by_stack = left.batched && !right.batched && right.rank == 3 &&
                    (left.rank == 2 || (left.rank == 3 && left.dim[0] == right.dim[0]));
    return by_stack ? times_stacked_weights(g, a, b) : ir_batched_matmul(g, a, b);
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
        return multiply_matrices(g, a, b);
    Value rows = multiply_matrices(g, ir_reshape(g, a, SHAPE(1, left.dim[0])), b);
    return rows ? ir_reshape(g, rows, without_axis(ir_shape(g, rows), 2)) : 0;
}

const Function matmul_function = {"matmul", "a, b", 2, 2, .lower = matmul_lower};
