/* The state of pass_lower, and the tools with which an implementation lowers a product. */
#pragma once

#include "compile/implementation.h"
#include "compile/passes.h"

struct Lowerer {
    Compiler *c;
    Graph *g; /* the lowered graph */
    const Graph *source;
    Value *lowered; /* for each source node so far, the value that stands for it */
    bool *pinned;   /* source nodes whose maximum has been taken, which must stay as they were */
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

/* A convolution's shapes, with the channels of x and y rounded up to a multiple. */
ProductShapes conv_shapes_padded(ProductShapes shapes, int multiple);
/* Replaces the node's inputs, which are the source's, by operands of the product's shapes, and
 * gives it the shape that the product gives. */
void lower_operands(Lowerer *l, Node *node, const Product *product);
/* Adds a node whose inputs are in memory, to be computed as `product` says. */
Value lower_add_product(Lowerer *l, Node node, Product product, Storage result);
/* All of a contraction's usual lowering: the operands padded to `product.shapes`, the product, and
 * its result cropped again. */
Value lower_contraction(Lowerer *l, Node node, Product product, Storage result);
/* Sums the lowered x over its first `count` axes within each row, keeps that as `storage`, and sums
 * the rows with the row_sum implementation. */
Value lower_row_sum(Lowerer *l, Value x, int count, Storage storage);
