/* A dense layer or one of its gradients, by cuda/kernels/grid_dense.cuh. It is for products too
 * large for a resident block, and so small that a library's higher rate would not make up for the
 * launch and the trip through memory that an epilogue saves. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/lowerer.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_STAGES = 8,
    RESULT_GAP = 8, /* elements after each line of the sums in shared memory */
    SHARED_BYTES = (96 << 10) + SWIZZLE_BYTES, /* of which a multiprocessor has room for two */
    /* The longest sum over the batch that one block takes for a tile of a weight's gradient. */
    MOST_GRADIENT_TERMS = 2048,
    MOST_NODES_AHEAD = 96, /* that are searched for the next product */
};

/* What a block waits for its first operands and spends on its epilogue, and then on each slice. */
static const double TILE_US = 1, SLICE_US = 0.04;
static const double BLOCK_BYTES_PER_US = 80e3;
static const double MAP_LAUNCH_US = 2;

/* Of the result, for the whole batch. */
typedef struct {
    int64_t rows, terms, columns;
    int64_t slices; /* of the terms, each of which is a line of shared memory */
    bool of_weights;
} Sizes;

static bool handles(const Target *target, const Product *product)
{
    return product->op == OP_MATMUL && matmul_shares_weights(product->shapes) &&
           target->precision != PRECISION_FP32 && target->engine != ENGINE_RESIDENT &&
           target->shared_bytes >= SHARED_BYTES;
}

static int64_t item_bytes(const Plan *plan)
{
    return (int64_t)cost_operand_bytes(&plan->target, (Shape){0});
}

static Sizes sizes_of(const Plan *plan, const Product *product)
{
    const ProductShapes *shapes = &product->shapes;
    int64_t rows = plan->batch_size * matmul_sizes(*shapes).rows;
    int64_t out = shapes->w.dim[0];
    int64_t in = shapes->w.dim[1];
    Sizes sizes = {out, rows, in, .of_weights = true};
    if (product->gives == GIVES_Y)
        sizes = (Sizes){rows, in, .columns = shape_channels(shapes->y)};
    if (product->gives == GIVES_X)
        sizes = (Sizes){rows, out, .columns = in};
    sizes.slices = ceil_div(sizes.terms * item_bytes(plan), SWIZZLE_LINE_BYTES);
    return sizes;
}

/* Other plans have weight gradients of few terms, which suit the smaller tiles of dense_gradient.c.
 */
static const char *refusal(const Plan *plan, const Product *product)
{
    Sizes sizes = sizes_of(plan, product);
    return !sizes.of_weights || (plan->strategy.tiled && sizes.terms <= MOST_GRADIENT_TERMS)
               ? NULL
               : "its sums over the batch are too long";
}

static int64_t tile_count(Sizes sizes, Tiling tiling)
{
    return ceil_div(sizes.rows, tiling.down) * ceil_div(sizes.columns, tiling.across);
}

static int stage_bytes(Tiling tiling)
{
    return (tiling.down + tiling.across) * SWIZZLE_LINE_BYTES;
}

/* A multiprocessor runs two blocks at once, so it waits once for each pair. */
static double cost_of_tiling(const Plan *plan, Sizes sizes, Tiling tiling)
{
    const Target *target = &plan->target;
    bool by_warpgroup =
        target_has_warpgroups(target) && item_bytes(plan) == 2 && tiling.down == 128;
    double flops =
        2.0 * tiling.down * tiling.across * SWIZZLE_LINE_BYTES / (double)item_bytes(plan);
    double slice_us = fmax(stage_bytes(tiling) / BLOCK_BYTES_PER_US,
                           flops / cost_flops_per_us(target) / (by_warpgroup ? 1.4 : 0.8));
    int64_t turns = ceil_div(tile_count(sizes, tiling), target->processors);
    return (double)ceil_div(turns, 2) * (TILE_US + SLICE_US * (double)sizes.slices) +
           (double)(turns * sizes.slices) * slice_us;
}

static Tiling choose_tiling(const Plan *plan, Sizes sizes)
{
    static const Tiling tilings[] = {{.down = 32, .across = 64},
                                     {.down = 64, .across = 64},
                                     {.down = 128, .across = 64},
                                     {.down = 128, .across = 128}};
    /* The gradients of many weights share a launch, and so fill the GPU with larger tiles. */
    Tiling best = tilings[sizes.of_weights];
    for (int i = 1; i < COUNT_OF(tilings) && !sizes.of_weights; i++)
        if (cost_of_tiling(plan, sizes, tilings[i]) < cost_of_tiling(plan, sizes, best))
            best = tilings[i];
    best.stages = (int)min64(min64(sizes.slices, MOST_STAGES), SHARED_BYTES / stage_bytes(best));
    return best;
}

/* Whether the next product reads the result through scalar ops and no reduction, as it does through
 * an activation. After a library, those would be a launch of their own. */
