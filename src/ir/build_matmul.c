/* Matrix products. Each becomes the contraction whose operands need no transposed copy. */
#include "ir/build.h"

#include "base/numbers.h"

static Value add_matmul(Graph *g, Gives gives, Value first, Value second, Shape result)
{
    Node node = {OP_MATMUL, {first, second}, .shape = result};
    node.as.contraction.gives = gives;
    return graph_add(g, node);
}

/* The operand that is not shared, times weights that are: w [out, in] if it gives y, and otherwise
 * w [in, out]. */
static Value times_weights(Graph *g, Gives gives, Value x, Value w)
{
    Shape result = shape_batched(ir_shape(g, x));
    x = ir_broadcast(g, x, result);
    result.dim[result.rank - 1] = ir_shape(g, w).dim[gives == GIVES_X];
    return add_matmul(g, gives, x, w, result);
}

Value ir_matmul(Graph *g, Value x, Value w)
{
    Shape shape = ir_shape(g, x);
    Shape weights = ir_shape(g, w);
    if (shape.rank < 1 || weights.rank != 2 || weights.batched ||
        weights.dim[1] != shape_channels(shape))
        return graph_fail(g, "cannot multiply %s by the weights %s", shape_text(g->arena, shape),
                          shape_text(g->arena, weights));
    return times_weights(g, GIVES_Y, x, w);
}

Value ir_transpose_matrices(Graph *g, Value x)
{
    int rank = ir_shape(g, x).rank;
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return ir_transpose(g, x, order);
}

/* Whether x is a view whose matrices lie in memory column by column. */
static bool is_column_major(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    int rank = node->shape.rank;
    return node->op == OP_TRANSPOSE && node->as.order[rank - 2] == rank - 1;
}

/* The shape of a times b. Fails the graph if there is none. */
static Shape result_shape(Graph *g, Shape a, Shape b)
{
    Shape result = {a.batched || b.batched, .rank = (int)max64(a.rank, b.rank)};
    bool fits = a.rank >= 2 && b.rank >= 2 && a.dim[a.rank - 1] == b.dim[b.rank - 2];
    for (int back = 1; fits && back <= result.rank; back++) {
        int64_t left = back <= a.rank ? a.dim[a.rank - back] : 1;
        int64_t right = back <= b.rank ? b.dim[b.rank - back] : 1;
        fits = back <= 2 || left == right || left == 1 || right == 1;
        result.dim[result.rank - back] = back == 1 ? right : back == 2 ? left : max64(left, right);
    }
    if (!fits)
        graph_fail(g,
                   "cannot multiply %s by %s: they must be [..., m, k] and [..., k, n], with "
                   "leading axes that are equal or 1",
                   shape_text(g->arena, a), shape_text(g->arena, b));
    return result;
}

/* x, repeated to have a matrix for each of the result's. */
static Value stacked(Graph *g, Value x, Shape result)
{
    Shape shape = ir_shape(g, x);
    for (int back = 1; back <= 2; back++)
        result.dim[result.rank - back] = shape.dim[shape.rank - back];
    return ir_broadcast(g, x, result);
}

Value ir_batched_matmul(Graph *g, Value a, Value b)
{
    Shape left = ir_shape(g, a);
    Shape right = ir_shape(g, b);
    Shape result = result_shape(g, left, right);
    if (g->failed)
        return 0;
    if (left.batched && !right.batched && right.rank == 2)
        return is_column_major(g, b) ? times_weights(g, GIVES_Y, a, ir_transpose_matrices(g, b))
                                     : times_weights(g, GIVES_X, a, b);
    if (right.batched && !left.batched && left.rank == 2)
        return ir_transpose_matrices(
            g, ir_batched_matmul(g, ir_transpose_matrices(g, b), ir_transpose_matrices(g, a)));

    bool by_columns = is_column_major(g, b);
    Gives gives = by_columns ? GIVES_Y : is_column_major(g, a) ? GIVES_W : GIVES_X;
    a = stacked(g, gives == GIVES_W ? ir_transpose_matrices(g, a) : a, result);
    b = stacked(g, by_columns ? ir_transpose_matrices(g, b) : b, result);
    return gives == GIVES_W ? add_matmul(g, gives, b, a, result)
                            : add_matmul(g, gives, a, b, result);
}
