#include "model/operands.h"

#include "model/targets.h"
#include "model/tensor.h"

#include <string.h>

enum { MOST_OPS = 8 };

/* Whether the value is a field other than x, or is made from one as 1 - y and y[0] are. */
static bool is_of_target(Lowering *lw, Value value, int ops)
{
    const char *field = lowering_facts(lw, value)->field;
    if (field)
        return strcmp(field, "x") != 0;
    const Node *node = graph_node(lw->graph, value);
    bool picks = node->op == OP_SLICE || (node->op == OP_RESHAPE &&
                                          node->shape.rank < ir_shape(lw->graph, node->in[0]).rank);
    bool follows = picks || op_kind(node->op) == OP_KIND_SCALAR;
    for (int i = 0; ops > 0 && follows && i < op_arity(node->op); i++)
        if (is_of_target(lw, node->in[i], ops - 1))
            return true;
    return false;
}

/* A mask of [height, width] meets an image of [height, width, 1] pixel by pixel. */
static Value as_image_beside(Lowering *lw, Value x, Value other)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Shape image = ir_shape(g, other);
    if (shape.rank != 2 || image.rank != 3 || image.dim[2] != 1 || shape.dim[0] != image.dim[0] ||
        shape.dim[1] != image.dim[1])
        return x;
    if (!lowering_facts(lw, x)->field && !is_of_target(lw, x, MOST_OPS) &&
        !is_of_target(lw, other, MOST_OPS))
        return x;
    Value pixels = ir_reshape(g, x, SHAPE(shape.dim[0], shape.dim[1], 1));
    target_pass_counted(lw, x, pixels);
    return pixels;
}

/* Whether broadcasting would make the two, such as [7, 1] and [7], larger than either. */
static bool cross(Shape a, Shape b)
{
    if (!shapes_alike(a, b))
        return false;
    for (int back = 1; back <= a.rank && back <= b.rank; back++)
        if (a.dim[a.rank - back] != b.dim[b.rank - back])
            return true;
    return false;
}

/* Pairs are meant where one is a view of the other, and where points are reshaped on the spot from
 * [7, 3] to [7, 1, 3], as for a chamfer distance. */
static bool is_meant(const Graph *g, const Expr *expr, const Value *args, int i, int k)
{
    Shape a = ir_shape(g, args[i]);
    Shape b = ir_shape(g, args[k]);
    const Expr *longer = expr->args[a.rank > b.rank ? i : k];
    return graph_node(g, args[i])->in[0] == args[k] || graph_node(g, args[k])->in[0] == args[i] ||
           (longer->kind == EXPR_CALL && strcmp(longer->name, "reshape") == 0 &&
            shape_channels(a) > 1 && shape_channels(b) > 1);
}

static void check_pair(Lowering *lw, const Expr *expr, const Value *args, int i, int k)
{
    Graph *g = lw->graph;
    Shape a = ir_shape(g, args[i]);
    Shape b = ir_shape(g, args[k]);
    if (!cross(a, b) || is_meant(g, expr, args, i, k))
        return;
    bool has_one_field = !lowering_facts(lw, args[i])->field != !lowering_facts(lw, args[k])->field;
    bool has_one_target =
        is_of_target(lw, args[i], MOST_OPS) != is_of_target(lw, args[k], MOST_OPS);
    bool is_in_layer = *lw->site.path;
    if ((has_one_field && expr->kind == EXPR_SUBTRACT) ||
        (has_one_target && a.batched && b.batched && !is_in_layer))
        lowering_object(lw,
                        "the shapes %s and %s broadcast both ways, so each element would meet all "
                        "the others; reshape one to match",
                        shape_text(g->arena, a), shape_text(g->arena, b));
}

void operands_line_up(Lowering *lw, const Expr *expr, Value *args)
{
    /* The first three are all that an operator, `where` or `clamp` has. */
    int count = expr->count < 3 ? expr->count : 3;
    for (int i = 0; i < count; i++)
        for (int k = 0; k < count; k++)
            args[i] = as_image_beside(lw, args[i], args[k]);
    for (int i = 0; i < count; i++)
        for (int k = i + 1; k < count; k++)
            check_pair(lw, expr, args, i, k);
}
