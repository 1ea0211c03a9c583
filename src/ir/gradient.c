#include "ir/gradient.h"

#include "ir/build.h"
#include "ir/composite.h"
#include "ir/composites/rescale.h"
#include "ir/recompute.h"

#include <math.h>

/* One use of the chain rule: the node y, and the loss's derivative by it. */
typedef struct {
    Graph *g;
    Node node;
    Value y, dy;
} Link;

/* dy where the condition holds, and 0 elsewhere. */
static Value gate(const Link *link, Value condition)
{
    return ir_select(link->g, condition, link->dy, ir_const(link->g, 0));
}

/* All of dy where `wins` is the greater, and half of it on a tie. */
static Value contest(const Link *link, Value wins, Value loses)
{
    Graph *g = link->g;
    return ir_select(g, ir_equal(g, wins, loses), ir_scale(g, link->dy, 0.5),
                     gate(link, ir_less(g, loses, wins)));
}

/* dy/da of a function of one operand; in terms of y where it can be, so a need not be kept. */
static Value slope(Graph *g, Op op, Value a, Value y)
{
    Value zero = ir_const(g, 0);
    Value one = ir_const(g, 1);
    switch (op) {
    case OP_ABS:
        return ir_sub(g, ir_less(g, zero, a), ir_less(g, a, zero));
    case OP_SQRT:
        return ir_div(g, ir_const(g, 0.5), y);
    case OP_EXP:
        return y;
    case OP_EXPM1:
        return ir_add(g, y, one);
    case OP_SIN:
        return ir_cos(g, a);
    case OP_COS:
        return ir_neg(g, ir_sin(g, a));
    case OP_TANH:
        return ir_sub(g, one, ir_mul(g, y, y));
    case OP_ERF:
        return ir_scale(g, ir_exp(g, ir_neg(g, ir_mul(g, a, a))), M_2_SQRTPI);
    case OP_SIGMOID:
        return ir_mul(g, y, ir_sub(g, one, y));
    default:
        BUG("%s has no gradient rule", op_name(op));
    }
}

static Value scalar_gradient(const Link *link, int input)
{
    Graph *g = link->g;
    const Value *in = link->node.in;
    Value dy = link->dy;
    switch (link->node.op) {
    case OP_NEG:
        return ir_neg(g, dy);
    case OP_LOG:
        return ir_div(g, dy, in[0]);
    case OP_LOG1P:
        return ir_div(g, dy, ir_shift(g, in[0], 1));
    case OP_RELU:
        /* The gradient of a norm's weight reads the norm's input anyway. The sign follows from that
         * for nothing, where reading y would cost a pass. */
        return gate(link, ir_less(g, ir_const(g, 0), is_rescaled(g, in[0]) ? in[0] : link->y));
    case OP_ADD:
        return dy;
    case OP_SUB:
        return input == 0 ? dy : ir_neg(g, dy);
    case OP_MUL:
        return ir_mul(g, dy, in[1 - input]);
    case OP_DIV:
        return input == 0 ? ir_div(g, dy, in[1])
                          : ir_neg(g, ir_mul(g, ir_div(g, dy, in[1]), link->y));
    case OP_POW:
        return ir_mul(g, dy,
                      input == 0 ? ir_mul(g, in[1], ir_pow(g, in[0], ir_shift(g, in[1], -1)))
                                 : ir_mul(g, link->y, ir_log(g, in[0])));
    case OP_MAX:
        return contest(link, in[input], in[1 - input]);
    case OP_MIN:
        return contest(link, in[1 - input], in[input]);
    case OP_SELECT:
        return input == 1 ? gate(link, in[0]) : ir_select(g, in[0], ir_const(g, 0), dy);
    default:
        return ir_mul(g, dy, slope(g, link->node.op, in[0], link->y));
    }
}

/* Sums dy over whatever was repeated. Leading axes go with the batch, in one reduction. */
static Value broadcast_gradient(const Link *link, Shape from)
{
    Graph *g = link->g;
    bool adds_batch = link->node.shape.batched && !from.batched;
    int leading = 0;
    while (adds_batch && leading < from.rank && from.dim[leading] == 1)
        leading++;
    Value sum = adds_batch ? ir_batch_sum(g, link->dy, leading) : link->dy;
    for (int first = leading, stop = first; first < from.rank; first = ++stop) {
        while (stop < from.rank && from.dim[stop] == 1)
            stop++;
        sum = ir_sum(g, sum, first, stop - first);
    }
    return sum;
}

