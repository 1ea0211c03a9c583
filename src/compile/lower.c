/* The source graph says what to compute, and the lowered one in which form: each product has an
 * implementation, and its operands are in memory as that wants them. */
#include "compile/gpu/geometry.h"
#include "compile/lowerer.h"
#include "ir/build.h"

#include <string.h>

static void add_note(Lowerer *l, const char *label, const char *why)
{
    Plan *plan = l->c->plan;
    const char *note = arena_format(l->c->arena, "%s: %s", label ? label : "", why);
    if (table_intern(&l->c->noted, note, strlen(note), plan->notes.count) == plan->notes.count)
        VEC_PUSH(l->c->arena, plan->notes, note);
}

static Product describe_product(const Graph *g, const Node *node)
{
    Product product = {.op = node->op, .as = node->as};
    if (op_is_contraction(node->op)) {
        product.gives = node->as.contraction.gives;
        product.window = node->as.contraction.window;
    }
    product.shapes = contraction_shapes(product.gives, ir_shape(g, node->in[0]),
                                        ir_shape(g, node->in[1]), node->shape);
    return product;
}

static Value lower_product(Lowerer *l, Value source)
{
    Plan *plan = l->c->plan;
    Node node = *graph_node(l->source, source);
    Product product = describe_product(l->source, &node);
    product.source = source;
    Choice choice = implementation_choose(plan, &product, compiler_blames(l->c, source));
    if (!choice.implementation)
        BUG("nothing implements %s", contraction_name(product.op, product.gives));
    if (choice.not_resident && plan->target.engine == ENGINE_RESIDENT && node.shape.batched)
        return graph_fail(l->g, "the resident engine cannot run this layer: %s; use engine: auto",
                          choice.not_resident);
    if (choice.not_resident)
        add_note(l, node.label, choice.not_resident);
    product.implementation = choice.implementation;
    return choice.implementation->lower(l, node, product);
}

static Value lower_result(Lowerer *l, Node node)
{
    node.in[0] = l->products[node.in[0]];
    const Implementation *implementation = compiler_product(l->c, node.in[0])->implementation;
    return implementation->lower_result ? implementation->lower_result(l, node)
                                        : graph_add(l->g, node);
}

/* A table is read at a place that is only known at run time, so it must be in memory. */
static Value lookup_table(Lowerer *l, Value table)
{
    Op op = graph_node(l->g, skip_reshapes(l->g, table))->op;
    bool there = op == OP_FIELD || op == OP_STATE || op == OP_LITERAL || op == OP_COPY;
    return there ? table : lower_in_memory(l, table, STORAGE_F32);
}

/* Whether x is at most `most_ops` scalar ops after a dense layer's input gradient in a grid, which
 * cannot sum its own columns. */
static bool follows_grid_gradient(const Lowerer *l, Value x, int most_ops)
{
    const Node *node = graph_node(l->source, x);
    const Product *product = l->products[x] ? compiler_product(l->c, l->products[x]) : NULL;
    if (product)
        return product->op == OP_MATMUL && product->gives == GIVES_X &&
               product->implementation->runs == RUNS_IN_GRID &&
               !product_can_sum_columns(l->c->plan, product);
    bool follows = false;
    for (int i = 0; most_ops > 0 && op_kind(node->op) == OP_KIND_SCALAR && i < op_arity(node->op);
         i++)
        follows |= follows_grid_gradient(l, node->in[i], most_ops - 1);
    return follows;
}

static SumUse use_of_sum(const Lowerer *l, Value sum)
{
    enum { EPILOGUE_OPS = 5 }; /* enough for an activation and dropout */
    Value terms = graph_node(l->source, sum)->in[0];
    if (l->awaited[sum])
        return SUM_AWAITED;
    if (l->normalized[terms] == SUM_FOR_EFFECTS && l->is_operand[terms] &&
        follows_grid_gradient(l, terms, EPILOGUE_OPS))
        return SUM_AFTER_GRID;
    return l->normalized[terms];
}

