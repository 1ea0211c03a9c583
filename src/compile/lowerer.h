/* The state of pass_lower, and the tools with which an implementation lowers a product. */
#pragma once

#include "compile/implementation.h"
#include "compile/passes.h"

/* What a sum over the batch is for. */
typedef enum {
    SUM_FOR_EFFECTS,  /* only the optimizer or a meter reads it */
    SUM_AFTER_GRID,   /* the same, where a grid makes its terms, so no resident block has them */
    SUM_OF_POSITIONS, /* the same, where its terms go through a norm or softmax of each position */
    SUM_OF_GROUPS,    /* the same, where they go through a norm over pixels, such as group norm */
    SUM_AWAITED,      /* the rows cannot go on without it, as in a batch norm */
} SumUse;

/* The source nodes that follow a dense layer's product. They count only if there is an epilogue. */
typedef struct {
    LibraryEpilogue epilogue;
    Value bias, sum;
    Value result; /* the sum, or its relu */
} BiasedLayer;

struct Lowerer {
    Compiler *c;
    Graph *g; /* the lowered graph */
    const Graph *source;
    Value *lowered;  /* for each source node so far, the value that stands for it */
    Value *products; /* and for each product among them, the node that computes it */
    /* Source nodes whose maximum has been taken. Later readers must not get a rounded copy, or they
     * would not find that maximum in it. */
    bool *pinned;
    const bool *awaited;       /* from lower_find_awaited */
    const SumUse *normalized;  /* from lower_find_normalized */
    const bool *is_operand;    /* for each source node, whether a contraction reads it */
    const Node **pools;        /* from lower_find_pools */
    const BiasedLayer *biases; /* from lower_find_biases */
    Value *winners;    /* for a source node whose product also pools it, the pool's winner */
    Table zero_padded; /* from each result of lower_unpadded to its argument */
};

/* How the target's precision stores a contraction's operands. */
Storage lower_operand_storage(const Lowerer *l);
/* The lowered value x, in memory as `storage`. */
Value lower_in_memory(Lowerer *l, Value x, Storage storage);
/* The lowered value x, padded with zeros to `shape`, in memory as an operand. */
Value lower_padded(Lowerer *l, Value x, Shape shape);
/* The same for a source value. Later readers share the copy, if it has no padding and is as exact
 * as the value's own storage. */
Value lower_operand(Lowerer *l, Value source, Shape shape, Storage storage);
/* Cuts the last axes of the lowered value x back to `shape`. */
Value lower_cropped(Lowerer *l, Value x, Shape shape);
/* The same where only zeros are cut off. A product that pads the result again then reads x. */
Value lower_unpadded(Lowerer *l, Value x, Shape shape);

/* The shapes of a convolution or a dense layer, with the channels of x and y rounded up to a
 * multiple. */
ProductShapes product_shapes_padded(ProductShapes shapes, int multiple);
/* A convolution is "unfolded" by first gathering the patch of x under each window (im2col). These
 * are the shapes of the 1x1 convolution that is then left. */
ProductShapes product_shapes_unfolded(ProductShapes shapes);
/* Replaces the node's inputs, which are the source's, by operands of the product's shapes, and
 * gives it the shape that the product gives. */
void lower_operands(Lowerer *l, Node *node, const Product *product);
/* The same for a convolution that gives y or w, which becomes the 1x1 convolution of x's patches.
 * Returns the shape of the result before padding. */
Shape lower_unfolded(Lowerer *l, Node *node, Product *product);
/* Adds a node whose inputs are in memory, to be computed as `product` says. */
Value lower_add_product(Lowerer *l, Node node, Product product, Storage result);
/* All of a contraction's usual lowering: the operands padded to `product.shapes`, the product, and
 * its result cropped again. */
Value lower_contraction(Lowerer *l, Node node, Product product, Storage result);

/* For each node, the max pool that is its only reader, if a product could apply that; else NULL. */
const Node **lower_find_pools(const Graph *g, Arena *arena);
/* For one of a convolution's gradients, the node of its dy if that is the gradient of a 2x2 max
 * pool whose channels are whole chunks; else NULL. */
const Node *lower_find_pool_gradient(const Plan *plan, const Product *product);
/* Turns such a product's node, whose operands have been lowered, into an OP_POOLED_CONV_GRAD. */
void lower_pool_gradient(Lowerer *l, Node *node, const Product *product);

/* For each node, what a library could apply to it. */
const BiasedLayer *lower_find_biases(const Lowerer *l, const bool *needed);
/* Lowers a product whose BiasedLayer has an epilogue, and with it the nodes that this stands for.
 */
Value lower_biased(Lowerer *l, Node node, Product product);

/* Sums over the batch, from compile/batch_sums.c. */

/* For each node, whether a batched one depends on it. */
bool *lower_find_awaited(const Graph *g, Arena *arena);
/* For each node, whether it comes from a norm or a softmax with no product in between: then
 * SUM_OF_POSITIONS or SUM_OF_GROUPS, and else SUM_FOR_EFFECTS. */
SumUse *lower_find_normalized(const Graph *g, Arena *arena);
/* Keeps the lowered x, which has a row for each resident block, as `storage`, and sums those rows
 * with the row_sum implementation. */
Value lower_block_sum(Lowerer *l, Value x, Storage storage);
/* Adds a product that leaves `count` partial sums, each of the node's shape, and adds those up with
 * the same implementation. */
Value lower_partial_sums(Lowerer *l, Node node, Product product, int64_t count);
/* ir_batch_sum of the lowered x, which starts in each resident block if those take its rows. */
Value lower_batch_sum(Lowerer *l, Value x, int count, SumUse use);