static Value view_gradient(const Link *link, int input, Shape from)
{
    Graph *g = link->g;
    const Node *node = &link->node;
    int axis = node->as.span.axis;
    int64_t start = node->as.span.start;
    int inverse[MAX_RANK];
    switch (node->op) {
    case OP_TRANSPOSE:
        for (int i = 0; i < from.rank; i++)
            inverse[node->as.order[i]] = i;
        return ir_transpose(g, link->dy, inverse);
    case OP_BROADCAST:
        return broadcast_gradient(link, from);
    case OP_SLICE:
        return ir_pad(g, link->dy, axis, start, from.dim[axis] - start - node->shape.dim[axis]);
    case OP_CONCAT:
    case OP_PAD:
        start += input == 1 ? node->shape.dim[axis] - from.dim[axis] : 0;
        return ir_slice(g, link->dy, axis, start, start + from.dim[axis]);
    case OP_LOOKUP:
        if (from.batched)
            return graph_fail(g, "there is no gradient through a lookup within a sample");
        return graph_add(
            g, (Node){.op = OP_LOOKUP_GRAD, .in = {node->in[1], link->dy}, .shape = from});
    default:
        return ir_reshape(g, link->dy, from);
    }
}

static Value reduction_gradient(const Link *link, Shape from)
{
    Graph *g = link->g;
    if (link->node.op != OP_LARGEST)
        return ir_broadcast(g, link->dy, from);
    Value wins = ir_equal(g, link->node.in[0], link->y);
    Value winners = ir_sum(g, wins, link->node.as.axes.first, link->node.as.axes.count);
    return ir_mul(g, wins, ir_div(g, link->dy, winners));
}

/* Another op over the same window as the node. */
static Value sibling(const Link *link, Op op, Value a, Value b, Shape shape)
{
    return graph_add(link->g, (Node){.op = op, .in = {a, b}, .shape = shape, .as = link->node.as});
}

static Value pool_gradient(const Link *link, Shape from)
{
    if (link->node.op == OP_SUM_POOL)
        return sibling(link, OP_SUM_POOL_GRAD, link->dy, 0, from);
    if (link->node.op != OP_MAX_POOL)
        BUG("%s has no gradient rule", op_name(link->node.op));
    Value winner = sibling(link, OP_POOL_WINNER, link->node.in[0], 0, link->node.shape);
    return sibling(link, OP_MAX_POOL_GRAD, link->dy, winner, from);
}

/* The same contraction, which now gives that operand, with dy in the place of the result. */
static Value contraction_gradient(const Link *link, int input, Shape from)
{
    Gives gives = link->node.as.contraction.gives;
    Value tensors[3];
    tensors[gives] = link->dy;
    for (int i = 0; i < 2; i++)
        tensors[contraction_operand(gives, i)] = link->node.in[i];
    Node node = {link->node.op, .shape = from, .as = link->node.as};
    gives = node.as.contraction.gives = contraction_operand(gives, input);
    for (int i = 0; i < 2; i++)
        node.in[i] = tensors[contraction_operand(gives, i)];
    return graph_add(link->g, node);
}

static Value input_gradient(const Link *link, int input)
{
    Shape from = ir_shape(link->g, link->node.in[input]);
    switch (op_kind(link->node.op)) {
    case OP_KIND_SCALAR:
        return scalar_gradient(link, input);
    case OP_KIND_VIEW:
        return view_gradient(link, input, from);
    case OP_KIND_REDUCTION:
        return reduction_gradient(link, from);
    case OP_KIND_POOL:
        return pool_gradient(link, from);
    default:
        if (!op_is_contraction(link->node.op))
            BUG("%s has no gradient rule", op_name(link->node.op));
        return contraction_gradient(link, input, from);
    }
}

static bool passes_gradient(Op op, int input)
{
    if (op == OP_SELECT)
        return input != 0;
    if (op == OP_LOOKUP)
        return input == 0;
    return op != OP_STOP_GRAD && op != OP_FLOOR && op != OP_LESS && op != OP_EQUAL;
}

