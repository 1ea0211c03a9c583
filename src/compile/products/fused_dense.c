#include "compile/products/fused_dense.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"

#include <math.h>

enum { MOST_NODES_AHEAD = 96 }; /* that are searched for the next product */
static const double MAP_LAUNCH_US = 2;

/* The resident engine, if it is forced, lets no product end its launch (step_breaks_launches). A
 * weight's gradient comes after that launch anyway. */
bool fused_dense_handles(const Target *target, const Product *product)
{
    return product->op == OP_MATMUL && matmul_shares_weights(product->shapes) &&
           target->precision != PRECISION_FP32 &&
           (target->engine != ENGINE_RESIDENT || product->gives == GIVES_W);
}

DenseSizes fused_dense_sizes(const Plan *plan, const Product *product)
{
    const ProductShapes *shapes = &product->shapes;
    int64_t rows = plan->batch_size * matmul_sizes(*shapes).rows;
    int64_t out = shapes->w.dim[0];
    int64_t in = shapes->w.dim[1];
    if (product->gives == GIVES_Y)
        return (DenseSizes){rows, in, shape_channels(shapes->y)};
    return product->gives == GIVES_X ? (DenseSizes){rows, out, in} : (DenseSizes){out, rows, in};
}

DenseSizes fused_dense_cost_sizes(const Plan *plan, const Product *product)
{
    DenseSizes sizes = fused_dense_sizes(plan, product);
    sizes.rows = sizes.rows / plan->batch_size * cost_batch(plan);
    return sizes;
}

int64_t fused_dense_tile_count(DenseSizes sizes, Tiling tiling)
{
    return ceil_div(sizes.rows, tiling.down) * ceil_div(sizes.columns, tiling.across);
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

/* An epilogue saves a read of the result. If it is an activation between two products, which could
 * fuse with nothing else, it also saves a write and a launch. That does not count for a result so
 * small that resident blocks would take it. */
double fused_dense_cost(const Plan *plan, const Product *product, double blocks_us)
{
    DenseSizes sizes = fused_dense_cost_sizes(plan, product);
    int64_t column_bytes = sizes.rows * target_operand_bytes(&plan->target);
    double x_us = cost_of_traffic(&plan->target, (double)(column_bytes * sizes.terms));
    double y_us = cost_of_traffic(&plan->target, (double)(column_bytes * sizes.columns));
    double saved_us = y_us;
    if (y_us > MAP_LAUNCH_US / 2 && feeds_product_through_map(plan->graph, product->source))
        saved_us += y_us + MAP_LAUNCH_US;
    return BREAK_US + fmax(blocks_us, x_us + y_us) - saved_us;
}

Product fused_dense_padded(const Target *target, Product product)
{
    int64_t chunk = target_chunk_elements(target);
    ProductShapes *shapes = &product.shapes;
    shapes->x.dim[shapes->x.rank - 1] = shapes->w.dim[1] = round_up(shapes->w.dim[1], chunk);
    shapes->y.dim[shapes->y.rank - 1] = round_up(shapes->w.dim[0], chunk);
    return product;
}

Value fused_dense_lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, fused_dense_padded(&l->c->plan->target, product),
                             product.gives == GIVES_W ? STORAGE_F32 : node.storage);
}
