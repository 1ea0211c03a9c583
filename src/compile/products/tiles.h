/* What the implementations that use cuda/kernels/conv_tiles.cuh share. A warp computes a tile of
 * `down` by `across` squares of 16, and channels are padded to whole chunks of 16 bytes. */
#pragma once

#include "compile/products/resident_conv.h"

enum { SQUARE = 16 };

/* One block's share of a product. */
typedef struct {
    BlockConv conv;
    Gives gives;
    Pool pool;
    int rows;  /* of the batch */
    int warps; /* of the block */
} BlockShare;

/* The elements in 16 bytes of an operand. */
int tiles_chunk(const Target *target);
/* Whether x has so few channels that a 1x1 convolution of its patches does better. */
bool tiles_prefer_patches(const Target *target, const Product *product);
/* The flops that the tensor cores spend on the share, with those that fill out its squares. */
double tiles_flops(const BlockShare *share);
/* Adds a convolution that gives y, with the pool that follows it. `y` is its shape without padding.
 */
Value tiles_add_pooled(Lowerer *l, Node node, Product product, Shape y);
/* The shares in which a block sums a filter's gradient, so that every warp has work. */
int tiles_filter_splits(const Target *target, const BlockShare *share);

/* Fills in the mapping's `threads`, `lanes`, and the `down` and `across` of its tiling, whose
 * `splits` and `stages` are given. `to_memory` says that the tiles go straight to device memory. */
void tiles_map(const Compiler *c, const BlockShare *share, bool to_memory, Mapping *mapping);
/* The template's arguments between the Conv and, where it has them, the stages. */
const char *tiles_arguments(Arena *arena, const Target *target, const BlockShare *share,
                            const Mapping *mapping);
