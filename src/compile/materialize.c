/* A node is computed again wherever it is used, unless that would cost more than reading it back.
 * This pass may store too much: pass_fuse drops a store whose readers all end up in its kernel. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "compile/passes.h"
#include "ir/build.h"

enum {
    MAX_UNROLLED_TERMS = 4, /* a reduction of so few is written out term by term */
    TINY_ELEMENTS = 64,     /* kernels this small cost their launch or barrier, not their work */
    SHARING_CHANNELS = 16,  /* a thread's lanes are of one position if its channels come in these */
};

/* The most that a value may cost and still be computed again, in the units of Cost. */
enum {
    CHEAP_BYTES = 4,
    CHEAP_WORK = 16,
    CHEAP_GRID_WORK = 48, /* where storing it would mean a GPU's device memory */
    UNIFORM_WORK = 4,     /* for one number that a whole tensor repeats */
    TINY_WORK = 32,       /* for a value of at most TINY_ELEMENTS */
    STATISTIC_WORK = 10,  /* for a norm's statistic: see is_shared_by_lanes */
    TAP_WORK = 96,        /* for each element of an image, over all the patches that hold it */
    CHEAP_JOINS = 3,      /* for a value that is read more than once */
    MAX_TRANSPOSES = 6,   /* for anything, even a view */
    MAX_WORK = 256,       /* for anything, which bounds how deep the translation recurses */
};

/* The cost of computing one element from what is in memory. */
typedef struct {
    int64_t work;   /* instructions, roughly */
    double bytes;   /* loaded, not counting what a broadcast repeats */
    int joins;      /* concats, each of which evaluates both its parts and keeps one */
    int transposes; /* in a row, each of which may double the size of an index's expression */
    bool is_view;   /* no arithmetic at all */
} Cost;

