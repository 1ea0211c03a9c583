#include "compile/lowerer.h"

#include "base/numbers.h"
#include "ir/build.h"

Storage lower_operand_storage(const Lowerer *l)
{
    return l->c->plan->target.precision == PRECISION_BF16 ? STORAGE_BF16 : STORAGE_F32;
}

Value lower_in_memory(Lowerer *l, Value x, Storage storage)
{
    const Node *node = graph_node(l->g, x);
    bool stored = node->op == OP_STATE || node->op == OP_LITERAL || node->op == OP_COPY ||
                  node->op == OP_RESULT || compiler_product(l->c, x);
    if (stored && node->storage == storage)
        return x;
    return graph_add(l->g, (Node){OP_COPY, {x}, node->shape, .storage = storage});
}

static Value padded(Lowerer *l, Value x, Shape shape)
{
    Graph *g = l->g;
    int whole = table_get(&l->zero_padded, &x, sizeof x);
    if (whole != TABLE_ABSENT && shape_equal(ir_shape(g, whole), shape))
        return whole;
    for (int axis = 0; axis < shape.rank; axis++)
        x = ir_pad(g, x, axis, 0, shape.dim[axis] - ir_shape(g, x).dim[axis]);
    return x;
}

Value lower_padded(Lowerer *l, Value x, Shape shape)
{
    return lower_in_memory(l, padded(l, x, shape), lower_operand_storage(l));
}

Value lower_operand(Lowerer *l, Value source, Shape shape, Storage storage)
{
    Value copy = lower_in_memory(l, padded(l, l->lowered[source], shape), storage);
    if (shape_equal(shape, ir_shape(l->source, source)) &&
        (storage == STORAGE_F32 ||
         (storage == graph_node(l->source, source)->storage && !l->pinned[source])))
        l->lowered[source] = copy;
    return copy;
}

Value lower_cropped(Lowerer *l, Value x, Shape shape)
{
    for (int back = 1; back <= shape.rank; back++)
        x = ir_slice(l->g, x, -back, 0, shape.dim[shape.rank - back]);
    return x;
}

Value lower_unpadded(Lowerer *l, Value x, Shape shape)
{
    Value cropped = lower_cropped(l, x, shape);
    table_intern(&l->zero_padded, &cropped, sizeof cropped, x);
    return cropped;
}

ProductShapes product_shapes_padded(ProductShapes shapes, int multiple)
{
    int64_t in = round_up(shape_channels(shapes.x), multiple);
    shapes.x.dim[shapes.x.rank - 1] = shapes.w.dim[shapes.w.rank - 1] = in;
    shapes.y.dim[shapes.y.rank - 1] = shapes.w.dim[0] = round_up(shapes.w.dim[0], multiple);
    return shapes;
}

void lower_operands(Lowerer *l, Node *node, const Product *product)
{
    for (int i = 0; i < 2; i++) {
        Shape shape = contraction_shape(product->shapes, contraction_operand(product->gives, i));
        node->in[i] = lower_operand(l, node->in[i], shape, lower_operand_storage(l));
    }
    node->shape = contraction_shape(product->shapes, product->gives);
}

Value lower_add_product(Lowerer *l, Node node, Product product, Storage result)
{
    Compiler *c = l->c;
    node.storage = result;
    Value value = l->products[product.source] = graph_add(l->g, node);
    if (value &&
        table_intern(&c->product_of, &value, sizeof value, c->products.count) == c->products.count)
        VEC_PUSH(c->scratch, c->products, product);
    return value;
}

Value lower_contraction(Lowerer *l, Node node, Product product, Storage result)
{
    Shape shape = node.shape;
    lower_operands(l, &node, &product);
    Value whole = lower_add_product(l, node, product, result);
    return (node.op == OP_MATMUL ? lower_unpadded : lower_cropped)(l, whole, shape);
}

ProductShapes product_shapes_unfolded(ProductShapes shapes)
{
    ProductShapes flat = {.x = shapes.y, .y = shapes.y};
    flat.w = SHAPE(shapes.w.dim[0], 1, 1, shape_span(shapes.w, 1, 3));
    flat.x.dim[2] = flat.w.dim[3];
    return flat;
}

static ProductShapes padded_patches(const Target *target, ProductShapes shapes)
{
    enum { STEP_TERMS = 16 }; /* whole steps of the tensor cores, in any precision */
    shapes = product_shapes_padded(product_shapes_unfolded(shapes), target_chunk_elements(target));
    if (shapes.x.dim[2] > STEP_TERMS / 2)
        shapes.x.dim[2] = shapes.w.dim[3] = round_up(shapes.x.dim[2], STEP_TERMS);
    return shapes;
}

Shape lower_unfolded(Lowerer *l, Node *node, Product *product)
{
    ProductShapes flat = product_shapes_unfolded(product->shapes);
    ProductShapes wide = padded_patches(&l->c->plan->target, product->shapes);

    Node patches = {OP_PATCHES, {l->lowered[node->in[0]]}, flat.x, .as.window = product->window};
    node->in[0] = lower_padded(l, graph_add(l->g, patches), wide.x);
    node->in[1] = product->gives == GIVES_Y
                      ? lower_padded(l, ir_reshape(l->g, l->lowered[node->in[1]], flat.w), wide.w)
                      : lower_operand(l, node->in[1], wide.y, lower_operand_storage(l));
    node->shape = contraction_shape(wide, product->gives);
    node->as.contraction.window = product->window = window_square(1, 1);
    product->shapes = wide;
    return contraction_shape(flat, product->gives);
}
