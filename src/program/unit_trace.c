#include "program/unit_trace.h"

#include "model/padding.h"
#include "program/embeddings.h"

#include <math.h>

/* In the data's own units, an element is gain * its value + offset. */
typedef struct {
    double gain; /* 0 if that is unknown, and NaN if the graph shows two different ones */
    double offset;
    double origins;   /* 1 for a value of a field, and 0 for a difference or a spread */
    bool is_estimate; /* it rests on something learned */
} Unit;

typedef struct {
    Lowering *lw;
    const Graph *g;
    Arena *arena;
    Unit **units;   /* by value; NULL until some element has one */
    bool *is_plain; /* by value: it is made of constants and noise alone */
    bool has_grown;
} Trace;

typedef struct {
    Value value;
    int64_t index;
} Element;

static bool is_known(Unit unit)
{
    return unit.gain > 0;
}

static bool agree(double a, double b)
{
    return fabs(a - b) <= 1e-9 * fabs(a);
}

static Unit unit_of(const Trace *t, Element e)
{
    return t->units[e.value] ? t->units[e.value][e.index] : (Unit){.gain = t->is_plain[e.value]};
}

static void set_unit(Trace *t, Element e, Unit unit)
{
    if (!t->units[e.value])
        t->units[e.value] = ARENA_ARRAY(t->arena, Unit, shape_count(ir_shape(t->g, e.value)));
    t->units[e.value][e.index] = unit;
    t->has_grown = true;
}

/* The element that a view shows at that place. Its value is 0 if the node is no such view. */
static Element source_of(const Trace *t, Element e)
{
    const Node *node = graph_node(t->g, e.value);
    if (node->op == OP_RESHAPE || node->op == OP_STOP_GRAD)
        return (Element){node->in[0], e.index};
    if (padding_is_fill(t->lw, node))
        return (Element){node->in[1], e.index};
    bool has_span = node->op == OP_SLICE || node->op == OP_CONCAT;
    if (!has_span && node->op != OP_TRANSPOSE && node->op != OP_BROADCAST)
        return (Element){0};
    int64_t place[MAX_RANK] = {0};
    for (int axis = node->shape.rank - 1; axis >= 0; e.index /= node->shape.dim[axis--])
        place[node->op == OP_TRANSPOSE ? node->as.order[axis] : axis] =
            e.index % node->shape.dim[axis];
    Element source = {node->in[0], 0};
    if (has_span) {
        int64_t *along = &place[node->as.span.axis];
        int64_t size = ir_shape(t->g, source.value).dim[node->as.span.axis];
        *along += node->as.span.start;
        source.value = node->in[*along >= size];
        *along -= *along >= size ? size : 0;
    }
    Shape shape = ir_shape(t->g, source.value);
    for (int axis = 0; axis < shape.rank; axis++)
        source.index = source.index * shape.dim[axis] + place[axis] % shape.dim[axis];
    return source;
}

/* Each of these gives the unit of a result from that of its operand. */

static Unit times(Unit a, double factor)
{
    return (Unit){a.gain, a.offset * factor, a.origins * factor, a.is_estimate};
}

static Unit power(Unit a, double exponent)
{
    bool fits = is_known(a) && a.offset == 0 && a.origins == 0;
    return (Unit){fits ? pow(a.gain, exponent) : 0, .is_estimate = a.is_estimate};
}

static Unit logarithm(Unit a)
{
    return is_known(power(a, 1)) ? (Unit){1, log(a.gain), 0, a.is_estimate} : (Unit){0};
}

static Unit exponential(Unit a)
{
    bool fits = agree(a.gain, 1) && a.origins == 0;
    return (Unit){fits ? exp(a.offset) : 0, .is_estimate = a.is_estimate};
}

static Unit sum(Unit a, Unit b)
{
    return (Unit){agree(a.gain, b.gain) ? a.gain : 0, a.offset + b.offset, a.origins + b.origins,
                  a.is_estimate || b.is_estimate};
}

static Unit product(Unit a, Unit b)
{
    return (Unit){power(a, 1).gain * power(b, 1).gain,
                  .is_estimate = a.is_estimate || b.is_estimate};
}

