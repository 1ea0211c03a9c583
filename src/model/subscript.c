#include "model/subscript.h"

#include "base/numbers.h"
#include "model/steps.h"

static int64_t read_integer(Lowering *lw, const Expr *expr, int64_t absent)
{
    Error error;
    if (expr && !config_integer(lw->model->config, expr, &absent, &error))
        lowering_fail(lw, &error);
    return absent;
}

/* A bound as Python reads it: a negative one counts from the end. */
static int64_t read_bound(Lowering *lw, const Expr *expr, int64_t absent, int64_t size)
{
    int64_t bound = read_integer(lw, expr, absent);
    return bound < 0 ? bound + size : bound;
}

/* The first of every `step` elements along an axis. */
static Value thin_out(Graph *g, Value x, int axis, int64_t step)
{
    Shape shape = ir_shape(g, x);
    step = min64(step, shape.dim[axis]);
    int64_t kept = ceil_div(shape.dim[axis], step);
    int64_t inner = shape_span(shape, axis + 1, shape.rank - axis - 1);
    x = ir_pad(g, x, axis, 0, kept * step - shape.dim[axis]);
    x = ir_reshape(g, x, SHAPE(shape_span(shape, 0, axis) * kept, step, inner));
    shape.dim[axis] = kept;
    return ir_reshape(g, ir_slice(g, x, 1, 0, 1), shape);
}

/* An index takes its axis away, and a range keeps it. */
static Value select_along(Lowering *lw, const Expr *subscript, const Expr *index, Value x, int axis)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    int64_t size = shape.dim[axis];
    bool is_range = index->kind == EXPR_RANGE;
    int64_t start = read_bound(lw, is_range ? index->args[0] : index, 0, size);
    int64_t stop = is_range ? read_bound(lw, index->args[1], size, size) : min64(start, size) + 1;
    int64_t step = is_range ? read_integer(lw, index->args[2], 1) : 1;
    if (step < 1)
        return graph_fail(g, "the step of a slice must be 1 or more");
    if (start < 0 || start >= stop || stop > size)
        return graph_fail(
            g, "%s selects nothing, or goes past the %lld %s", expr_format(g->arena, subscript),
            (long long)size,
            subscript->count == 2
                ? arena_format(g->arena, "channels of the shape %s", shape_text(g->arena, shape))
                : arena_format(g->arena, "elements of axis %d", axis));
    /* The end of a padded sequence is its last real step. */
    if (!is_range && axis == 0 && read_integer(lw, index, 0) < 0 && steps_length(lw, x))
        return steps_from_end(lw, x, size - stop);
    Value part = ir_slice(g, x, axis, start, stop);
    if (is_range)
        return step > 1 && part ? thin_out(g, part, axis, step) : part;
    for (shape.rank--; axis < shape.rank; axis++)
        shape.dim[axis] = shape.dim[axis + 1];
    return ir_reshape(g, part, shape);
}

/* From the last axis to the first, so that one that is taken away renumbers none that is to come.
 */
static Value select_all(Lowering *lw, const Expr *subscript, Value x, int skipped)
{
    int axis = ir_shape(lw->graph, x).rank;
    for (int i = subscript->count - 1; i > 0 && !lw->graph->failed; i--) {
        const Expr *index = subscript->args[i];
        if (index->kind == EXPR_ELLIPSIS) {
            axis -= skipped;
            continue;
        }
        Value counted = lowering_facts(lw, x)->counted;
        Value part = select_along(lw, subscript, index, x, --axis);
        if (axis < ir_shape(lw->graph, counted).rank)
            counted = select_along(lw, subscript, index, counted, axis);
        if (counted && part)
            lowering_facts(lw, part)->counted = counted;
        x = part;
    }
    return x;
}

Value subscript_apply(Lowering *lw, const Expr *subscript, Value x)
{
    Graph *g = lw->graph;
    int rank = ir_shape(g, x).rank;
    int ellipses = 0;
    for (int i = 1; i < subscript->count; i++)
        ellipses += subscript->args[i]->kind == EXPR_ELLIPSIS;
    int indices = subscript->count - 1 - ellipses;
    if (rank == 0)
        return graph_fail(g, "this is a single number, which has no channels to select");
    if (ellipses > 1 || indices > rank || (!ellipses && indices > 1 && indices < rank))
        return graph_fail(g,
                          "%s needs a subscript for each axis of the shape %s; write ':' for all "
                          "of an axis, or one '...' for several",
                          expr_format(g->arena, subscript), lowering_shape_text(lw, x));
    Value part = select_all(lw, subscript, x, rank - indices);
    int classes = lowering_facts(lw, x)->classes;
    lowering_facts(lw, part)->classes = classes;
    return part;
}
