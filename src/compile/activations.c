/* A dense layer's weight gradient reads the layer's input. If that is an activation such as gelu,
 * whose own gradient reads what went into it, both would be kept for the backward pass. Where they
 * are large, the activation is computed again there, in the kernel that takes its gradient. That
 * costs one more write, and saves a sixth of a transformer's memory. */
#include "compile/rules.h"
#include "ir/build.h"
#include "ir/recompute.h"

enum { LEAST_ELEMENTS = 32 << 20, MOST_VISITS = 64 };
/* The backward pass then holds more at once, so with fewer layers its peak would rise. */
enum { LEAST_ACTIVATIONS = 6 };

/* The scalar ops between one dense layer and the next. */
typedef struct {
    const Graph *g;
    Value values[MOST_VISITS]; /* the result first, and then all that it is made from */
    int count;
    Value product; /* the only batched value that the ops start from */
} Activation;

/* False if the value is not such an activation. */
static bool trace(Activation *a, Value value)
{
    const Node *node = graph_node(a->g, value);
    if (recompute_is_shared(a->g, value))
        return true;
    if (a->count == MOST_VISITS)
        return false;
    a->values[a->count++] = value;
    if (node->op == OP_MATMUL && (!a->product || a->product == value)) {
        a->product = value;
        return true;
    }
    bool is_scalar = op_kind(node->op) == OP_KIND_SCALAR;
    for (int i = 0; is_scalar && i < op_arity(node->op); i++)
        is_scalar = trace(a, node->in[i]);
    return is_scalar;
}

static bool gives(const Node *node, Gives which)
{
    return node->op == OP_MATMUL && node->as.contraction.gives == which;
}

/* The gradient by the activation, if the backward pass reads what that is made from and not the
 * result itself; else 0. */
static Value find_input_gradient(const Activation *a, Value dy)
{
    Value dx = 0;
    bool reads_source = false;
    for (Value value = dy + 1; value < a->g->nodes.count; value++) {
        const Node *node = graph_node(a->g, value);
        if (gives(node, GIVES_X) && node->in[0] == dy &&
            shape_equal(node->shape, ir_shape(a->g, a->product)))
            dx = value;
        for (int i = 0; !gives(node, GIVES_W) && i < op_arity(node->op); i++) {
            if (node->in[i] == a->values[0])
                return 0;
            for (int k = 1; k < a->count; k++)
                reads_source |= node->in[i] == a->values[k];
        }
    }
    return reads_source ? dx : 0;
}

static Value compute_again(Rewriter *r, Value value, Value dx)
{
    Node node = *graph_node(r->source, value);
    if (recompute_is_shared(r->source, value))
        return r->copies[value];
    if (node.op == OP_MATMUL)
        return recompute_after(r->g, r->copies[value], dx);
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] = compute_again(r, node.in[i], dx);
    return graph_add(r->g, node);
}

/* For a weight gradient whose operand is worth computing again, the gradient by that; else 0. */
static Value input_gradient_of(const Graph *g, Value gradient, int batch_size)
{
    const Node *node = graph_node(g, gradient);
    Activation a = {.g = g};
    bool qualifies = gives(node, GIVES_W) && !node->shape.batched &&
                     shape_count(ir_shape(g, node->in[0])) * batch_size >= LEAST_ELEMENTS &&
                     trace(&a, node->in[0]) && a.product;
    return qualifies ? find_input_gradient(&a, node->in[1]) : 0;
}

const Value *activations_find(const Graph *g, int batch_size, Arena *arena)
{
    Value *input_gradients = ARENA_ARRAY(arena, Value, g->nodes.count);
    int count = 0;
    for (Value value = 1; value < g->nodes.count; value++) {
        input_gradients[value] = input_gradient_of(g, value, batch_size);
        count += input_gradients[value] != 0;
    }
    return count >= LEAST_ACTIVATIONS ? input_gradients : NULL;
}

void rewrite_weight_gradient(Rewriter *r, Value gradient, Value dx)
{
    Node node = *graph_node(r->source, gradient);
    node.in[0] = compute_again(r, node.in[0], rewriter_operand(r, dx));
    node.in[1] = r->copies[node.in[1]];
    r->copies[gradient] = graph_add(r->g, node);
}