static bool feeds_product_through_map(const Graph *g, Value product)
{
    enum { UNRELATED, ITSELF, MAPPED, REDUCED } ways[MOST_NODES_AHEAD] = {ITSELF};
    for (int ahead = 1; ahead < MOST_NODES_AHEAD && product + ahead < g->nodes.count; ahead++) {
        const Node *node = graph_node(g, product + ahead);
        for (int i = 0; i < op_arity(node->op); i++)
            if (node->in[i] >= product && ways[node->in[i] - product] > ways[ahead])
                ways[ahead] = ways[node->in[i] - product];
        if (ways[ahead] == UNRELATED || node->op == OP_RESHAPE)
            continue;
        if (op_kind(node->op) == OP_KIND_PRODUCT)
            return ways[ahead] == MAPPED;
        bool maps = op_kind(node->op) == OP_KIND_SCALAR && ways[ahead] != REDUCED;
        ways[ahead] = maps ? MAPPED : REDUCED;
    }
    return false;
}

/* The epilogue saves a read of the result. Where nothing else would take that work in, it saves a
 * write too, and a launch, unless the result is so small that resident blocks take it. */
static double cost(const Plan *plan, const Product *product)
{
    const Target *target = &plan->target;
    Sizes sizes = sizes_of(plan, product);
    if (sizes.of_weights) {
        Tiling tiling = choose_tiling(plan, sizes);
        double bytes = (double)(tile_count(sizes, tiling) * sizes.slices * stage_bytes(tiling));
        return fmax(2 * SLICE_US * (double)sizes.slices, cost_of_traffic(target, bytes));
    }
    sizes.rows = sizes.rows / plan->batch_size * cost_batch(plan);
    double x_us = cost_of_traffic(target, (double)(sizes.rows * sizes.terms * item_bytes(plan)));
    double y_us = cost_of_traffic(target, (double)(sizes.rows * sizes.columns * item_bytes(plan)));
    double saved_us = y_us;
    if (y_us > MAP_LAUNCH_US / 2 && feeds_product_through_map(plan->graph, product->source))
        saved_us += y_us + MAP_LAUNCH_US;
    return BREAK_US + fmax(cost_of_tiling(plan, sizes, choose_tiling(plan, sizes)), x_us + y_us) -
           saved_us;
}

/* The lines of all three tensors are padded to whole chunks. */
static Value lower(Lowerer *l, Node node, Product product)
{
    int64_t chunk = ACCESS_BYTES / item_bytes(l->c->plan);
    ProductShapes *shapes = &product.shapes;
    shapes->x.dim[shapes->x.rank - 1] = shapes->w.dim[1] = round_up(shapes->w.dim[1], chunk);
    shapes->y.dim[shapes->y.rank - 1] = round_up(shapes->w.dim[0], chunk);
    return lower_contraction(l, node, product,
                             product.gives == GIVES_W ? STORAGE_F32 : node.storage);
}

static int map(Compiler *c, Step *step, int threads)
{
    (void)threads;
    Sizes sizes = sizes_of(c->plan, &step->product);
    Tiling tiling = choose_tiling(c->plan, sizes);
    step->mapping.tiling = tiling;
    step->mapping.lanes = (int)(ACCESS_BYTES / (sizes.of_weights ? 4 : item_bytes(c->plan)));
    step->mapping.threads = (int)(GRID_THREADS * tile_count(sizes, tiling));
    int result_bytes = tiling.down * (tiling.across + RESULT_GAP) * (int)sizeof(float);
    return SWIZZLE_BYTES + (int)max64(result_bytes, (int64_t)tiling.stages * stage_bytes(tiling));
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    const Tiling *tiling = &step->mapping.tiling;
    Sizes sizes = sizes_of(plan, product);
    /* Only the first launch of a batch can overlap the one that commits the weights. */
    bool early = plan->buffers.items[product->in[1]].space != SPACE_SCRATCH &&
                 step->wave > plan->launches.items[0].wave;
    const char *type = item_bytes(plan) == 2 ? "bf16" : "float";
    const ProductShapes *shapes = &product->shapes;
    int64_t in = shapes->w.dim[1];
    text_printf(text, "grid_dense%s<DenseTiles<DenseOperand<%s, %d, %" PRId64 ", %d>",
                sizes.of_weights ? "_weights" : "", type, sizes.of_weights,
                product->gives == GIVES_Y ? in : shape_channels(shapes->y), tiling->down);
    text_printf(text, ", DenseOperand<%s, %d, %" PRId64 ", %d>", type, product->gives != GIVES_Y,
                in, tiling->across);
    text_printf(text, ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d>", sizes.rows, sizes.columns,
                sizes.slices, tiling->stages);
    text_printf(text, ", %" PRId64 ", %" PRId64 ", %d, %d>(thread, c.live",
                matmul_sizes(*shapes).rows, shapes->w.dim[0], step->mapping.lanes, early);
}

const Implementation grid_dense_implementation = {
    "grid dense",
    RUNS_IN_GRID,
    .resident = true,
    .handles = handles,
    .refusal = refusal,
    .cost = cost,
    .lower = lower,
    .takes_epilogue = true,
    .needs_all_registers = true,
    .code_size = 8,
    .map = map,
    .call = call,
    .registers = MOST_REGISTERS,
};