/* For each node up to `last`, whether it varies smoothly with any of `wrt`. */
static bool *find_varying(const Graph *g, Arena *arena, Value last, const Value *wrt, int count)
{
    bool *varies = ARENA_ARRAY(arena, bool, g->nodes.count);
    for (int i = 0; i < count; i++)
        varies[wrt[i]] = true;
    for (Value value = 1; value <= last; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; i < op_arity(node->op); i++)
            varies[value] |= varies[node->in[i]] && passes_gradient(node->op, i);
    }
    return varies;
}

/* The backward pass so far. */
typedef struct {
    Graph *g;
    const bool *varies;
    Value *adjoints; /* for each node, the loss's gradient by it, or 0 */
    Recomputer recomputer;
    int blocks_left; /* of g->recomputed */
} Backward;

/* Has the copies of a block stand for its values, from its last node down to its first. */
static void follow_blocks(Backward *b, Value y)
{
    const Recomputed *blocks = b->g->recomputed.items;
    for (; b->blocks_left && blocks[b->blocks_left - 1].first > y; b->blocks_left--)
        b->recomputer.copies = (Table){0};
    if (!b->blocks_left)
        return;
    const Recomputed *block = &blocks[b->blocks_left - 1];
    if (y == block->last && b->adjoints[block->output])
        recompute_block(&b->recomputer, block, b->adjoints[block->output]);
}

static void accumulate(Backward *b, Value x, Value dx)
{
    b->adjoints[x] = b->adjoints[x] ? ir_add(b->g, b->adjoints[x], dx) : dx;
}

static void pass_through_node(Backward *b, Value y)
{
    Node node = *graph_node(b->g, y);
    Link link = {b->g, node, recompute_copy(&b->recomputer, y), b->adjoints[y]};
    for (int i = 0; i < op_arity(node.op); i++)
        link.node.in[i] = recompute_copy(&b->recomputer, node.in[i]);
    for (int i = 0; link.dy && i < op_arity(node.op); i++)
        if (b->varies[node.in[i]] && passes_gradient(node.op, i))
            accumulate(b, node.in[i], input_gradient(&link, i));
}

/* Acts at the composite's earliest result, by when the gradients of all its results are known. */
static void pass_through_composite(Backward *b, const Composite *composite, Value y)
{
    Value dy[COMPOSITE_RESULTS] = {0};
    bool used = false;
    for (int i = 0; i < COMPOSITE_RESULTS && composite->out[i]; i++) {
        if (composite->out[i] < y)
            return;
        dy[i] = b->adjoints[composite->out[i]];
        used |= dy[i] != 0;
    }
    Composite copy = recompute_composite(&b->recomputer, composite);
    for (int i = 0; used && i < COMPOSITE_OPERANDS; i++)
        if (b->varies[composite->in[i]])
            accumulate(b, composite->in[i], composite->kind->gradient(b->g, &copy, dy, i));
}

void ir_gradients(Graph *g, Value loss, const Value *wrt, int count, Value *gradients)
{
    Shape shape = ir_shape(g, loss);
    if (shape.batched || shape_count(shape) != 1)
        BUG("the loss is not an unbatched scalar");
    Position position = g->position;
    const char *label = g->label;
    Arena scratch = {0};
    Backward b = {g,
                  find_varying(g, &scratch, loss, wrt, count),
                  ARENA_ARRAY(&scratch, Value, g->nodes.count),
                  {.g = g, .scratch = &scratch},
                  g->recomputed.count};
    b.adjoints[loss] = ir_full(g, shape, 1);

    for (Value y = loss; y > 0 && !g->failed; y--) {
        follow_blocks(&b, y);
        const Composite *composite = composite_of(g, y);
        g->position = graph_node(g, y)->position;
        g->label = graph_node(g, y)->label;
        if (composite && composite->kind->gradient)
            pass_through_composite(&b, composite, y);
        else
            pass_through_node(&b, y);
    }
    g->position = position;
    g->label = label;
    for (int i = 0; i < count; i++)
        gradients[i] = b.adjoints[wrt[i]] ? b.adjoints[wrt[i]] : ir_full(g, ir_shape(g, wrt[i]), 0);
    arena_free(&scratch);
}
