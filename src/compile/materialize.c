/* A node is computed again wherever it is used, unless that would cost more than reading it back.
 * This pass may store too much: pass_fuse drops a store whose readers all end up in its kernel. */
#include "base/numbers.h"
#include "compile/passes.h"
#include "ir/build.h"

enum {
    MAX_UNROLLED_TERMS = 4,
    CHEAP_WORK = 16,
    CHEAP_BYTES = 4,
    UNIFORM_WORK = 4,   /* for one number that a whole tensor repeats */
    TINY_ELEMENTS = 64, /* kernels this small cost their launch or barrier, not their work */
    TINY_WORK = 32,
    MAX_WORK = 256, /* bounds how deep the translation recurses */
};

/* Of computing one element from what is in memory. */
typedef struct {
    int64_t work;                 /* instructions, roughly */
    double bytes;                 /* loaded, not counting what a broadcast repeats */
    bool reads_bf16, reads_wider; /* among those */
    bool is_view;                 /* no arithmetic at all */
} Cost;

typedef struct {
    int count;        /* of readers; one that reads each element several times counts double */
    int64_t repeated; /* the most elements that a broadcast or a pool's gradient spreads it over */
    bool exact;       /* its maximum is taken, and will be looked for among its elements */
} Uses;

static int64_t reduction_terms(const Graph *g, const Node *node)
{
    return shape_span(ir_shape(g, node->in[0]), node->as.axes.first, node->as.axes.count);
}

bool reduction_is_unrolled(const Graph *g, const Node *node)
{
    return node->op != OP_BATCH_SUM && reduction_terms(g, node) <= MAX_UNROLLED_TERMS;
}

static bool is_pool_gradient(Op op)
{
    return op == OP_MAX_POOL_GRAD || op == OP_SUM_POOL_GRAD;
}

/* How many times the node evaluates each input for one element of its own. */
static int64_t fan_in(const Graph *g, const Node *node)
{
    const Window *window = &node->as.window;
    if (is_pool_gradient(node->op))
        return ceil_div(window->size[0], window->stride[0]) *
               ceil_div(window->size[1], window->stride[1]);
    if (op_kind(node->op) == OP_KIND_POOL && node->op != OP_PATCHES)
        return (int64_t)window->size[0] * window->size[1];
    return op_kind(node->op) == OP_KIND_REDUCTION ? reduction_terms(g, node) : 1;
}

static int reads_of_input(const Node *node)
{
    const Window *window = &node->as.window;
    if (node->op == OP_POOL_WINNER) /* It shares a kernel with its pool. */
        return 0;
    if (op_kind(node->op) != OP_KIND_POOL)
        return node->op == OP_LOOKUP ? 2 : 1;
    bool overlaps = window->size[0] > window->stride[0] || window->size[1] > window->stride[1];
    return overlaps ? 2 : 1;
}

static Uses *count_uses(const Graph *g, const bool *needed, Arena *arena)
{
    Uses *uses = ARENA_ARRAY(arena, Uses, g->nodes.count);
    VEC_EACH (assignment, g->assignments)
        uses[assignment->value].count++;
    VEC_EACH (meter, g->meters)
        uses[meter->value].count++;
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        for (int i = 0; needed[value] && i < op_arity(node->op); i++) {
            Uses *input = &uses[node->in[i]];
            if (i == 0 || node->in[i] != node->in[0])
                input->count += reads_of_input(node);
            /* A comparison with a repeated value is made with the value itself. */
            input->exact |=
                node->op == OP_LARGEST || (node->op == OP_BROADCAST && uses[value].exact);
            if (node->op == OP_BROADCAST || is_pool_gradient(node->op))
                input->repeated = max64(input->repeated, shape_count(node->shape));
        }
    }
    return uses;
}

static int own_work(Op op)
{
    switch (op) {
    case OP_CONST:
        return 0;
    case OP_RANDOM:
        return 24;
    case OP_SIN:
    case OP_COS:
    case OP_POW:
    case OP_ERF:
    case OP_TANH:
    case OP_LOG1P:
    case OP_EXPM1:
        return 8;
    case OP_EXP:
    case OP_LOG:
    case OP_SIGMOID:
    case OP_SQRT:
        return 4;
    default:
        return 1;
    }
}

