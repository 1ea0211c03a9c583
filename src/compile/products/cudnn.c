/* Any convolution, by cuDNN. cuda/library/conv.c makes the call. */
#include "compile/gpu/costs.h"
#include "compile/products/depthwise.h"
#include "ir/build.h"

#include <math.h>

static const double LEAST_US = 6, LEAST_GRADIENT_US = 12;

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_CONV;
}

/* Tensor cores want channels in multiples of 16 bytes. */
static ProductShapes padded_shapes(const Plan *plan, const Product *product)
{
    if (product->window.groups > 1 || plan->target.precision == PRECISION_FP32)
        return product->shapes;
    return product_shapes_padded(product->shapes, target_chunk_elements(&plan->target));
}

/* Its tiles are about a hundred channels wide, and narrower layers waste the rest. Its depthwise
 * kernels do worse still. A filter's gradient is slow in tf32, because it needs its operands
 * transposed, which wgmma can do only in bf16. */
static double efficiency(const Plan *plan, const Product *product, ProductShapes shapes)
{
    double channels =
        fmin((double)shapes.w.dim[3], (double)shapes.w.dim[0] / product->window.groups);
    double share = fmin(1, channels / 100);
    if (depthwise_is(&plan->target, product))
        return share / 10;
    return product->gives == GIVES_W && plan->target.precision == PRECISION_TF32 ? share / 1.6
                                                                                 : share;
}

static double cost(const Plan *plan, const Product *product)
{
    ProductShapes shapes = padded_shapes(plan, product);
    return BREAK_US + (product->gives == GIVES_W ? LEAST_GRADIENT_US : LEAST_US) +
           cost_in_library(plan, OP_CONV, shapes, efficiency(plan, product, shapes));
}

/* Whether x's channels would be mostly padding, and its patches are not much larger than y. */
static bool unfolds(const Plan *plan, const Product *product)
{
    int64_t channels = product->shapes.x.dim[2];
    int64_t patch = shape_span(product->shapes.w, 1, 3);
    return product->gives != GIVES_X && 2 * channels <= padded_shapes(plan, product).x.dim[2] &&
           patch > channels && patch <= 2 * product->shapes.y.dim[2];
}

/* cuDNN has no precompiled engine from bf16 to fp32, not even for a filter's gradient. */
static Value lower(Lowerer *l, Node node, Product product)
{
    Storage storage = lower_operand_storage(l);
    if (!unfolds(l->c->plan, &product)) {
        product.shapes = padded_shapes(l->c->plan, &product);
        return lower_contraction(l, node, product, storage);
    }
    Shape result = node.shape;
    Shape unpadded = lower_unfolded(l, &node, &product);
    return ir_reshape(
        l->g, lower_cropped(l, lower_add_product(l, node, product, storage), unpadded), result);
}

const Implementation cudnn_implementation = {"cuDNN", RUNS_IN_LIBRARY, .handles = handles,
                                             .cost = cost, .lower = lower};
