/* A resident block's convolution without tensor cores, by cuda/kernels/conv_scalar.cuh. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/resident.h"
#include "compile/products/depthwise.h"
#include "compile/products/resident_conv.h"
#include "ir/build.h"

static bool handles(const Target *target, const Product *product)
{
    return product->op == OP_CONV && !resident_conv_uses_tiles(target, product);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return resident_operands_refusal(plan, product, false);
}

/* In a depthwise convolution, no load serves more than one product. */
static double cost(const Plan *plan, const Product *product)
{
    double rate = SCALAR_FLOPS_PER_US / (depthwise_is(&plan->target, product) ? 4 : 1);
    return cost_in_block(plan, product,
                         plan->strategy.block_rows * contraction_flops(OP_CONV, product->shapes) /
                             rate);
}

/* A thread of a filter's gradient takes this many input channels, and this many filters. */
static int thread_channels(const Product *product)
{
    return (int)gcd64(product->shapes.w.dim[3], 4);
}

static int thread_filters(const Product *product)
{
    return (int)gcd64(product->shapes.w.dim[0] / product->window.groups, 4);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    if (product.gives != GIVES_W)
        return lower_contraction(l, node, product, lower_operand_storage(l));
    Shape filter = product.shapes.w;
    int64_t each = (int64_t)thread_channels(&product) * thread_filters(&product);
    int splits = (int)clamp64(RESIDENT_THREADS * each / shape_count(filter), 1,
                              ceil_div(shape_span(product.shapes.y, 0, 2), 16));
    lower_operands(l, &node, &product);
    return ir_reshape(l->g, resident_conv_add_filter_gradient(l, node, product, splits, filter),
                      filter);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    const Product *product = &step->product;
    Mapping *mapping = &step->mapping;
    Shape result = contraction_shape(product->shapes, product->gives);
    if (product->gives == GIVES_W) {
        mapping->tiling.splits = resident_conv_splits(c->plan, step);
        mapping->lanes = thread_channels(product);
        mapping->tiling.down = thread_filters(product);
        mapping->threads = (int)(mapping->tiling.splits * shape_count(result) / mapping->lanes /
                                 mapping->tiling.down);
        return 0;
    }
    int64_t count = c->plan->strategy.block_rows * shape_count(result);
    mapping->lanes = (int)gcd64(result.dim[2] / product->window.groups, 8);
    while (mapping->lanes > 2 && count / mapping->lanes < RESIDENT_THREADS / 2)
        mapping->lanes /= 2;
    mapping->threads = (int)(count / mapping->lanes);
    return 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Mapping *m = &step->mapping;
    const char *conv = resident_conv_type(text->arena, plan, &step->product);
    if (step->product.gives == GIVES_W)
        text_printf(text, "conv_filter_scalar<%s, %d, %d, %d>(thread", conv, m->tiling.splits,
                    m->lanes, m->tiling.down);
    else
        text_printf(text, "conv_scalar<%s, %s, %d>(thread", conv,
                    step->product.gives == GIVES_X ? "true" : "false", m->lanes);
}

const Implementation resident_conv_scalar_implementation = {
    "resident scalar convolution",
    RUNS_IN_BLOCK,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .needs_shared_operands = true,
    .code_size = 10,
    .map = map,
    .call = call,
};
