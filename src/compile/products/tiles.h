/* What is common to the implementations that use cuda/kernels/conv_tiles.cuh. A warp computes a
 * tile of `down` by `across` squares, and channels are padded to whole chunks. */
#pragma once

#include "compile/products/resident_conv.h"

enum { SQUARE = 16, SQUARE_BYTES = SQUARE * SQUARE * (int)sizeof(float) };

/* For one square and one step of its sum: the product, on one of a multiprocessor's tensor cores,
 * and the load of one operand from shared memory. */
static const double SQUARE_PRODUCT_US = 0.01, SQUARE_LOAD_US = 0.0024;

/* What one block computes of a product. */
typedef struct {
    BlockConv conv;
    Gives gives;
    Pool pool;
    int rows;  /* of the batch */
    int warps; /* of the block */
} BlockProduct;

/* The flops that the tensor cores spend on it, with those that only fill out its squares. */
double tiles_flops(const BlockProduct *block);
/* Adds a convolution that gives y, with the pool that follows it. `y` is its unpadded shape. */
Value tiles_add_pooled(Lowerer *l, Node node, Product product, Shape y);
/* The elements from one line of that length to the next in shared memory. An odd number of chunks
 * puts the lines that are read together in different banks. */
int64_t tiles_pitch(const Target *target, int64_t length);
/* For a filter's gradient, the width of the patch of y that one step of the tensor cores sums. */
int tiles_step_width(const Target *target, const BlockConv *conv);
/* The partial sums into which a block splits a filter's gradient, so that every warp has work. */
int tiles_filter_splits(const Target *target, const BlockProduct *block);

/* For a block of a grid that gives y or x, the quickest `down`, `across` and `splits`. Returns its
 * time on a multiprocessor that it shares with one more such block, or with `alone` has to itself.
 */
double tiles_choose_for_grid(const Target *target, const BlockProduct *block, bool alone,
                             Tiling *tiling);
/* The shared memory in which a block's warps add up the splits of that many tiles; and of all the
 * tiles of such a block. */
int64_t tiling_split_bytes(const Tiling *tiling, int64_t tiles);
int64_t tiles_split_bytes(const BlockProduct *block, const Tiling *tiling);
/* Fills in the `threads` and `lanes` of a mapping whose tiling has been chosen. `to_memory` says
 * that the tiles go straight to device memory. */
void tiles_map_chosen(const Target *target, const BlockProduct *block, bool to_memory,
                      Mapping *mapping);
/* The same for a resident block, whose tiling has only its `splits` and `stages` so far. */
void tiles_map(const Compiler *c, const BlockProduct *block, bool to_memory, Mapping *mapping);
/* The template's arguments between the Conv and, where it has them, the stages. */
const char *tiles_arguments(Arena *arena, const Target *target, const BlockProduct *block,
                            const Mapping *mapping);