typedef struct {
    int count;        /* of readers; one that reads each element several times counts double */
    int64_t repeated; /* the most elements that a broadcast or a pool's gradient spreads it over */
    int64_t taps;     /* elements of all the patches that are taken of it */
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
            input->taps += node->op == OP_PATCHES ? shape_count(node->shape) : 0;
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

/* The gradient of a sum over windows that do not overlap only repeats its input. */
static bool is_spread(const Node *node)
{
    const Window *window = &node->as.window;
    return node->op == OP_SUM_POOL_GRAD && window->size[0] <= window->stride[0] &&
           window->size[1] <= window->stride[1];
}

static Cost inline_cost(const Graph *g, const Node *node, const Cost *costs)
{
    Cost cost = {own_work(node->op), .is_view = op_kind(node->op) == OP_KIND_VIEW ||
                                                node->op == OP_CONST || is_spread(node)};
    for (int i = 0; i < op_arity(node->op); i++) {
        const Cost *input = &costs[node->in[i]];
        cost.work += fan_in(g, node) * input->work;
        cost.is_view &= input->is_view;
        cost.joins += node->op == OP_CONCAT ? input->joins : 0;
        cost.transposes = (int)max64(cost.transposes, input->transposes);
        if (node->op == OP_BROADCAST)
            continue;
        double ratio =
            (double)shape_count(ir_shape(g, node->in[i])) / (double)shape_count(node->shape);
        cost.bytes += input->bytes * (op_kind(node->op) == OP_KIND_VIEW && ratio > 1 ? 1 : ratio);
    }
    cost.joins += node->op == OP_CONCAT;
    cost.transposes += node->op == OP_TRANSPOSE;
    return cost;
}

/* Whether it is a short function of one sum over a position's channels, as a norm's mean is. A
 * GPU's thread works that out once for all its lanes, which is quicker than storing it and waiting
 * at a barrier. */
static bool is_shared_by_lanes(const Plan *plan, const Node *node, Cost cost, Uses uses)
{
    return plan->target.architecture && node->shape.batched && node->shape.rank <= 2 &&
           shape_channels(node->shape) == 1 && uses.repeated > 0 && !uses.exact &&
           uses.repeated % (SHARING_CHANNELS * shape_count(node->shape)) == 0 &&
           cost.work <= STATISTIC_WORK && cost.bytes <= CHEAP_BYTES;
}

static bool is_worth_storing(const Plan *plan, const Node *node, Cost cost, Uses uses)
{
    int64_t count = shape_count(node->shape);
    /* An exact value must be computed only once. Two copies of its code might round differently,
     * since NVRTC fuses multiplications with additions as it likes. */
    if (cost.work > MAX_WORK || cost.transposes > MAX_TRANSPOSES || (uses.exact && !cost.is_view))
        return true;
    if (uses.taps && !cost.is_view && cost.work * uses.taps > TAP_WORK * count)
        return true;
    /* Otherwise each layer of a densely connected net would load all the layers before it. */
    if (cost.joins > CHEAP_JOINS && uses.count > 1 && count > TINY_ELEMENTS)
        return true;
    if (cost.is_view || node->op == OP_PATCHES || (uses.count <= 1 && !uses.repeated))
        return false;
    if (max64(count, uses.repeated) <= TINY_ELEMENTS)
        return cost.work > TINY_WORK;
    if (uses.repeated)
        return count > 1 || cost.work > UNIFORM_WORK;
    bool in_grid = plan->target.architecture && node->shape.batched &&
                   count * plan->strategy.block_rows > plan->strategy.block_elements;
    return cost.work > (in_grid ? CHEAP_GRID_WORK : CHEAP_WORK) || cost.bytes > CHEAP_BYTES;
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
    if (node->op == OP_RESULT || compiler_product(c, value)) {
        buffer->storage = node->storage;
        return true;
    }
    return op_kind(node->op) == OP_KIND_REDUCTION && !reduction_is_unrolled(c->graph, node);
}

/* A block's sum over its rows is per block, and so is all that is made from one. */
static bool is_per_block(const Compiler *c, Value value)
{
    const Node *node = graph_node(c->graph, value);
    if (!node->shape.batched || c->plan->strategy.block_rows == 1)
        return false;
    const Product *product = compiler_product(c, value);
    bool sums = node->op == OP_BATCH_SUM || (product && product->gives == GIVES_W &&
                                             product->implementation->runs == RUNS_IN_BLOCK);
    for (int i = 0; i < op_arity(node->op); i++)
        sums |= c->per_block[node->in[i]];
    return sums;
}

void pass_materialize(Compiler *c)
{
    const Graph *g = c->graph;
    const bool *needed = graph_needed(g, c->scratch);
    const Uses *uses = count_uses(g, needed, c->scratch);
    Cost *costs = ARENA_ARRAY(c->scratch, Cost, g->nodes.count);
    c->buffer_of = ARENA_ARRAY(c->scratch, int, g->nodes.count);
    c->per_block = ARENA_ARRAY(c->scratch, bool, g->nodes.count);
    for (Value value = 0; value < g->nodes.count; value++) {
        c->buffer_of[value] = -1;
        if (!needed[value])
            continue;
        const Node *node = graph_node(g, value);
        c->per_block[value] = is_per_block(c, value);
        Buffer buffer = {SPACE_SCRATCH, STORAGE_F32, node->shape, .per_block = c->per_block[value]};
        costs[value] = inline_cost(g, node, costs);
        if (!required_buffer(c, value, &buffer)) {
            if (is_shared_by_lanes(c->plan, node, costs[value], uses[value])) {
                costs[value].work = 1;
                continue;
            }
            if (!is_worth_storing(c->plan, node, costs[value], uses[value]))
                continue;
            bool is_mask = node->op == OP_LESS || node->op == OP_EQUAL;
            buffer.storage = is_mask && c->plan->target.architecture ? STORAGE_U8 : node->storage;
        }
        c->buffer_of[value] = compiler_add_buffer(c, buffer);
        costs[value] = (Cost){1, storage_size(buffer.storage), .is_view = true};
    }
}
