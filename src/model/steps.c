#include "model/steps.h"

#include "model/steps_trace.h"

#include <inttypes.h>

bool steps_need_sequence(Lowering *lw, Value x, const char *who)
{
    int rank = ir_shape(lw->graph, x).rank;
    if (rank != 2)
        graph_fail(lw->graph, "%s needs [steps, channels], but its input has the shape %s; %s", who,
                   lowering_shape_text(lw, x),
                   lowering_facts(lw, x)->classes ? "put an embedding before it"
                   : rank == 3                    ? "a patches layer makes a sequence of an image"
                                                  : "reshape it first");
    return !lw->graph->failed;
}

Value steps_length(Lowering *lw, Value x)
{
    StepFacts facts = *steps_trace(lw, x);
    return facts.axis == 0 ? facts.length : 0;
}

/* The index of each step, in a shape that broadcasts to `shape`. */
static Value indices_along(Graph *g, Shape shape, int axis)
{
    for (int i = 0; i < shape.rank; i++)
        shape.dim[i] = i == axis ? shape.dim[i] : 1;
    return ir_reshape(g, ir_iota(g, shape.dim[axis]), shape);
}

Value steps_real(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    StepFacts facts = *steps_trace(lw, x);
    return facts.length ? ir_less(g, indices_along(g, ir_shape(g, x), facts.axis), facts.length)
                        : 0;
}

Value steps_fill(Lowering *lw, Value x, double fill)
{
    Value real = steps_real(lw, x);
    return real ? ir_select(lw->graph, real, x, ir_const(lw->graph, fill)) : x;
}

Value steps_fill_if_last(Lowering *lw, Value x, double fill)
{
    bool is_last = steps_trace(lw, x)->axis == ir_shape(lw->graph, x).rank - 1;
    return is_last ? steps_fill(lw, x, fill) : x;
}

/* A sum and not a lookup, which would have no gradient. */
Value steps_from_end(Lowering *lw, Value x, int64_t back)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Value length = steps_length(lw, x);
    Value step;
    if (length) {
        Value place = ir_relu(g, ir_shift(g, length, (double)(-1 - back)));
        Value wanted = ir_equal(g, indices_along(g, shape, 0), place);
        step = ir_sum(g, ir_select(g, wanted, x, ir_const(g, 0)), 0, 1);
    } else {
        int64_t place = max64(shape.dim[0] - 1 - back, 0);
        step = ir_slice(g, x, 0, place, place + 1);
    }
    Shape rest = {0};
    for (int axis = 1; axis < shape.rank; axis++)
        rest.dim[rest.rank++] = shape.dim[axis];
    return ir_reshape(g, step, rest);
}

Value steps_until_last(Graph *g, Value real)
{
    Value places = ir_select(g, real, ir_iota(g, shape_count(ir_shape(g, real))), ir_const(g, 0));
    return ir_shift(g, ir_reshape(g, ir_largest(g, places, 0, 1), (Shape){0}), 1);
}

void steps_mark_counted(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Value length = steps_length(lw, x);
    if (!length || lowering_facts(lw, x)->counted)
        return;
    Value counted = ir_less(g, ir_iota(g, ir_shape(g, x).dim[0]), length);
    lowering_facts(lw, x)->counted = counted;
}

/* A length is found from all of the steps, but tells a real step nothing. The value beneath a
 * reshape is told too, since the next reshape would skip to it. */
static void set_facts(Lowering *lw, Value x, StepFacts facts)
{
    Graph *g = lw->graph;
    if (g->failed)
        return;
    if (facts.length)
        *steps_trace(lw, facts.length) = (StepFacts){0};
    *steps_trace(lw, x) = facts;
    Node node = *graph_node(g, x);
    if (node.op != OP_RESHAPE)
        return;
    facts.axis = steps_axis_after_reshape(node.shape, 0, ir_shape(g, node.in[0]));
    if (facts.axis >= 0)
        *steps_trace(lw, node.in[0]) = facts;
}

void steps_start(Lowering *lw, Value x, Value length)
{
    set_facts(lw, x, (StepFacts){.has_steps = true, .length = length});
}

void steps_note(Lowering *lw, Value y, Value x, Value length, bool causal)
{
    const char *mixer = steps_trace(lw, x)->mixer;
    if (!mixer && !causal)
        mixer = lw->site.path;
    set_facts(lw, y, (StepFacts){.has_steps = true, .length = length, .mixer = mixer});
}

void steps_note_future(Lowering *lw, Value x, const char *mixer)
{
    steps_trace(lw, x)->mixer = mixer;
}

bool steps_is_causal(Lowering *lw, Value x)
{
    return !steps_trace(lw, x)->mixer;
}

void steps_check_causal(Lowering *lw, Value scores)
{
    const char *mixer = steps_trace(lw, scores)->mixer;
    if (mixer)
        lowering_object(lw,
                        "the target is the next token, but %s lets a step see later ones, so the "
                        "model would learn to copy its answers; give attention 'causal: true' and "
                        "a conv 'padding: causal', and use no other layer that mixes steps, such "
                        "as batch_norm or a bidirectional one",
                        mixer);
}

bool steps_one_by_one(const Lowering *lw)
{
    return lw->stepping.capacity > 0;
}

/* Calls of a network share its weights, but each has its own past. */
static int carried_slot(Lowering *lw, const char *name, Shape shape)
{
    shape.batched = false;
    name = arena_format(lw->graph->arena, "%s@%" PRIx64, name, lw->frame->stream);
    return lowering_layer_slot(lw, (Slot){name, SLOT_TRANSIENT, .shape = shape});
}

Value steps_recall(Lowering *lw, const char *name, Shape shape)
{
    int slot = carried_slot(lw, name, shape);
    if (slot < 0)
        return 0;
    /* The slot may still hold the end of an earlier sequence. */
    Graph *g = lw->graph;
    Value past = ir_select(g, lw->stepping.position, ir_state(g, slot), ir_const(g, 0));
    return ir_broadcast(g, past, shape_batched(shape));
}

/* The batch has one row, so the sum over it is that row. */
void steps_carry(Lowering *lw, const char *name, Value value)
{
    Graph *g = lw->graph;
    Shape shape = shape_batched(ir_shape(g, value));
    int slot = carried_slot(lw, name, shape);
    lowering_write(lw, slot, ir_batch_sum(g, ir_broadcast(g, value, shape), 0));
}

Value steps_positions(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    if (!steps_one_by_one(lw))
        return ir_iota(g, ir_shape(g, x).dim[0]);
    lw->stepping.bounded = true;
    return ir_reshape(g, lw->stepping.position, SHAPE(1));
}
