/* An embedding's gradient, by cuda/kernels/lookup.cuh. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/lowerer.h"

#include <inttypes.h>

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_LOOKUP_GRAD;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    node.in[0] = lower_operand(l, node.in[0], product.shapes.x, STORAGE_F32);
    node.in[1] = lower_operand(l, node.in[1], product.shapes.w, STORAGE_F32);
    return lower_add_product(l, node, product, STORAGE_F32);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Shape table = c->plan->buffers.items[step->product.out].shape;
    step->mapping.threads =
        (int)(table.dim[0] * round_up(shape_count(table) / table.dim[0], WARP_THREADS));
    return 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    Shape table = plan->buffers.items[step->product.out].shape;
    text_printf(text, "lookup_gradient<%" PRId64 ", %" PRId64 ">(thread, c.live * %" PRId64,
                table.dim[0], shape_count(table) / table.dim[0],
                shape_count(plan->buffers.items[step->product.in[0]].shape));
}

const Implementation lookup_gradient_implementation = {
    "lookup gradient", RUNS_IN_GRID, .handles = handles, .lower = lower,
    .code_size = 1,    .map = map,   .call = call,
};
