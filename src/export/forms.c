#include "export/forms.h"

Shape forms_shape(const Values *v, Value x)
{
    return graph_node(v->graph, x)->shape;
}

Forms forms_made(const char *name, Order order, Shape held)
{
    Forms forms = {.order = order, .held = held};
    forms.compact[order] = name;
    return forms;
}

const char *forms_transpose(Values *v, const char *x, Shape shape, const int *order)
{
    OnnxAttribute perm = {"perm", .count = shape.batched};
    for (int axis = 0; axis < shape.rank; axis++)
        perm.list[perm.count++] = order[axis] + shape.batched;
    return onnx_node(v->model, (OnnxNode){"Transpose", {x}, .attributes = {perm}});
}

/* The axis, of the other order, that becomes axis `axis` of the order `to`. */
static int source_axis(int axis, int rank, Order to)
{
    int first = rank - 3;
    return axis < first ? axis : first + (axis - first + (to == CHANNELS_FIRST ? 2 : 1)) % 3;
}

const char *forms_compact(Values *v, Value x, Order order)
{
    Forms *forms = &v->forms[x];
    if (forms->held.rank < 3)
        return forms->compact[CHANNELS_LAST];
    if (!forms->compact[order]) {
        int axes[MAX_RANK] = {0};
        for (int axis = 0; axis < forms->held.rank; axis++)
            axes[axis] = source_axis(axis, forms->held.rank, order);
        forms->compact[order] = forms_transpose(v, forms->compact[forms->order], forms->held, axes);
    }
    return forms->compact[order];
}

const char *forms_expand(Values *v, const char *x, Shape shape, Order order)
{
    int64_t dim[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        dim[axis] =
            shape.dim[order == CHANNELS_FIRST ? source_axis(axis, shape.rank, order) : axis];
    const char *sizes = onnx_integers(v->model, dim, shape.rank);
    if (shape.batched)
        sizes = onnx_node(
            v->model,
            (OnnxNode){"Concat", {v->batch_size, sizes}, .attributes = {{"axis", .integer = 0}}});
    return ONNX_OP(v->model, "Expand", x, sizes);
}

const char *forms_whole(Values *v, Value x, Order order)
{
    Forms *forms = &v->forms[x];
    if (shape_equal(forms->held, forms_shape(v, x)))
        return forms_compact(v, x, order);
    if (!forms->whole[order])
        forms->whole[order] = forms_expand(v, forms_compact(v, x, order), forms_shape(v, x), order);
    return forms->whole[order];
}