/* A bias's gradient sums the very value that the layer's products are about to read. If they will
 * not pad it, the sum can read their copy, and the value is stored only once. */
static void sum_from_operand(Lowerer *l, Value terms)
{
    Shape shape = ir_shape(l->source, terms);
    Storage storage = lower_operand_storage(l);
    if (l->c->plan->target.architecture && l->is_operand[terms] &&
        graph_node(l->source, terms)->storage == storage &&
        shape_channels(shape) * storage_size(storage) % ACCESS_BYTES == 0)
        lower_operand(l, terms, shape, storage);
}

static Value lower_node(Lowerer *l, Value source)
{
    Node node = *graph_node(l->source, source);
    const Plan *plan = l->c->plan;
    if (node.op == OP_RESULT)
        return lower_result(l, node);
    if (op_kind(node.op) == OP_KIND_PRODUCT || op_kind(node.op) == OP_KIND_COLLECTIVE)
        return lower_product(l, source);
    if (l->winners[node.in[0]])
        return node.op == OP_POOL_WINNER ? l->winners[node.in[0]] : l->lowered[node.in[0]];
    if (node.op == OP_BATCH_SUM)
        sum_from_operand(l, node.in[0]);
    l->pinned[node.in[0]] |= node.op == OP_LARGEST;
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] = l->lowered[node.in[i]];
    if (node.op == OP_STOP_GRAD)
        return node.in[0];
    /* A resident block reads its labels at the start, while it is waiting for memory anyway. */
    if (node.op == OP_FIELD && plan->strategy.resident && shape_count(node.shape) <= WARP_THREADS)
        return lower_in_memory(l, graph_add(l->g, node), STORAGE_F32);
    if (node.op == OP_LOOKUP)
        node.in[0] = lookup_table(l, node.in[0]);
    if (node.op == OP_BATCH_SUM)
        return lower_batch_sum(l, node.in[0], node.as.axes.count, use_of_sum(l, source));
    return graph_add(l->g, node);
}

static const bool *find_operands(const Graph *g, const bool *needed, Arena *arena)
{
    bool *is_operand = ARENA_ARRAY(arena, bool, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; needed[value] && op_is_contraction(node->op) && i < 2; i++)
            is_operand[node->in[i]] = true;
    }
    return is_operand;
}

bool pass_lower(Compiler *c, Error *error)
{
    const Graph *source = c->plan->graph;
    Graph *g = c->graph = graph_new(c->scratch, source->state);
    Lowerer l = {c,
                 g,
                 source,
                 ARENA_ARRAY(c->scratch, Value, source->nodes.count),
                 ARENA_ARRAY(c->scratch, Value, source->nodes.count),
                 ARENA_ARRAY(c->scratch, bool, source->nodes.count),
                 lower_find_awaited(source, c->scratch),
                 lower_find_normalized(source, c->scratch),
                 .pools = lower_find_pools(source, c->scratch),
                 .winners = ARENA_ARRAY(c->scratch, Value, source->nodes.count),
                 .zero_padded.arena = c->scratch};
    const bool *needed = graph_needed(source, c->scratch);
    l.is_operand = find_operands(source, needed, c->scratch);
    l.biases = lower_find_biases(&l, needed);
    for (Value value = 1; value < source->nodes.count && !g->failed; value++) {
        const Node *node = graph_node(source, value);
        g->position = node->position;
        g->label = node->label;
        if (needed[value] && !l.lowered[value])
            l.lowered[value] = lower_node(&l, value);
    }
    graph_copy_effects(g, source, l.lowered);
    VEC_EACH (output, g->outputs) {
        Value x = output->value;
        output->value = graph_add(g, (Node){OP_COPY, {x}, ir_shape(g, x), .storage = STORAGE_F32});
    }
    return graph_check(g, error);
}
