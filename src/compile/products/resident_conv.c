#include "compile/products/resident_conv.h"

#include "ir/build.h"

#include <inttypes.h>

bool resident_conv_uses_tiles(const Target *target, const Product *product)
{
    return target->precision != PRECISION_FP32 &&
           (product->op == OP_MATMUL || product->window.groups == 1);
}

ConvAxis conv_pointwise(int64_t length)
{
    return (ConvAxis){length, length, .size = 1, .stride = 1, .dilation = 1};
}

static bool is_pointwise(ConvAxis axis)
{
    return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
}

static ConvAxis axis_of(const Product *product, int axis)
{
    const Window *window = &product->window;
    if (product->op == OP_MATMUL)
        return conv_pointwise(axis ? 1 : matmul_sizes(product->shapes).rows);
    return (ConvAxis){product->shapes.x.dim[axis], product->shapes.y.dim[axis],
                      window->size[axis],          window->stride[axis],
                      window->padding[axis],       window->dilation[axis]};
}

BlockConv conv_geometry(const Product *product)
{
    return (BlockConv){1,
                       axis_of(product, 0),
                       axis_of(product, 1),
                       shape_channels(product->shapes.x),
                       shape_channels(product->shapes.y),
                       product->op == OP_MATMUL ? 1 : product->window.groups};
}

BlockConv resident_conv_geometry(const Plan *plan, const Product *product)
{
    BlockConv conv = conv_geometry(product);
    conv.images = plan->strategy.block_rows;
    if (!resident_conv_uses_tiles(&plan->target, product) || !is_pointwise(conv.y))
        return conv;
    if (is_pointwise(conv.x)) {
        conv.y = conv_pointwise(conv.images * conv.y.in * conv.x.in);
        conv.images = 1;
    } else {
        conv.images *= (int)conv.y.in;
        conv.y = conv.x;
    }
    conv.x = conv_pointwise(1);
    return conv;
}

int64_t resident_conv_pixels(const BlockConv *conv, Gives gives)
{
    return conv->images * (gives == GIVES_X ? conv->y.in * conv->x.in : conv->y.out * conv->x.out);
}

Value resident_conv_add_filter_gradient(Lowerer *l, Node node, Product product, int splits,
                                        Shape filter)
{
    Shape padded = product.shapes.w;
    node.shape = (Shape){true, padded.rank + 1, {splits}};
    for (int axis = 0; axis < padded.rank; axis++)
        node.shape.dim[axis + 1] = padded.dim[axis];
    Value partials = lower_add_product(l, node, product, STORAGE_F32);
    Value own = lower_cropped(l, ir_sum(l->g, partials, 0, 1), filter);
    return lower_block_sum(l, own, lower_operand_storage(l));
}

int resident_conv_splits(const Plan *plan, const Step *step)
{
    return (int)plan->buffers.items[step->product.out].shape.dim[0];
}

/* The elements from one pixel or filter to the next. Only an operand has a gap that matters. */
static int64_t pitch(const Plan *plan, const Product *product, Gives which, int64_t line)
{
    for (int i = 0; i < 2; i++)
        if (contraction_operand(product->gives, i) == which)
            return line + plan->buffers.items[product->in[i]].gap;
    return line;
}

const char *conv_type(Arena *arena, const BlockConv *conv, const int64_t *pitches)
{
    Text text = {.arena = arena};
    text_printf(&text, "Conv<%d, ", conv->images);
    for (int i = 0; i < 2; i++) {
        const ConvAxis *axis = i ? &conv->x : &conv->y;
        text_printf(&text, "Axis<%" PRId64 ", %" PRId64 ", %d, %d, %d, %d>, ", axis->in, axis->out,
                    axis->size, axis->stride, axis->padding, axis->dilation);
    }
    text_printf(&text, "%" PRId64 ", %" PRId64 ", %d, %" PRId64 ", %" PRId64 ", %" PRId64 ">",
                conv->in, conv->out, conv->groups, pitches[GIVES_X], pitches[GIVES_W],
                pitches[GIVES_Y]);
    return text_string(&text);
}

const char *resident_conv_type(Arena *arena, const Plan *plan, const Product *product)
{
    BlockConv conv = resident_conv_geometry(plan, product);
    const int64_t pitches[] = {
        [GIVES_X] = pitch(plan, product, GIVES_X, conv.in),
        [GIVES_W] = pitch(plan, product, GIVES_W, shape_count(product->shapes.w) / conv.out),
        [GIVES_Y] = pitch(plan, product, GIVES_Y, conv.out)};
    return conv_type(arena, &conv, pitches);
}
