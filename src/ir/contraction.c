#include "ir/contraction.h"

Window window_square(int size, int stride)
{
    return (Window){
        .size = {size, size}, .stride = {stride, stride}, .dilation = {1, 1}, .groups = 1};
}

int64_t window_reach(const Window *window, int axis)
{
    return (int64_t)window->dilation[axis] * (window->size[axis] - 1) + 1;
}

int64_t window_output(const Window *window, int axis, int64_t extent)
{
    int64_t room = extent + 2 * (int64_t)window->padding[axis] - window_reach(window, axis);
    return room < 0 ? 0 : room / window->stride[axis] + 1;
}

Gives contraction_operand(Gives gives, int input)
{
    Gives usual = input == 0 ? GIVES_X : GIVES_W;
    return usual == gives ? GIVES_Y : usual;
}

ProductShapes contraction_shapes(Gives gives, Shape first, Shape second, Shape result)
{
    Shape shapes[3];
    shapes[gives] = result;
    shapes[contraction_operand(gives, 0)] = first;
    shapes[contraction_operand(gives, 1)] = second;
    return (ProductShapes){shapes[GIVES_X], shapes[GIVES_W], shapes[GIVES_Y]};
}

Shape contraction_shape(ProductShapes shapes, Gives which)
{
    return which == GIVES_Y ? shapes.y : which == GIVES_X ? shapes.x : shapes.w;
}

bool matmul_shares_weights(ProductShapes shapes)
{
    return shapes.x.batched && !shapes.w.batched;
}

MatmulSizes matmul_sizes(ProductShapes shapes)
{
    int batch_axes = shapes.w.rank - 2;
    return (MatmulSizes){shape_span(shapes.w, 0, batch_axes),
                         shape_span(shapes.x, batch_axes, shapes.x.rank - 1 - batch_axes),
                         shape_channels(shapes.y), shape_channels(shapes.x)};
}

double contraction_flops(Op op, ProductShapes shapes)
{
    int64_t terms = op == OP_CONV ? shape_span(shapes.w, 1, 3) : shape_channels(shapes.w);
    return 2 * (double)shape_count(shapes.y) * (double)terms;
}

/* Stored runs know their choices of cuDNN engines by these names. */
const char *contraction_name(Op op, Gives gives)
{
    if (!op_is_contraction(op) || gives == GIVES_Y)
        return op_name(op);
    if (op == OP_CONV)
        return gives == GIVES_X ? "conv_grad_input" : "conv_grad_weight";
    return gives == GIVES_X ? "matmul_grad_input" : "matmul_grad_weight";
}
