#include "model/steps.h"

#include "model/steps_trace.h"
#include "model/tensor.h"

#include <inttypes.h>

static const char *advice(const Facts *facts, Shape shape)
{
    if (facts->classes)
        return "put an embedding before it";
    if (shape.rank == 3)
        return "a patches layer makes a sequence of an image, and so does a reshape";
    return "reshape it first, or keep the steps of the layer before it";
}

Value steps_sequence(Lowering *lw, Value x, const char *who)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Facts facts = *lowering_facts(lw, x);
    if (shape.rank == 2)
        return g->failed ? 0 : x;
    if (facts.field && !facts.classes &&
        (shape.rank == 1 || (shape.rank == 3 && shape.dim[2] == 1)))
        return ir_reshape(g, x, SHAPE(shape.dim[0], shape_count(shape) / shape.dim[0]));
    return graph_fail(g, "%s needs [steps, channels], but its input has the shape %s; %s", who,
                      lowering_shape_text(lw, x), advice(&facts, shape));
}

void steps_start(Lowering *lw, Value x, Value length)
{
    steps_retrace(lw, x, (StepFacts){.has_steps = true, .lengths = {length}});
}

static StepFacts made_from(Lowering *lw, Value x, Value length, bool causal)
{
    const StepFacts *from = steps_trace(lw, x);
    return (StepFacts){.has_steps = true,
                       .mixer = from->mixer || causal ? from->mixer : lw->site.path,
                       .previewed = from->previewed,
                       .previewer = from->previewer,
                       .lengths = {length}};
}

void steps_note(Lowering *lw, Value y, Value x, Value length, bool causal)
{
    StepFacts facts = made_from(lw, x, length, causal);
    if (!causal) {
        facts.previewed = x;
        facts.previewer = lw->site.path;
    }
    steps_retrace(lw, y, facts);
}

void steps_note_context(Lowering *lw, Value y, Value x, Value length)
{
    steps_retrace(lw, y, made_from(lw, x, length, false));
}

void steps_note_future(Lowering *lw, Value x, const char *mixer)
{
    steps_trace(lw, x)->mixer = mixer;
}

bool steps_is_causal(Lowering *lw, Value x)
{
    return !steps_trace(lw, x)->mixer;
}

static bool depends_on(const Graph *g, Value value, Value source)
{
    Arena arena = {0};
    bool depends = tensor_ancestors(g, &arena, value)[source];
    arena_free(&arena);
    return depends;
}

static void object_to(Lowering *lw, const char *mixer)
{
    if (mixer)
        lowering_object(lw,
                        "the target is the next token, but %s lets a step see later ones, so the "
                        "model would learn to copy its answers; give attention 'causal: true' and "
                        "a conv1d 'padding: causal', and use no other layer that mixes steps, such "
                        "as batch_norm or a bidirectional one",
                        mixer);
}

void steps_check_causal(Lowering *lw, Value scores)
{
    object_to(lw, steps_trace(lw, scores)->mixer);
}

void steps_check_teacher_forcing(Lowering *lw, Value scores, Value labels)
{
    StepFacts facts = *steps_trace(lw, scores);
    if (labels && facts.previewed && depends_on(lw->graph, facts.previewed, labels))
        object_to(lw, facts.previewer);
}

bool steps_generating(const Lowering *lw)
{
    return lw->stepping.capacity > 0;
}

bool steps_one_by_one(const Lowering *lw)
{
    return lw->stepping.position != 0;
}

/* Calls of a network share its weights, but each has its own past. */
static int carried_slot(Lowering *lw, const char *name, Shape shape)
{
    shape.batched = false;
    name = arena_format(lw->graph->arena, "%s@%" PRIx64, name, lw->frame->stream);
    return lowering_layer_slot(lw, (Slot){name, SLOT_TRANSIENT, .shape = shape});
}

static Value carried(Lowering *lw, const char *name, Shape shape)
{
    int slot = carried_slot(lw, name, shape);
    return slot < 0 ? 0 : ir_state(lw->graph, slot);
}

Value steps_recall(Lowering *lw, const char *name, Shape shape)
{
    Graph *g = lw->graph;
    Value past = ir_select(g, lw->stepping.position, carried(lw, name, shape), ir_const(g, 0));
    return ir_broadcast(g, past, shape_batched(shape));
}

Value steps_recall_uncleared(Lowering *lw, const char *name, Shape shape)
{
    return ir_broadcast(lw->graph, carried(lw, name, shape), shape_batched(shape));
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
