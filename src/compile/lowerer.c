#include "compile/lowerer.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "ir/build.h"

Storage lower_operand_storage(const Lowerer *l)
{
    return l->c->plan->target.precision == PRECISION_BF16 ? STORAGE_BF16 : STORAGE_F32;
}

Value lower_in_memory(Lowerer *l, Value x, Storage storage)
{
    const Node *node = graph_node(l->g, x);
    bool stored = node->op == OP_STATE || node->op == OP_LITERAL || node->op == OP_COPY ||
                  compiler_product(l->c, x);
    if (stored && node->storage == storage)
        return x;
    return graph_add(l->g, (Node){OP_COPY, {x}, node->shape, .storage = storage});
}

static Value padded(Graph *g, Value x, Shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        x = ir_pad(g, x, axis, 0, shape.dim[axis] - ir_shape(g, x).dim[axis]);
    return x;
}

Value lower_padded(Lowerer *l, Value x, Shape shape)
{
    return lower_in_memory(l, padded(l->g, x, shape), lower_operand_storage(l));
}

Value lower_operand(Lowerer *l, Value source, Shape shape, Storage storage)
{
    Value copy = lower_in_memory(l, padded(l->g, l->lowered[source], shape), storage);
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

ProductShapes conv_shapes_padded(ProductShapes shapes, int multiple)
{
    shapes.x.dim[2] = round_up(shapes.x.dim[2], multiple);
    shapes.y.dim[2] = shapes.w.dim[0] = round_up(shapes.y.dim[2], multiple);
    shapes.w.dim[3] = round_up(shapes.w.dim[3], multiple);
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
    Value value = graph_add(l->g, node);
    if (value &&
        table_intern(&c->product_of, &value, sizeof value, c->products.count) == c->products.count)
        VEC_PUSH(c->scratch, c->products, product);
    return value;
}

Value lower_contraction(Lowerer *l, Node node, Product product, Storage result)
{
    Shape shape = node.shape;
    lower_operands(l, &node, &product);
    return lower_cropped(l, lower_add_product(l, node, product, result), shape);
}

Value lower_row_sum(Lowerer *l, Value x, int count, Storage storage)
{
    /* Down the first axis first: a few long sums would leave most of the block idle. */
    if (count > 1 && shape_count(ir_shape(l->g, x)) > 2 * (int64_t)RESIDENT_THREADS)
        x = ir_sum(l->g, x, 0, 1);
    Node node = {.op = OP_BATCH_SUM,
                 .in = {lower_in_memory(l, ir_sum(l->g, x, 0, count), storage)}};
    node.shape = ir_shape(l->g, node.in[0]);
    node.shape.batched = false;
    return lower_add_product(l, node, (Product){&row_sum_implementation, .op = OP_BATCH_SUM},
                             STORAGE_F32);
}
