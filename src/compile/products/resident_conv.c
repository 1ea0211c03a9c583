#include "compile/products/resident_conv.h"

#include "ir/build.h"

#include <inttypes.h>

bool resident_conv_uses_tiles(const Target *target, const Product *product)
{
    return target->precision == PRECISION_BF16 && product->window.groups == 1;
}

Value resident_conv_add_filter_gradient(Lowerer *l, Node node, Product product, int splits,
                                        Shape filter)
{
    const int64_t *dim = product.shapes.w.dim;
    node.shape = shape_batched(SHAPE(splits, dim[0], dim[1], dim[2], dim[3]));
    Value shares = lower_add_product(l, node, product, STORAGE_F32);
    Value own = lower_cropped(l, ir_sum(l->g, shares, 0, 1), filter);
    return lower_row_sum(l, own, 0, lower_operand_storage(l));
}

int resident_conv_splits(const Plan *plan, const Step *step)
{
    return (int)plan->buffers.items[step->product.out].shape.dim[0];
}

static int pitch(const Plan *plan, int buffer)
{
    return plan->buffers.items[buffer].line + plan->buffers.items[buffer].gap;
}

const char *resident_conv_type(Arena *arena, const Plan *plan, const Product *product)
{
    const Window *window = &product->window;
    const ProductShapes *shapes = &product->shapes;
    Text text = {.arena = arena};
    text_puts(&text, "Conv<");
    for (int axis = 0; axis < 2; axis++)
        text_printf(&text, "Axis<%" PRId64 ", %" PRId64 ", %d, %d, %d, %d>, ", shapes->x.dim[axis],
                    shapes->y.dim[axis], window->size[axis], window->stride[axis],
                    window->padding[axis], window->dilation[axis]);
    int first = pitch(plan, product->in[0]);
    int second = pitch(plan, product->in[1]);
    /* The pitch of whichever of x, w and y is the result is not used. */
    text_printf(&text, "%" PRId64 ", %" PRId64 ", %d, %d, %d, %d>", shapes->x.dim[2],
                shapes->y.dim[2], window->groups, first, second,
                product->gives == GIVES_X ? first : second);
    return text_string(&text);
}
