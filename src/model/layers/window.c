#include "model/layers/window.h"

#include "model/tensor.h"

static Value extend(Graph *g, Value x, int axis, double fill)
{
    Shape edge = ir_shape(g, x);
    edge.dim[axis] = 1;
    return fill == 0 ? ir_pad(g, x, axis, 0, 1) : ir_concat(g, x, ir_full(g, edge, fill), axis);
}

Value window_fit(Lowering *lw, Window *window, const int padding[2], Value x, double fill)
{
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, lw->model->rows.items[lw->site.row].type))
        return 0;
    Shape shape = ir_shape(g, x);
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
