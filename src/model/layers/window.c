#include "model/layers/window.h"

#include "model/tensor.h"

static Value extend(Graph *g, Value x, int axis, double fill)
{
    Shape edge = ir_shape(g, x);
    edge.dim[axis] = 1;
    return fill == 0 ? ir_pad(g, x, axis, 0, 1) : ir_concat(g, x, ir_full(g, edge, fill), axis);
}

bool window_need_image(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    const char *type = lw->model->rows.items[lw->site.row].type;
    if (ir_shape(g, x).rank == 2)
        graph_fail(g,
                   "%s needs [height, width, channels], but its input has the shape %s; for a "
                   "sequence use %s1d, or else reshape it first",
                   type, lowering_shape_text(lw, x), type);
    return tensor_need_image(g, x, type);
}

Value window_fit(Lowering *lw, Window *window, const int padding[2], Value x, double fill)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    if (!window_need_image(lw, x))
        return 0;
    x = padding_fill(lw, x, fill);
    for (int axis = 0; axis < 2; axis++) {
        bool same = padding[axis] == PADDING_SAME;
        window->padding[axis] =
            (int)(same ? (window_reach(window, axis) - 1) / 2 : max64(padding[axis], 0));
        int64_t outputs = window_output(window, axis, shape.dim[axis]);
        if (same && outputs < ceil_div(shape.dim[axis], window->stride[axis]))
            x = extend(g, x, axis, fill);
        else if (outputs == 0)
            return graph_fail(g,
                              "a window of %dx%d does not fit an input of the shape %s; use a "
                              "smaller one, 'padding: same' or fewer strides and pools before it",
                              (int)window_reach(window, 0), (int)window_reach(window, 1),
                              shape_text(g->arena, shape));
    }
    return x;
}

Value window_cut(Lowering *lw, const Window *window, const int padding[2], Value x, Value y)
{
    for (int axis = 0; axis < 2; axis++) {
        int stride = window->stride[axis];
        int64_t lost = padding[axis] == PADDING_SAME
                           ? 1
                           : window_reach(window, axis) - 2 * (int64_t)window->padding[axis];
        Value length = padding_length(lw, x, axis);
        y = padding_cut(lw, y, axis, padding_resized(lw->graph, length, 1, stride - lost, stride));
    }
    return y;
}

bool window_check_groups(Graph *g, Value x, int filters, int groups)
{
    int64_t channels = shape_channels(ir_shape(g, x));
    if (channels % groups || filters % groups)
        graph_fail(g, "%d groups must divide both the %lld input channels and the %d filters",
                   groups, (long long)channels, filters);
    return !g->failed;
}

bool window_check_border(Graph *g, int padding, int size)
{
    if (padding > size / 2)
        graph_fail(g, "a padding of %d is more than half the pool's size of %d", padding, size);
    return !g->failed;
}
