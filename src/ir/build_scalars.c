/* Sources and scalar ops. */
#include "ir/build.h"

#include "base/numbers.h"

#include <math.h>

Shape ir_shape(const Graph *g, Value x)
{
    return graph_node(g, x)->shape;
}

bool ir_is_const(const Graph *g, Value x, double *number)
{
    const Node *node = graph_node(g, x);
    if (node->op == OP_CONST && number)
        *number = node->as.number;
    return node->op == OP_CONST;
}

Value ir_full(Graph *g, Shape shape, double number)
{
    Node node = {.op = OP_CONST, .shape = shape};
    node.as.number = number;
    return graph_add(g, node);
}

Value ir_const(Graph *g, double number)
{
    return ir_full(g, (Shape){0}, number);
}

Value ir_literal(Graph *g, Shape shape, const float *values)
{
    Node node = {.op = OP_LITERAL, .shape = shape};
    node.shape.batched = false;
    node.as.values = arena_copy(g->arena, values, (size_t)shape_count(shape) * sizeof *values);
    return graph_add(g, node);
}

Value ir_state(Graph *g, int slot)
{
    Node node = {.op = OP_STATE, .shape = g->state->slots.items[slot].shape};
    node.as.slot = slot;
    return graph_add(g, node);
}

Value ir_field(Graph *g, int column, Shape shape, Storage storage)
{
    Node node = {.op = OP_FIELD, .shape = shape_batched(shape)};
    node.as.field.column = column;
    node.storage = storage;
    return graph_add(g, node);
}

Value ir_partner(Graph *g, Value field)
{
    if (g->failed)
        return 0;
    Node node = *graph_node(g, field);
    if (node.op != OP_FIELD)
        BUG("only a field has a partner");
    node.as.field.partner = 1;
    return graph_add(g, node);
}

Value ir_uniform(Graph *g, Shape shape, uint32_t stream)
{
    Node node = {.op = OP_RANDOM, .shape = shape};
    node.as.stream = stream;
    return graph_add(g, node);
}

/* Box and Muller's transform of two uniform streams. */
Value ir_normal(Graph *g, Shape shape, uint32_t stream)
{
    uint32_t partner = (uint32_t)hash_bytes(0, &stream, sizeof stream);
    Value radius = ir_sqrt(g, ir_scale(g, ir_log(g, ir_uniform(g, shape, stream)), -2));
    Value angle = ir_scale(g, ir_shift(g, ir_uniform(g, shape, partner), -0.5), 2 * M_PI);
    return ir_mul(g, radius, ir_cos(g, angle));
}

Value ir_iota(Graph *g, int64_t count)
{
    return graph_add(g, (Node){.op = OP_IOTA, .shape = SHAPE(count)});
}

Value ir_control(Graph *g, Control control)
{
    Node node = {.op = OP_CONTROL};
    node.as.control = control;
    return graph_add(g, node);
}

/* Widens `shape` to take in `other`, lining up their last axes. */
static bool shape_join(Shape *shape, Shape other)
{
    Shape longer = shape->rank >= other.rank ? *shape : other;
    Shape shorter = shape->rank >= other.rank ? other : *shape;
    for (int axis = 0; axis < shorter.rank; axis++) {
        int64_t *dim = &longer.dim[longer.rank - shorter.rank + axis];
        if (*dim != shorter.dim[axis] && min64(*dim, shorter.dim[axis]) != 1)
            return false;
        *dim = max64(*dim, shorter.dim[axis]);
    }
    longer.batched |= shorter.batched;
    *shape = longer;
    return true;
}

static bool is_number(const Graph *g, Value x, double wanted)
{
    double number = 0;
    return ir_is_const(g, x, &number) && number == wanted;
}

/* A simpler value that broadcasts to the op's result, or 0. x * 0 stays, since x may be NaN. */
static Value simplified(Graph *g, Op op, const Value *in)
{
    double number[3] = {0};
    int known = 0;
    for (int i = 0; i < op_arity(op); i++)
        known += ir_is_const(g, in[i], &number[i]);
    if (known == op_arity(op))
        return ir_const(g, op_apply(op, number[0], number[1], number[2]));
    if (op == OP_SELECT && ir_is_const(g, in[0], NULL))
        return number[0] != 0 ? in[1] : in[2];
    if (op == OP_POW && is_number(g, in[1], 2))
        return ir_mul(g, in[0], in[0]);
    if (op == OP_NEG && graph_node(g, in[0])->op == OP_NEG)
        return graph_node(g, in[0])->in[0];

    bool additive = op == OP_ADD || op == OP_SUB;
    bool multiplicative = op == OP_MUL || op == OP_DIV || op == OP_POW;
    if ((additive || multiplicative) && is_number(g, in[1], multiplicative))
        return in[0];
    if ((op == OP_ADD || op == OP_MUL) && is_number(g, in[0], multiplicative))
        return in[1];
    return 0;
}

/* The smallest value that broadcasts to x. */
static Value unrepeated(Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    if (node->op == OP_CONST)
        return ir_const(g, node->as.number);
    return node->op == OP_BROADCAST ? node->in[0] : x;
}

Value ir_scalar(Graph *g, Op op, Value a, Value b, Value c)
{
    if (g->failed)
        return 0;
    /* The op is applied to its operands as they were before any broadcast, and repeated after. */
    const Value given[3] = {a, b, c};
    Shape shape = {0};
    Node node = {.op = op};
    for (int i = 0; i < op_arity(op); i++) {
        if (!shape_join(&shape, ir_shape(g, given[i])))
            return graph_fail(g, "cannot combine the shapes %s and %s", shape_text(g->arena, shape),
                              shape_text(g->arena, ir_shape(g, given[i])));
        node.in[i] = unrepeated(g, given[i]);
        shape_join(&node.shape, ir_shape(g, node.in[i]));
    }
    Value result = simplified(g, op, node.in);
    if (!result) {
        for (int i = 0; i < op_arity(op); i++)
            node.in[i] = ir_broadcast(g, node.in[i], node.shape);
        result = graph_add(g, node);
    }
    return ir_broadcast(g, result, shape);
}

#define DEFINE_1(id, name)                                                                         \
    Value ir_##name(Graph *g, Value a)                                                             \
    {                                                                                              \
        return ir_scalar(g, id, a, 0, 0);                                                          \
    }
#define DEFINE_2(id, name)                                                                         \
    Value ir_##name(Graph *g, Value a, Value b)                                                    \
    {                                                                                              \
        return ir_scalar(g, id, a, b, 0);                                                          \
    }
#define DEFINE_3(id, name)                                                                         \
    Value ir_##name(Graph *g, Value a, Value b, Value c)                                           \
    {                                                                                              \
        return ir_scalar(g, id, a, b, c);                                                          \
    }
#define SCALAR_OP(id, name, arity, formula) DEFINE_##arity(OP_##id, name)
#include "ir/scalar_ops.def"
#undef SCALAR_OP

Value ir_scale(Graph *g, Value x, double factor)
{
    return ir_mul(g, x, ir_const(g, factor));
}

Value ir_shift(Graph *g, Value x, double amount)
{
    return ir_add(g, x, ir_const(g, amount));
}