static Unit derive(const Trace *t, Element e)
{
    const Node *node = graph_node(t->g, e.value);
    Element source = source_of(t, e);
    if (source.value || op_kind(node->op) != OP_KIND_SCALAR)
        return unit_of(t, source);
    Unit a = unit_of(t, (Element){node->in[0], e.index});
    Unit b = unit_of(t, (Element){node->in[1], e.index});
    double number = 0;
    bool ends_in_number = ir_is_const(t->g, node->in[1], &number);
    switch (node->op) {
    case OP_NEG:
        return times(a, -1);
    case OP_ABS:
        return power(a, 1);
    case OP_SQRT:
        return power(a, 0.5);
    case OP_POW:
        return ends_in_number ? power(a, number) : (Unit){0};
    case OP_LOG:
        return logarithm(a);
    case OP_EXP:
        return exponential(a);
    case OP_ADD:
    case OP_SUB:
        return sum(a, times(b, node->op == OP_ADD ? 1 : -1));
    case OP_MUL:
        if (ends_in_number || ir_is_const(t->g, node->in[0], &number))
            return times(ends_in_number ? a : b, number);
        return product(a, b);
    case OP_DIV:
        return ends_in_number ? times(a, 1 / number) : product(a, power(b, -1));
    default:
        return (Unit){0};
    }
}

/* From a spread, or its logarithm, to what it was computed from. Changes `unit` to that one's. */
static Value undo(const Trace *t, const Node *node, Unit *unit)
{
    double number = 0;
    bool starts_with_number = ir_is_const(t->g, node->in[0], &number);
    bool has_number = starts_with_number || ir_is_const(t->g, node->in[1], &number);
    if (node->op == OP_EXP)
        *unit = logarithm(*unit);
    else if (node->op == OP_SQRT)
        *unit = power(*unit, 2);
    else if (node->op == OP_MUL && node->in[0] == node->in[1])
        *unit = power(*unit, 0.5);
    else if (node->op == OP_NEG)
        *unit = times(*unit, -1);
    else if (node->op == OP_MUL && number != 0)
        *unit = times(*unit, 1 / number);
    else if (node->op == OP_DIV && has_number)
        *unit = starts_with_number ? power(*unit, -1) : times(*unit, number);
    else if (!has_number || (node->op != OP_ADD && node->op != OP_MAX && node->op != OP_MIN))
        return 0;
    return node->in[starts_with_number];
}

/* Gives a learned element a unit, and with it those that it was made from. */
static void infer(Trace *t, Element e, Unit unit)
{
    unit.is_estimate = true;
    while (e.value && !t->is_plain[e.value] && !lowering_facts(t->lw, e.value)->logdet) {
        Unit had = unit_of(t, e);
        bool is_same = agree(had.gain, unit.gain) && agree(had.offset, unit.offset);
        if (isnan(had.gain) || (is_known(had) && (is_same || !had.is_estimate)))
            return;
        bool is_doubtful = is_known(had) || !is_known(unit);
        set_unit(t, e, is_doubtful ? (Unit){.gain = NAN} : unit);
        Element source = source_of(t, e);
        if (!source.value && unit.origins == 0)
            source = (Element){undo(t, graph_node(t->g, e.value), &unit), e.index};
        e = source;
    }
}

/* A plain number says nothing of the values that stand in its place. */
static void infer_alike(Trace *t, Value value, Value model)
{
    int64_t count = shape_count(ir_shape(t->g, value));
    if (value == model || !t->units[model] || count != shape_count(ir_shape(t->g, model)))
        return;
    for (int64_t i = 0; i < count; i++)
        if (is_known(t->units[model][i]) && t->units[model][i].origins == 1)
            infer(t, (Element){value, i}, t->units[model][i]);
}

/* In a loss, an error over `spread`, or times it for an `exponent` of -1, is a plain number. */
static void infer_spread(Trace *t, Value error, Value spread, double exponent)
{
    for (int64_t i = 0; t->units[error] && i < shape_count(ir_shape(t->g, error)); i++) {
        Unit unit = power(t->units[error][i], exponent);
        if (is_known(unit) && unit.is_estimate && !agree(unit.gain, 1))
            infer(t, (Element){spread, i}, unit);
    }
}

