/* Functions that move a sample's axes about, or join values along one. */
#include "model/function.h"
#include "model/padding.h"
#include "model/tensor.h"

static Value transpose_lower(Lowering *lw, const Call *call)
{
    IntList axes = call_integers(lw, call, 1);
    if (axes.count == 0)
        return tensor_swap_axes(lw->graph, call->args[0], -2, -1);
    if (axes.count != 2)
        return graph_fail(lw->graph, "transpose swaps two axes; to put more in order, use permute");
    return tensor_swap_axes(lw->graph, call->args[0], axes.items[0], axes.items[1]);
}

static Value permute_lower(Lowering *lw, const Call *call)
{
    IntList order = call_integers(lw, call, 1);
    return tensor_permute(lw->graph, call->args[0], order.items, order.count);
}

static Value reshape_lower(Lowering *lw, const Call *call)
{
    IntList sizes = call_integers(lw, call, 1);
    Shape shape = tensor_new_shape(lw->graph, call->args[0], sizes.items, sizes.count);
    return padding_rearrange(lw, call->args[0], shape, ORDER_AUTO);
}

static Value concat_lower(Lowering *lw, const Call *call)
{
    Value joined = call->args[0];
    int axis = call->axis ? call_axis(lw, call->axis, joined) : -1;
    for (int i = 1; i < call->count; i++)
        joined = call->axis ? padding_concat(lw, joined, call->args[i], axis)
                            : padding_join(lw, joined, call->args[i]);
    return joined;
}

const Function transpose_function = {"transpose", "x[, axis, axis]", 1, 3,
                                     .lower = transpose_lower};
const Function permute_function = {"permute", "x, axes...", 2, INT_MAX, .lower = permute_lower};
const Function reshape_function = {"reshape", "x, sizes...", 2, INT_MAX, .lower = reshape_lower};

const Function concat_function = {
    .name = "concat",
    .usage = "a, b...[, axis=-1]",
    .least = 2,
    .most = INT_MAX,
    .lower = concat_lower,
    .takes_axis = true,
};
