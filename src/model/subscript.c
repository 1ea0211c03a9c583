#include "model/subscript.h"

#include "base/numbers.h"
#include "model/padding.h"

static int64_t read_integer(Lowering *lw, const Expr *expr, int64_t absent)
{
    Error error;
    if (expr && !config_integer(lw->model->config, expr, &absent, &error))
        lowering_fail(lw, &error);
    return absent;
}

/* The first of every `step` elements along an axis. */
static Value thin_out(Lowering *lw, Value x, int axis, int64_t step)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    if (shape.rank == MAX_RANK)
        return graph_fail(g, "a slice with a step takes at most %d axes", MAX_RANK - 1);
    step = min64(step, shape.dim[axis]);
    Value length = padding_resized(g, padding_length(lw, x, axis), 1, step - 1, step);
    x = ir_pad(g, x, axis, 0, round_up(shape.dim[axis], step) - shape.dim[axis]);
    shape.dim[axis] = ceil_div(shape.dim[axis], step);
    Shape split = {.rank = shape.rank + 1};
    for (int i = 0; i < split.rank; i++)
        split.dim[i] = i == axis + 1 ? step : shape.dim[i - (i > axis)];
    x = ir_reshape(g, ir_slice(g, ir_reshape(g, x, split), axis + 1, 0, 1), shape);
    return padding_cut(lw, x, axis, length);
}

/* An index takes its axis away, and a range keeps it. As in Python, a negative bound counts from
 * the end. */
static Value select_along(Lowering *lw, const Expr *subscript, const Expr *index, Value x, int axis)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    int64_t size = shape.dim[axis];
    bool is_range = index->kind == EXPR_RANGE;
    int64_t start = read_integer(lw, is_range ? index->args[0] : index, 0);
    int64_t first = start < 0 ? start + size : start;
    int64_t stop = is_range ? read_integer(lw, index->args[1], size) : min64(first, size) + 1;
    int64_t step = is_range ? read_integer(lw, index->args[2], 1) : 1;
    if (step < 1)
        return graph_fail(g, "the step of a slice must be 1 or more");
    if (first < 0 || first >= (stop < 0 ? stop + size : stop) || stop > size)
        return graph_fail(
            g, "%s selects nothing, or goes past the %lld %s", expr_format(g->arena, subscript),
            (long long)size,
            subscript->count == 2
                ? arena_format(g->arena, "channels of the shape %s", shape_text(g->arena, shape))
                : arena_format(g->arena, "elements of axis %d", axis));
    if (!is_range)
        return padding_pick(lw, x, axis, start);
    Value part = padding_slice(lw, x, axis, start, stop);
    return step > 1 && part ? thin_out(lw, part, axis, step) : part;
}

/* It goes from the last axis to the first, since an index renumbers the axes after its own. */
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
        if (axis < ir_shape(lw->graph, counted).rank) {
            counted = padding_cut(lw, counted, axis, padding_length(lw, x, axis));
            counted = select_along(lw, subscript, index, counted, axis);
        }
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
    Facts whole = *lowering_facts(lw, x);
    lowering_facts(lw, part)->classes = whole.classes;
    lowering_facts(lw, part)->labels = whole.labels;
    return part;
}