static Cost inline_cost(const Graph *g, const Node *node, const Cost *costs)
{
    Cost cost = {own_work(node->op),
                 .is_view = op_kind(node->op) == OP_KIND_VIEW || node->op == OP_CONST};
    for (int i = 0; i < op_arity(node->op); i++) {
        const Cost *input = &costs[node->in[i]];
        cost.work += fan_in(g, node) * input->work;
        cost.is_view &= input->is_view;
        if (node->op == OP_BROADCAST)
            continue;
        double share =
            (double)shape_count(ir_shape(g, node->in[i])) / (double)shape_count(node->shape);
        cost.bytes += input->bytes * (op_kind(node->op) == OP_KIND_VIEW && share > 1 ? 1 : share);
        cost.reads_bf16 |= input->reads_bf16;
        cost.reads_wider |= input->reads_wider;
    }
    return cost;
}

static bool is_worth_storing(const Node *node, Cost cost, Uses uses)
{
    int64_t count = shape_count(node->shape);
    /* Computed twice, it might be rounded differently: a compiler fuses multiplications as it
     * likes. */
    if (cost.work > MAX_WORK || (uses.exact && !cost.is_view))
        return true;
    if (cost.is_view || (uses.count <= 1 && !uses.repeated))
        return false;
    if (max64(count, uses.repeated) <= TINY_ELEMENTS)
        return cost.work > TINY_WORK;
    if (uses.repeated)
        return count > 1 || cost.work > UNIFORM_WORK;
    return cost.work > CHEAP_WORK || cost.bytes > CHEAP_BYTES;
}

static Buffer literal_buffer(Compiler *c, const Node *node)
{
    Plan *plan = c->plan;
    Buffer buffer = {SPACE_LITERAL, STORAGE_F32, node->shape,
                     .offset = plan->literals.count * (int64_t)sizeof(float)};
    int64_t count = shape_count(node->shape);
    for (int64_t i = 0; i < round_up(count, STATE_ALIGN); i++)
        VEC_PUSH(c->arena, plan->literals, i < count ? node->as.values[i] : 0);
    return buffer;
}

/* Finds the buffer of a node that has no choice but to be in memory. */
static bool required_buffer(Compiler *c, Value value, Buffer *buffer)
{
    const Node *node = graph_node(c->graph, value);
    const Node *input = graph_node(c->graph, node->in[0]);
    switch (node->op) {
    case OP_STATE:
        *buffer = compiler_state_buffer(c, node->as.slot, STORAGE_F32);
        return true;
    case OP_LITERAL:
        *buffer = literal_buffer(c, node);
        return true;
    case OP_FIELD:
        *buffer = (Buffer){SPACE_FIELD, node->storage, node->shape, .offset = node->as.field.column,
                           .partner = node->as.field.partner};
        return true;
    case OP_COPY:
        buffer->storage = node->storage;
        if (input->op == OP_STATE && node->storage == STORAGE_BF16) {
            *buffer = compiler_state_buffer(c, input->as.slot, STORAGE_BF16);
            c->plan->shadowed[input->as.slot] = true;
        }
        return true;
    case OP_POOL_WINNER:
        if (c->plan->target.architecture && fan_in(c->graph, node) <= UINT8_MAX)
            buffer->storage = STORAGE_U8;
        return true;
    default:
        break;
    }
    if (compiler_product(c, value)) {
        buffer->storage = node->storage;
        return true;
    }
    return op_kind(node->op) == OP_KIND_REDUCTION && !reduction_is_unrolled(c->graph, node);
}

void pass_materialize(Compiler *c)
{
    const Graph *g = c->graph;
    const bool *needed = graph_needed(g, c->scratch);
    const Uses *uses = count_uses(g, needed, c->scratch);
    Cost *costs = ARENA_ARRAY(c->scratch, Cost, g->nodes.count);
    c->buffer_of = ARENA_ARRAY(c->scratch, int, g->nodes.count);
    for (Value value = 0; value < g->nodes.count; value++) {
        c->buffer_of[value] = -1;
        if (!needed[value])
            continue;
        const Node *node = graph_node(g, value);
        Buffer buffer = {SPACE_SCRATCH, STORAGE_F32, .shape = node->shape};
        costs[value] = inline_cost(g, node, costs);
        if (!required_buffer(c, value, &buffer)) {
            if (!is_worth_storing(node, costs[value], uses[value]))
                continue;
            /* An image made of bf16 images has no more precision than they had. */
            if (costs[value].reads_bf16 && !costs[value].reads_wider && node->shape.rank == 3)
                buffer.storage = STORAGE_BF16;
        }
        c->buffer_of[value] = compiler_add_buffer(c, buffer);
        bool narrow = buffer.storage == STORAGE_BF16;
        costs[value] = (Cost){1, storage_size(buffer.storage), narrow,
                              !narrow && node->op != OP_POOL_WINNER, true};
    }
}
