/* Finds the dense layers whose bias, and perhaps relu, cuBLASLt can apply as it stores the sums.
 * That saves a launch and a trip through memory where the next product reads the result as it is.
 * Anywhere else, they fuse with the kernel that follows.
 *
 * Its gelu is not used, being the tanh approximation, and nor are its gradients of relu, which need
 * a mask that only its own forward product can make. */
#include "compile/lowerer.h"

/* cuBLASLt may refuse a product of a matrix and a vector, and ours for that has no epilogue. */
enum { LEAST_ROWS = 2 };

typedef struct {
    int count;
    Value last;
    bool has_product; /* among them */
    /* It reaches a gradient as dy with no kernel of ours in between. A library also computes the
     * rows past the live ones. A weight's gradient needs zeros there in dy, and a bias leaves none.
     */
    bool becomes_dy;
} Uses;

static bool is_read_as_dy(const Node *node, int operand)
{
    return op_is_contraction(node->op) &&
           contraction_operand(node->as.contraction.gives, operand) == GIVES_Y;
}

static const Uses *find_uses(const Graph *g, const bool *needed, Arena *arena)
{
    Uses *uses = ARENA_ARRAY(arena, Uses, g->nodes.count);
    VEC_EACH (output, g->outputs)
        uses[output->value].count++;
    VEC_EACH (meter, g->meters)
        uses[meter->value].count++;
    VEC_EACH (assignment, g->assignments)
        uses[assignment->value].count++;
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        bool passes_rows = op_kind(node->op) == OP_KIND_VIEW || op_is_contraction(node->op);
        for (int i = 0; needed[value] && i < op_arity(node->op); i++) {
            Uses *of_input = &uses[node->in[i]];
            of_input->count++;
            of_input->last = value;
            of_input->has_product |= op_kind(node->op) == OP_KIND_PRODUCT;
            of_input->becomes_dy |= is_read_as_dy(node, i) ||
                                    (passes_rows && node->shape.batched && uses[value].becomes_dy);
        }
    }
    return uses;
}

/* The only reader of x, if there is one and it is that op; else 0. */
static Value only_reader(const Graph *g, const Uses *uses, Value x, Op op)
{
    return uses[x].count == 1 && graph_node(g, uses[x].last)->op == op ? uses[x].last : 0;
}

/* The parameter that x repeats for every row, if it has one number for each channel; else 0. */
static Value repeated_parameter(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    if (node->op != OP_BROADCAST)
        return 0;
    Shape row = graph_node(g, node->in[0])->shape;
    Value parameter = skip_reshapes(g, node->in[0]);
    return graph_node(g, parameter)->op == OP_STATE &&
                   shape_channels(row) == shape_channels(node->shape) &&
                   shape_count(row) == shape_channels(row)
               ? parameter
               : 0;
}

/* The library's usual kernels need lines of whole chunks. */
static bool suits_library(const Plan *plan, const Node *node)
{
    if (node->op != OP_MATMUL || node->as.contraction.gives != GIVES_Y)
        return false;
    ProductShapes shapes = graph_product_shapes(plan->graph, node);
    MatmulSizes sizes = matmul_sizes(shapes);
    int chunk = target_chunk_elements(&plan->target);
    return matmul_shares_weights(shapes) && plan->batch_size * sizes.rows >= LEAST_ROWS &&
           sizes.in % chunk == 0 && sizes.out % chunk == 0;
}

static BiasedLayer describe_layer(const Lowerer *l, const Uses *uses, Value product)
{
    const Graph *g = l->source;
    BiasedLayer layer = {.sum = only_reader(g, uses, product, OP_ADD)};
    if (!layer.sum)
        return layer;
    const Value *terms = graph_node(g, layer.sum)->in;
    layer.bias = repeated_parameter(g, terms[terms[0] == product]);
    Value relu = only_reader(g, uses, layer.sum, OP_RELU);
    layer.result = relu ? relu : layer.sum;
    bool is_operand = uses[layer.result].has_product &&
                      graph_node(g, layer.result)->storage == lower_operand_storage(l);
    if (layer.bias && is_operand && !uses[layer.result].becomes_dy)
        layer.epilogue = relu ? LIBRARY_BIAS_RELU : LIBRARY_BIAS;
    return layer;
}

const BiasedLayer *lower_find_biases(const Lowerer *l, const bool *needed)
{
    const Graph *g = l->source;
    Arena *arena = l->c->scratch;
    BiasedLayer *layers = ARENA_ARRAY(arena, BiasedLayer, g->nodes.count);
    const Uses *uses = find_uses(g, needed, arena);
    for (Value value = 1; value < g->nodes.count; value++)
        if (suits_library(l->c->plan, graph_node(g, value)))
            layers[value] = describe_layer(l, uses, value);
    return layers;
}

Value lower_biased(Lowerer *l, Node node, Product product)
{
    BiasedLayer layer = l->biases[product.source];
    Storage storage = lower_operand_storage(l);
    product.library_epilogue = layer.epilogue;
    lower_operands(l, &node, &product);
    node.op = layer.epilogue == LIBRARY_BIAS_RELU ? OP_RECTIFIED_MATMUL : OP_BIASED_MATMUL;
    /* The library takes the bias in its result's type. */
    node.in[2] = lower_in_memory(l, graph_add(l->g, *graph_node(l->source, layer.bias)), storage);
    return l->lowered[layer.sum] = l->lowered[layer.result] =
               lower_add_product(l, node, product, storage);
}
