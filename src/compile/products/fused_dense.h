/* What is common to the two ways to compute a dense layer in a fused launch: grid_dense.c, which is
 * for many rows, and skinny_dense.c, which is for few. */
#pragma once

#include "compile/lowerer.h"

/* The result is [rows, columns] for the whole batch, and each element is a sum of `terms`. */
typedef struct {
    int64_t rows, terms, columns;
} DenseSizes;

bool fused_dense_handles(const Target *target, const Product *product);
DenseSizes fused_dense_sizes(const Plan *plan, const Product *product);
/* The same at the batch size that costs are for. */
DenseSizes fused_dense_cost_sizes(const Plan *plan, const Product *product);
int64_t fused_dense_tile_count(DenseSizes sizes, Tiling tiling);
/* The cost of a product that gives y or x, whose blocks take `blocks_us`, less what its epilogue
 * saves. */
double fused_dense_cost(const Plan *plan, const Product *product, double blocks_us);
/* Pads the lines of all three tensors to whole chunks. */
Product fused_dense_padded(const Target *target, Product product);
/* Lowers it so padded. */
Value fused_dense_lower(Lowerer *l, Node node, Product product);
