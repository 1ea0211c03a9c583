/* The forms that a sum over the batch takes on a GPU. In a grid it is one reduction. Where resident
 * blocks have its terms, each sums its own rows, and the row_sum implementation adds those up. */
#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/lowerer.h"
#include "ir/build.h"

bool *lower_find_awaited(const Graph *g, Arena *arena)
{
    bool *awaited = ARENA_ARRAY(arena, bool, g->nodes.count);
    const bool *needed = graph_needed(g, arena);
    for (Value value = g->nodes.count - 1; value > 0; value--) {
        const Node *node = graph_node(g, value);
        for (int i = 0; needed[value] && i < op_arity(node->op); i++)
            awaited[node->in[i]] |= awaited[value] || node->shape.batched;
    }
    return awaited;
}

SumUse *lower_find_normalized(const Graph *g, Arena *arena)
{
    SumUse *uses = ARENA_ARRAY(arena, SumUse, g->nodes.count);
    SumUse *statistics = ARENA_ARRAY(arena, SumUse, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        if (!node->shape.batched || op_kind(node->op) == OP_KIND_PRODUCT)
            continue;
        if (node->op == OP_SUM && shape_count(node->shape) > 1)
            statistics[value] = node->as.axes.first ? SUM_OF_POSITIONS : SUM_OF_GROUPS;
        for (int i = 0; i < op_arity(node->op); i++) {
            SumUse *to = node->op == OP_BROADCAST ? uses : statistics;
            to[value] = (SumUse)max64(to[value], statistics[node->in[i]]);
            uses[value] = (SumUse)max64(uses[value], uses[node->in[i]]);
        }
    }
    /* The gradient of a norm's bias sums dy, which does not come from the norm. But the other
     * gradients multiply dy by something that does, and so it counts too. */
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        for (int i = 0; node->op == OP_MUL && uses[value] == SUM_OF_POSITIONS && i < 2; i++)
            if (!uses[node->in[i]])
                uses[node->in[i]] = SUM_OF_POSITIONS;
    }
    return uses;
}

static Value add_row_sum(Lowerer *l, Value rows, Shape shape)
{
    shape.batched = false;
    return lower_add_product(l, (Node){OP_BATCH_SUM, {rows}, .shape = shape},
                             (Product){&row_sum_implementation, .op = OP_BATCH_SUM}, STORAGE_F32);
}

Value lower_block_sum(Lowerer *l, Value x, Storage storage)
{
    const Node *term = graph_node(l->g, x);
    bool stored = op_kind(term->op) == OP_KIND_REDUCTION && !reduction_is_unrolled(l->g, term) &&
                  storage == STORAGE_F32;
    Shape shape = term->shape;
    return add_row_sum(l, stored ? x : lower_in_memory(l, x, storage), shape);
}

Value lower_partial_sums(Lowerer *l, Node node, Product product, int64_t count)
{
    Shape shape = node.shape;
    node.shape = SHAPE(count, shape_count(shape));
    return add_row_sum(l, lower_add_product(l, node, product, lower_operand_storage(l)), shape);
}

/* An OP_BATCH_SUM whose result is batched sums the rows of each block by themselves. */
static Value sum_within_block(Lowerer *l, Value x, int count)
{
    if (l->c->plan->strategy.block_rows == 1)
        return ir_sum(l->g, x, 0, count);
    Node node = {OP_BATCH_SUM, {x}, ir_shape(l->g, x), .as.axes = {0, count}};
    for (int axis = 0; axis < count; axis++)
        node.shape.dim[axis] = 1;
    return graph_add(l->g, node);
}

/* Sums x's first `count` axes in runs, each of which can be one block's part of the row. */
static Value sum_runs(Lowerer *l, Value x, int count)
{
    Graph *g = l->g;
    Shape shape = ir_shape(g, x);
    int64_t positions = shape_span(shape, 0, count);
    int64_t width = shape_count(shape) / positions;
    int64_t run =
        min64(positions, ceil_div(resident_part_elements(l->c->plan, shape_count(shape)), width));
    while (positions % run)
        run++;
    Value sums = ir_sum(g, ir_reshape(g, x, SHAPE(positions / run, run, width)), 1, 1);
    for (int axis = 0; axis < count; axis++)
        shape.dim[axis] = axis ? 1 : positions / run;
    return ir_reshape(g, sums, shape);
}

Value lower_batch_sum(Lowerer *l, Value x, int count, SumUse use)
{
    const Plan *plan = l->c->plan;
    int64_t elements = shape_count(ir_shape(l->g, x));
    /* Resident blocks would be a launch of their own here. A grid's sum can be put off until there
     * is a launch that it can join. */
    bool is_put_off = use == SUM_AFTER_GRID && plan->strategy.block_rows > 1 &&
                      elements * plan->batch_size <= MOST_PUT_OFF_ELEMENTS;
    if (!resident_sums_rows(plan, elements) || is_put_off) {
        if (plan->target.architecture && use == SUM_OF_GROUPS)
            x = ir_sum(l->g, x, 0, count);
        if (plan->target.architecture && use == SUM_OF_POSITIONS && count > 0)
            x = sum_runs(l, x, count);
        return ir_batch_sum(l->g, x, count);
    }
    /* A long sum takes the whole block and a barrier. One that nothing waits for does better
     * in two short steps, which run beside the others. */
    if (use != SUM_AWAITED && count > 1 && elements > 2 * (int64_t)RESIDENT_THREADS)
        x = ir_sum(l->g, x, 0, 1);
    return lower_block_sum(l, sum_within_block(l, x, count), STORAGE_F32);
}