/* Other factors of an error are weights, which have no unit. */
static bool is_precision(const Trace *t, Value value)
{
    while (source_of(t, (Element){value, 0}).value)
        value = source_of(t, (Element){value, 0}).value;
    const Node *node = graph_node(t->g, value);
    return node->op == OP_EXP || (node->op == OP_DIV && ir_is_const(t->g, node->in[0], NULL));
}

static void visit(Trace *t, Value value, bool is_of_loss)
{
    const Node *node = graph_node(t->g, value);
    Facts facts = *lowering_facts(t->lw, value);
    if (facts.target && !facts.is_logit)
        infer_alike(t, value, facts.target);
    if (is_of_loss && node->op == OP_DIV)
        infer_spread(t, node->in[0], node->in[1], 1);
    for (int i = 0; is_of_loss && node->op == OP_MUL && i < 2; i++)
        if (is_precision(t, node->in[i]))
            infer_spread(t, node->in[1 - i], node->in[i], -1);
    if (!t->units[node->in[0]] && !t->units[node->in[1]])
        return;
    for (Element e = {value, 0}; e.index < shape_count(node->shape); e.index++) {
        Unit unit = unit_of(t, e).gain == 0 ? derive(t, e) : (Unit){0};
        if (is_known(unit))
            set_unit(t, e, unit);
    }
}

static void begin(Trace *t, Fields fields)
{
    for (Value value = 1; value < t->g->nodes.count; value++) {
        const Node *node = graph_node(t->g, value);
        t->is_plain[value] = node->op != OP_STATE && node->op != OP_FIELD;
        for (int i = 0; i < op_arity(node->op); i++)
            t->is_plain[value] &= t->is_plain[node->in[i]];
    }
    for (int k = 0; k < fields.count; k++) {
        const Field *field = &fields.items[k];
        Value value = t->lw->fields.items[k].value;
        if (field->classes.count || embeddings_first(field))
            continue;
        for (int64_t i = 0; i < field_size(field); i++) {
            double std = field->statistic_count ? field->std[i % field->statistic_count] : 1;
            Unit unit = {std / field->scale, field_restore(field, i, 0), .origins = 1};
            set_unit(t, (Element){value, i}, unit);
        }
    }
}

static const Field *describe(const Trace *t, Value value, bool *is_complete)
{
    Arena *arena = t->g->arena;
    int64_t count = shape_count(ir_shape(t->g, value));
    float *numbers = ARENA_ARRAY(arena, float, 2 * count);
    double *offsets = ARENA_ARRAY(arena, double, count);
    bool is_estimate = false;
    *is_complete = true;
    for (int64_t i = 0; i < count; i++) {
        Unit unit = t->units[value][i];
        /* 255 * sample is someone's own conversion, and no value of the field. */
        bool fits = is_known(unit) && (unit.origins == 0 || agree(unit.origins, 1));
        numbers[count + i] = fits ? (float)unit.gain : 1;
        offsets[i] = fits ? unit.offset : 0;
        is_estimate |= fits && unit.is_estimate;
        *is_complete &= fits;
    }
    Field field = {"the units",     1,
                   {count},         .offsets = offsets,
                   .scale = 1,      .statistic_count = (int)count,
                   .mean = numbers, .std = numbers + count};
    return is_estimate ? arena_copy(arena, &field, sizeof field) : NULL;
}

const Field *unit_trace(Lowering *survey, Fields fields, Value loss, Value value, bool *is_complete)
{
    bool is_scaled = false;
    VEC_EACH (field, fields)
        is_scaled |= field->statistic_count || field->scale != 1;
    *is_complete = false;
    if (!is_scaled)
        return NULL;
    Arena arena = {0};
    const Graph *g = survey->graph;
    Trace t = {survey, g, &arena, .units = ARENA_ARRAY(&arena, Unit *, g->nodes.count),
               .is_plain = ARENA_ARRAY(&arena, bool, g->nodes.count)};
    begin(&t, fields);
    while (t.has_grown) {
        t.has_grown = false;
        for (Value each = 1; each < g->nodes.count; each++)
            visit(&t, each, each <= loss);
        VEC_EACH (port, survey->ports)
            VEC_EACH (other, survey->ports)
                if (port->network == other->network && port->number == other->number)
                    infer_alike(&t, port->value, other->value);
    }
    const Field *units = t.units[value] ? describe(&t, value, is_complete) : NULL;
    arena_free(&arena);
    return units;
}
