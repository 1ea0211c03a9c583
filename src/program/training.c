#include "program/training.h"

#include "model/optimizer.h"
#include "model/tensor.h"
#include "program/weighing.h"

#include <string.h>

static bool is_trainable(const Model *model, int slot)
{
    const Slot *tensor = &model->state->slots.items[slot];
    return tensor->role == SLOT_PARAMETER && !model_frozen(model, tensor->name);
}

/* A tensor's name as `update` sees it, where `model` is a network like the others. */
static const char *qualified_name(const Model *model, int slot)
{
    const char *name = model->state->slots.items[slot].name;
    if (table_get(&model->main_layer_names, name, strcspn(name, ".")) == TABLE_ABSENT)
        return name;
    return path_within(model->config->arena, "model", name);
}

static Descent plan_descent(Lowering *lw, const ProgramSource *source, const Phase *phase)
{
    Arena *arena = lw->graph->arena;
    const char **names = ARENA_ARRAY(arena, const char *, source->model_slots);
    int *slots = ARENA_ARRAY(arena, int, source->model_slots);
    int count = 0;
    for (int slot = 0; slot < source->model_slots; slot++) {
        names[slot] = qualified_name(lw->model, slot);
        if (is_trainable(lw->model, slot) &&
            (!phase->name || patterns_select(&phase->update, names[slot])))
            slots[count++] = slot;
    }
    Error error;
    if (!names_check_patterns(&phase->update, names, source->model_slots,
                              tree_position(phase->tree, "update"), &error))
        lowering_fail(lw, &error);
    return (Descent){.optimizer = &phase->optimizer,
                     .pace = &source->pace,
                     .prefix =
                         phase->name ? path_within(arena, "optimizer", phase->name) : "optimizer",
                     .turns = phase->repeat,
                     .slots = slots,
                     .count = count,
                     .has_ranks = lw->has_ranks};
}

static void lower_phase(Lowering *lw, const ProgramSource *source, const Phase *phase,
                        Value *meters)
{
    Graph *g = lw->graph;
    Descent descent = plan_descent(lw, source, phase);
    for (; descent.turn < descent.turns && !g->failed; descent.turn++) {
        lowering_begin_pass(lw, arena_format(g->arena, "train.%s.%d",
                                             phase->name ? phase->name : "", descent.turn));
        Value loss = objective_loss(lw, phase, 1.0 / descent.turns, meters);
        if (phase == source->objective.phases.items && descent.turn == 0) {
            lw->mode = MODE_OBSERVE;
            objective_metrics(lw, &source->objective, meters);
            lw->mode = MODE_TRAIN;
        }
        descent.batch_weight = weighing_of_all_terms(lw, loss);
        if (optimizer_descend(lw, &descent, loss) == 0) {
            lowering_point(lw, phase->loss_tree->position, NULL);
            graph_fail(
                g, "this loss has no gradient for any weight that %s, so nothing would be learned",
                phase->name ? "the phase may update" : "is not frozen");
        }
    }
}

/* Under `ema` a parameter's own slot holds the average, and the step reads the raw weights. */
static void read_raw_weights(Lowering *lw, ProgramSource *source)
{
    for (int slot = 0; slot < source->model_slots && !lw->graph->failed; slot++) {
        if (!is_trainable(lw->model, slot))
            continue;
        source->raw_slots[slot] = optimizer_slot(lw, "optimizer", "weights", slot, SLOT_OPTIMIZER);
        lowering_write(lw, slot, lowering_read(lw, source->raw_slots[slot]));
    }
}

/* The average starts as the result of the first step, as PyTorch's AveragedModel does. */
static void write_average(Lowering *lw, const ProgramSource *source, int slot)
{
    Graph *g = lw->graph;
    Value raw = lowering_read(lw, slot);
    Value before = ir_state(g, slot);
    Value moved = tensor_lerp(g, before, raw, 1 - source->spec->train.ema);
    Value after = ir_select(g, ir_control(g, CONTROL_STEP), moved, raw);
    lowering_write(lw, source->raw_slots[slot], raw);
    lowering_write(lw, slot, ir_select(g, optimizer_applies(g, &source->pace), after, before));
}

/* Each rank has moved the running statistics by its own rows. Averaging the moves, and not the
 * results, leaves exact what has not moved. The host sums the meters. */
static void reconcile_ranks(Lowering *lw, const ProgramSource *source)
{
    Graph *g = lw->graph;
    for (int slot = 0; slot < source->model_slots; slot++) {
        if (lw->model->state->slots.items[slot].role != SLOT_STATISTIC || !lowering_wrote(lw, slot))
            continue;
        lowering_point(lw, g->position, lw->model->state->slots.items[slot].name);
        Value before = ir_state(g, slot);
        Value move = ir_ranks_mean(g, ir_sub(g, lowering_read(lw, slot), before));
        lowering_write(lw, slot, ir_add(g, before, move));
    }
    VEC_EACH (meter, g->meters) {
        lowering_point(lw, g->position, meter->name);
        meter->value = ir_rank_part(g, meter->value);
    }
}

Graph *training_step(ProgramSource *source, int64_t *trainable)
{
    Lowering *lw = lowering_new(&source->model, MODE_TRAIN);
    Graph *g = lw->graph;
    const Objective *objective = &source->objective;
    lw->has_ranks = source->spec->ranks > 1;
    source->raw_slots = ARENA_ARRAY(g->arena, int, source->model_slots);
    if (source->spec->train.ema > 0)
        read_raw_weights(lw, source);
    Value *initial = ARENA_ARRAY(g->arena, Value, source->model_slots);
    for (int slot = 0; slot < source->model_slots; slot++)
        initial[slot] = lowering_read(lw, slot);

    inputs_lower(lw, &source->inputs, FEED_TRAINING);
    Value *meters = meters_new(objective, g->arena);
    for (int i = 0; i < objective->phases.count; i++)
        lower_phase(lw, source, &objective->phases.items[i], meters);

    *trainable = 0;
    lowering_point(lw, tree_position(source->spec->train.tree, "ema"), "train.ema");
    source->neglected = ARENA_ARRAY(g->arena, bool, source->model_slots);
    for (int slot = 0; slot < source->model_slots; slot++) {
        if (is_trainable(lw->model, slot) && lowering_read(lw, slot) != initial[slot])
            *trainable += shape_count(lw->model->state->slots.items[slot].shape);
        else
            source->neglected[slot] = is_trainable(lw->model, slot);
        if (source->raw_slots[slot])
            write_average(lw, source, slot);
    }
    meters_commit(lw, objective, meters);
    if (lw->has_ranks)
        reconcile_ranks(lw, source);
    lowering_commit(lw);
    return g;
}

Graph *training_init(ProgramSource *source)
{
    Lowering *lw = lowering_new(&source->model, MODE_INITIALIZE);
    inputs_lower(lw, &source->inputs, FEED_TRAINING);
    objective_measure(lw, &source->objective, "init", (VariantList){0});
    for (int slot = 0; slot < source->model_slots; slot++)
        if (source->raw_slots[slot] && lowering_wrote(lw, slot))
            lowering_write(lw, source->raw_slots[slot], lowering_read(lw, slot));
    lowering_commit(lw);
    return lw->graph;
}
