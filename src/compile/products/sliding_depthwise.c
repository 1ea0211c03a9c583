/* A depthwise convolution by cuda/kernels/depthwise.cuh, which loads a pixel once for each line of
 * taps. That pays where the taps cost more than the passes that depthwise.c saves. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/launch.h"
#include "compile/products/depthwise.h"
#include "compile/products/resident_conv.h"
#include "ir/build.h"

#include <inttypes.h>

enum {
    MOST_LANES = 4,
    LONGEST_RUN = 8,
    MOST_LINE_TAPS = 9, /* whose pixels a thread's registers hold */
    MOST_STRIDE = 2,
    LEAST_SHARE = 4, /* of runs, that repay a partial sum of their own */
};

static const double FLOPS_PER_US = 2e5;

static bool handles(const Target *target, const Product *product)
{
    const Window *window = &product->window;
    return depthwise_is(target, product) && target->engine != ENGINE_RESIDENT &&
           window->size[1] <= MOST_LINE_TAPS && window->stride[1] <= MOST_STRIDE &&
           window->dilation[1] == 1;
}

/* With the passes that write x, and that read y again for a norm's statistics. */
static double cost(const Plan *plan, const Product *product)
{
    const Target *target = &plan->target;
    ProductShapes shapes = product->shapes;
    double bytes = 2 * cost_operand_bytes(target, shapes.x) + cost_operand_bytes(target, shapes.y);
    return BREAK_US +
           cost_repeats(plan, shapes) * contraction_flops(OP_CONV, shapes) / FLOPS_PER_US +
           cost_of_traffic(target, (double)cost_batch(plan) * bytes);
}

/* How the threads divide the product. */
typedef struct {
    int lanes, run;
    int64_t share, partials; /* for the filters' gradient */
    int64_t threads;
} Division;

static Division divide(const Plan *plan, const Product *product)
{
    Shape image = product->gives == GIVES_X ? product->shapes.x : product->shapes.y;
    int stride = product->window.stride[1];
    int64_t runs = ceil_div(image.dim[1], LONGEST_RUN / (product->gives == GIVES_X ? 1 : stride));
    Division d = {
        (int)gcd64(image.dim[2], MOST_LANES),
        .run = (int)round_up(ceil_div(image.dim[1], runs), product->gives == GIVES_X ? stride : 1)};
    runs = plan->batch_size * image.dim[0] * ceil_div(image.dim[1], d.run);
    d.threads = runs * image.dim[2] / d.lanes;
    if (product->gives != GIVES_W)
        return d;
    int64_t each = image.dim[2] / d.lanes * product->window.size[0];
    int64_t at_once = blocks_at_once(&plan->target, GRID_THREADS, MOST_REGISTERS) * GRID_THREADS;
    d.share = max64(LEAST_SHARE, ceil_div(runs, max64(1, at_once / each)));
    d.partials = ceil_div(runs, d.share);
    d.threads = d.partials * each;
    return d;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    Storage storage = lower_operand_storage(l);
    if (product.gives != GIVES_W) {
        node.in[0] = lower_operand(l, node.in[0], ir_shape(l->source, node.in[0]), storage);
        node.in[1] = depthwise_taps_first(l, node.in[1]);
        return lower_add_product(l, node, product, storage);
    }
    Shape w = product.shapes.w;
    lower_operands(l, &node, &product);
    node.shape = SHAPE(w.dim[1], w.dim[2], w.dim[0]);
    Value taps = lower_partial_sums(l, node, product, divide(l->c->plan, &product).partials);
    return ir_reshape(l->g, ir_transpose(l->g, taps, (const int[]){2, 0, 1}), w);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Division d = divide(c->plan, &step->product);
    step->mapping.lanes = d.lanes;
    step->mapping.threads = (int)d.threads;
    return 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    Division d = divide(plan, product);
    BlockConv conv = conv_geometry(product);
    conv.images = plan->batch_size;
    const char *type = conv_type(text->arena, &conv, (const int64_t[3]){0});
    if (product->gives == GIVES_W)
        text_printf(text, "depthwise_gradient<%s, %" PRId64 ", %d, %d>(thread, c.live", type,
                    d.share, d.run, d.lanes);
    else
        text_printf(text, "depthwise<%s, %s, %d, %d>(thread", type,
                    product->gives == GIVES_X ? "true" : "false", d.run, d.lanes);
}

const Implementation sliding_depthwise_implementation = {
    "sliding depthwise",
    RUNS_IN_GRID,
    .handles = handles,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .defers_stores = true,
    .breaks_launches = true,
    .needs_all_registers = true,
    .code_size = 8,
    .map = map,
    .call = call,
    .registers = MOST_REGISTERS,
};
