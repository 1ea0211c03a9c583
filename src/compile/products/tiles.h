/* What is common to the implementations that use cuda/kernels/conv_tiles.cuh. A warp computes a
 * tile of `down` by `across` squares, and channels are padded to whole chunks. */
#pragma once

#include "compile/products/resident_conv.h"

enum { SQUARE = 16 };

/* What one block computes of a product. */
typedef struct {
    BlockConv conv;
    Gives gives;
    Pool pool;
    int rows;  /* of the batch */
    int warps; /* of the block */
} BlockProduct;

/* Whether x has so few channels that a 1x1 convolution of its patches does better. */
bool tiles_prefer_patches(const Target *target, const Product *product);
/* The flops that the tensor cores spend on it, with those that only fill out its squares. */
double tiles_flops(const BlockProduct *block);
/* Adds a convolution that gives y, with the pool that follows it. `y` is its unpadded shape. */
Value tiles_add_pooled(Lowerer *l, Node node, Product product, Shape y);
/* The partial sums into which a block splits a filter's gradient, so that every warp has work. */
int tiles_filter_splits(const Target *target, const BlockProduct *block);

/* Fills in the mapping's `threads`, `lanes`, and the `down` and `across` of its tiling, whose
 * `splits` and `stages` are given. `to_memory` says that the tiles go straight to device memory. */
void tiles_map(const Compiler *c, const BlockProduct *block, bool to_memory, Mapping *mapping);
/* The template's arguments between the Conv and, where it has them, the stages. */
const char *tiles_arguments(Arena *arena, const Target *target, const BlockProduct *block,
                            const Mapping *mapping);
