#include "program/units.h"

#include <string.h>

/* What is found out about one node. */
typedef struct {
    bool learned;       /* it depends on the weights */
    bool needed;        /* a metric depends on it, by no way through a product */
    bool is_target;     /* it is a field that something learned is compared with */
    Value field;        /* it is that standardised field, or some elements of it */
    Value unit, origin; /* of each of those elements */

    Value restored;  /* the same in the target's units; 0 if it has none */
    bool is_derived; /* a metric's own arithmetic made it, and was done again in those units */
    bool raw;        /* it depends on learned values that stay in the network's units */
} Entry;

typedef struct {
    Lowering *lw;
    Graph *g;
    Entry *entries;
} Restorer;

static bool only_moves_elements(Op op)
{
    return op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_BROADCAST || op == OP_SLICE ||
           op == OP_STOP_GRAD;
}

static Value with_input(Graph *g, Node node, Value x)
{
    node.in[0] = x;
    double number;
    return ir_is_const(g, x, &number) ? ir_full(g, node.shape, number) : graph_add(g, node);
}

static void find_units(Restorer *r, Value value)
{
    Graph *g = r->g;
    Node node = *graph_node(g, value);
    Facts facts = *lowering_facts(r->lw, value);
    Entry *entry = &r->entries[value];
    const Entry *input = &r->entries[node.in[0]];
    entry->learned = node.op == OP_STATE;
    for (int i = 0; i < op_arity(node.op); i++)
        entry->learned |= r->entries[node.in[i]].learned;
    if (facts.unit) {
        entry->field = value;
        entry->unit = ir_broadcast(g, facts.unit, node.shape);
        entry->origin = ir_broadcast(g, facts.origin, node.shape);
    } else if (input->field && only_moves_elements(node.op)) {
        entry->field = input->field;
        entry->unit = with_input(g, node, input->unit);
        entry->origin = with_input(g, node, input->origin);
    }
    r->entries[entry->field].is_target |= facts.is_target || facts.target;
}

/* Of a difference between a standardised field and something learned, the field; else NULL. */
static const Entry *subtracted_field(const Restorer *r, const Node *node)
{
    for (int i = 0; node->op == OP_SUB && i < 2; i++) {
        const Entry *side = &r->entries[node->in[i]];
        if (side->field && r->entries[node->in[1 - i]].learned)
            return side;
    }
    return NULL;
}

static bool can_be_rebuilt(Op op)
{
    return op_kind(op) == OP_KIND_SCALAR || op_kind(op) == OP_KIND_VIEW || op == OP_SUM ||
           op == OP_LARGEST;
}

/* The target, or the part of one, whose units the value has; or NULL. */
static const Entry *units_of(const Restorer *r, Value value)
{
    const Entry *entry = &r->entries[value];
    if (entry->field)
        return r->entries[entry->field].is_target ? entry : NULL;
    if (lowering_facts(r->lw, value)->is_logit)
        return NULL;
    Value target = lowering_facts(r->lw, value)->target;
    bool fits = shape_count(ir_shape(r->g, target)) == shape_count(ir_shape(r->g, value));
    return r->entries[target].field && entry->learned && fits && ir_shape(r->g, value).batched
               ? &r->entries[target]
               : NULL;
}

static void rebuild(Restorer *r, Value value)
{
    Node node = *graph_node(r->g, value);
    Entry *entry = &r->entries[value];
    bool changes = false;
    for (int i = 0; i < op_arity(node.op); i++) {
        const Entry *input = &r->entries[node.in[i]];
        entry->raw |= input->raw;
        changes |= input->restored != 0;
        node.in[i] = input->restored ? input->restored : node.in[i];
    }
    if (!changes || entry->raw)
        return;
    entry->restored = graph_add(r->g, node);
    Facts facts = *lowering_facts(r->lw, value);
    Facts *copy = lowering_facts(r->lw, entry->restored);
    copy->better = facts.better;
    copy->never_negative = facts.never_negative;
    copy->share = facts.share;
}

/* What a metric does to an estimate, such as taking its logarithm or clamping it, is meant in the
 * target's units. A layer or a loss works in the network's, and its result is the estimate. */
