/* An embedding's gradient, by cuda/kernels/lookup.cuh. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/lowerer.h"

#include <inttypes.h>

/* The fewest lookups or entries that are worth a block, and the blocks that a multiprocessor
 * runs. */
enum { BLOCK_LOOKUPS = 32, BLOCK_ENTRIES = 256, BLOCKS_AT_ONCE = 4 };

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_LOOKUP_GRAD;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    Storage storage = graph_node(l->source, node.in[1])->storage;
    node.in[0] = lower_operand(l, node.in[0], product.shapes.x, STORAGE_F32);
    node.in[1] = lower_operand(l, node.in[1], product.shapes.w,
                               storage == STORAGE_BF16 ? storage : STORAGE_F32);
    return lower_add_product(l, node, product, STORAGE_F32);
}

/* A block takes one group of the table's entries, and of those one slab of consecutive columns. */
typedef struct {
    int64_t entries, width, lookups;
    int64_t lanes, slabs, groups;
} Layout;

/* Every block reads all the lookups, so there are no more blocks than fill the GPU. But groups must
 * be small enough that a sort key, an entry's number in its group and a place in the round, fits in
 * 32 bits. */
static Layout layout_of(const Plan *plan, const Product *product)
{
    Shape table = product->shapes.y;
    Layout layout = {table.dim[0], shape_count(table) / table.dim[0],
                     .lookups = shape_count(product->shapes.x)};
    layout.lanes = gcd64(layout.width, ACCESS_BYTES / sizeof(float));
    layout.slabs = ceil_div(layout.width, LOOKUP_TEAM * layout.lanes);
    int64_t useful =
        max64(plan->batch_size * layout.lookups / BLOCK_LOOKUPS, layout.entries / BLOCK_ENTRIES);
    int64_t filling = BLOCKS_AT_ONCE * (int64_t)plan->target.processors / layout.slabs;
    layout.groups = clamp64(min64(useful, filling),
                            ceil_div(layout.entries, UINT32_MAX / LOOKUP_ROUND), layout.entries);
    return layout;
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Layout layout = layout_of(c->plan, &step->product);
    step->mapping.threads = (int)(layout.groups * layout.slabs * GRID_THREADS);
    return LOOKUP_SHARED_BYTES;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    Layout layout = layout_of(plan, &step->product);
    text_printf(text,
                "lookup_gradient<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ">(thread, c.live * %" PRId64,
                layout.entries, layout.width, layout.lanes, layout.groups,
                plan->batch_size * layout.lookups, layout.lookups);
}

const Implementation lookup_gradient_implementation = {
    "lookup gradient", RUNS_IN_GRID, .handles = handles, .lower = lower,
    .code_size = 4,    .map = map,   .call = call,
};