static bool derive(Restorer *r, Value value)
{
    const Node *node = graph_node(r->g, value);
    Entry *entry = &r->entries[value];
    bool derives = !only_moves_elements(node->op) && !subtracted_field(r, node);
    for (int i = 0; i < op_arity(node->op); i++)
        derives |= r->entries[node->in[i]].is_derived;
    if (!derives || !can_be_rebuilt(node->op) || !node->label ||
        strncmp(node->label, "metrics.", strlen("metrics.")) != 0)
        return false;
    rebuild(r, value);
    entry->raw = false;
    entry->is_derived = entry->restored != 0;
    return entry->is_derived;
}

/* A difference is scaled as a whole, which spares it the rounding of a large mean. */
static void restore(Restorer *r, Value value)
{
    Graph *g = r->g;
    Node node = *graph_node(g, value);
    Entry *entry = &r->entries[value];
    const Entry *field = subtracted_field(r, &node);
    const Entry *units = units_of(r, value);
    if (field)
        entry->restored = ir_mul(g, value, field->unit);
    else if (units)
        entry->restored = ir_add(g, ir_mul(g, value, ir_reshape(g, units->unit, node.shape)),
                                 ir_reshape(g, units->origin, node.shape));
    else if (can_be_rebuilt(node.op))
        rebuild(r, value);
    else
        entry->raw = entry->learned;
}

static void mark_needed(Restorer *r, Value stop)
{
    for (Value value = stop - 1; value > 0; value--) {
        const Node *node = graph_node(r->g, value);
        if (!r->entries[value].needed)
            continue;
        const Entry *field = subtracted_field(r, node);
        if (field)
            r->entries[field->field].is_target = true;
        Entry *left = &r->entries[r->entries[node->in[0]].field];
        Entry *right = &r->entries[r->entries[node->in[1]].field];
        if (node->op == OP_SUB && left->field && right->field)
            left->is_target = right->is_target = left->is_target || right->is_target;
        for (int i = 0; can_be_rebuilt(node->op) && i < op_arity(node->op); i++)
            r->entries[node->in[i]].needed = true;
    }
}

static bool is_of_quantities(const Comparison *comparison)
{
    return comparison->measure == MEASURE_RMSE || comparison->measure == MEASURE_R2;
}

/* The tally itself scales the errors of a plain estimate of a whole field, in double precision. */
static void restore_comparison(const Restorer *r, Comparison *comparison)
{
    const Entry *predicted = &r->entries[comparison->predicted];
    const Entry *actual = &r->entries[comparison->actual];
    bool is_plain =
        comparison->field && actual->restored && predicted->learned && !predicted->is_derived;
    if (is_plain || predicted->raw || actual->raw)
        return;
    comparison->predicted = predicted->restored ? predicted->restored : comparison->predicted;
    comparison->actual = actual->restored ? actual->restored : comparison->actual;
    comparison->field = NULL;
}

void units_restore(Lowering *lw, Value *metrics, int count)
{
    Graph *g = lw->graph;
    bool has_units = false;
    VEC_EACH (field, lw->fields)
        has_units |= lowering_facts(lw, field->value)->unit != 0;
    if (!has_units || count == 0 || g->failed)
        return;
    Arena scratch = {0};
    Value stop = g->nodes.count;
    Restorer r = {lw, g, ARENA_ARRAY(&scratch, Entry, stop)};
    for (Value value = 1; value < stop; value++)
        find_units(&r, value);
    for (int i = 0; i < count; i++)
        r.entries[metrics[i]].needed = true;
    VEC_EACH (comparison, lw->comparisons)
        if (is_of_quantities(comparison))
            r.entries[comparison->predicted].needed = r.entries[comparison->actual].needed = true;
    mark_needed(&r, stop);
    for (Value value = 1; value < stop; value++)
        if (r.entries[value].needed && !derive(&r, value))
            restore(&r, value);
    VEC_EACH (comparison, lw->comparisons)
        if (is_of_quantities(comparison))
            restore_comparison(&r, comparison);
    for (int i = 0; i < count; i++) {
        if (r.entries[metrics[i]].restored) {
            metrics[i] = r.entries[metrics[i]].restored;
            lowering_facts(lw, metrics[i])->restored = true;
        }
    }
    arena_free(&scratch);
}
