#include "model/optimizer.h"

#include "ir/gradient.h"
#include "model/optimizer_spec.h"
#include "model/tensor.h"

#include <float.h>

Value optimizer_applies(Graph *g, const Pace *pace)
{
    return pace->accumulate > 1 ? ir_control(g, CONTROL_CLOSES_STEP) : ir_const(g, 1);
}

int optimizer_slot(Lowering *lw, const char *prefix, const char *name, int parameter, SlotRole role)
{
    Slot like = lw->model->state->slots.items[parameter];
    const char *full_name = arena_format(lw->graph->arena, "%s.%s.%s", prefix, name, like.name);
    return lowering_slot(lw, (Slot){full_name, role, like.shape, .filter = like.filter});
}

Value update_number(const Update *update, double number)
{
    int found = table_get(update->numbers, &number, sizeof number);
    if (found != TABLE_ABSENT)
        return found;
    return table_intern(update->numbers, &number, sizeof number,
                        ir_literal(update->lw->graph, (Shape){0}, &(float){(float)number}));
}

Value update_running_sum(const Update *update, const char *name, Value keep, Value amount)
{
    Lowering *lw = update->lw;
    Graph *g = lw->graph;
    int slot = optimizer_slot(lw, update->prefix, name, update->slot, SLOT_OPTIMIZER);
    Value before = lowering_read(lw, slot);
    Value after = ir_add(g, ir_mul(g, before, keep), amount);
    lowering_write(lw, slot, ir_select(g, update->applies, after, before));
    return after;
}

Value update_penalized_gradient(const Update *update)
{
    Graph *g = update->lw->graph;
    if (!update->weight_decay)
        return update->gradient;
    return ir_add(g, update->gradient, ir_mul(g, update->weight, update->weight_decay));
}

Value update_decayed(const Update *update, Value weight)
{
    Graph *g = update->lw->graph;
    if (!update->weight_decay)
        return weight;
    return ir_mul(g, weight,
                  ir_sub(g, ir_const(g, 1), ir_mul(g, update->lr, update->weight_decay)));
}

/* The sum of `amount` over the step's batches so far. The slot is zero again when the step ends. */
static Value accumulate(Lowering *lw, const Descent *descent, int slot, Value amount)
{
    Graph *g = lw->graph;
    Value sum = ir_add(g, lowering_read(lw, slot), amount);
    lowering_write(lw, slot,
                   ir_select(g, optimizer_applies(g, descent->pace), ir_const(g, 0), sum));
    return sum;
}

/* Of the mean loss over the step's samples; 0 for a parameter that the loss does not depend on. */
static Value *find_gradients(Lowering *lw, const Descent *descent, Value loss)
{
    Graph *g = lw->graph;
    bool accumulates = descent->pace->accumulate > 1;
    Value *weights = ARENA_ARRAY(g->arena, Value, descent->count);
    Value *gradients = ARENA_ARRAY(g->arena, Value, descent->count);
    for (int i = 0; i < descent->count; i++)
        weights[i] = lowering_read(lw, descent->slots[i]);
    Value weight = descent->batch_weight ? descent->batch_weight : ir_const(g, 1);
    Value total =
        accumulates ? ir_mul(g, ir_batch_sum(g, loss, 0), weight) : ir_batch_mean(g, loss, 0);
    ir_gradients(g, total, weights, descent->count, gradients);

    Value samples = 0;
    if (accumulates) {
        Slot slot = {path_within(g->arena, descent->prefix, "samples"), .role = SLOT_TRANSIENT};
        Value live = ir_control(g, CONTROL_LIVE);
        live = descent->has_ranks ? ir_ranks_sum(g, live) : live;
        samples = accumulate(lw, descent, lowering_slot(lw, slot), ir_mul(g, live, weight));
        if (descent->batch_weight) /* which is 0 if nothing in the batch counts */
            samples = ir_max(g, samples, ir_const(g, FLT_MIN));
    }
    for (int i = 0; i < descent->count; i++) {
        double number;
        if (ir_is_const(g, gradients[i], &number) && number == 0) {
            gradients[i] = 0;
            continue;
        }
        if (descent->has_ranks)
            gradients[i] = (accumulates ? ir_ranks_sum : ir_ranks_mean)(g, gradients[i]);
        if (accumulates) {
            int slot =
                optimizer_slot(lw, descent->prefix, "gradient", descent->slots[i], SLOT_TRANSIENT);
            gradients[i] = ir_div(g, accumulate(lw, descent, slot, gradients[i]), samples);
        }
    }
    return gradients;
}

static void clip(Graph *g, Value *gradients, int count, double limit)
{
    Value squares = ir_const(g, 0);
    for (int i = 0; i < count; i++)
        if (gradients[i])
            squares = ir_add(g, squares, ir_sum_per_sample(g, tensor_square(g, gradients[i])));
    Value room = ir_div(g, ir_const(g, limit), ir_shift(g, ir_sqrt(g, squares), 1e-6));
    Value factor = ir_min(g, room, ir_const(g, 1));
    for (int i = 0; i < count; i++)
        if (gradients[i])
            gradients[i] = ir_mul(g, gradients[i], factor);
}

/* Rates and decays are literals, so that a sweep over them needs no new kernels. Literals are
 * never merged, so each distinct one is made once and remembered. */
typedef struct {
    Table rates, numbers;
} Literals;

static Value scheduled(Graph *g, const Pace *pace, Literals *known, const TensorSettings *settings)
{
    const struct {
        const Variant *schedule;
        double lr;
    } key = {settings->schedule, settings->rates.lr};
    int found = table_get(&known->rates, &key, sizeof key);
    if (found != TABLE_ABSENT)
        return found;
    Value base = ir_literal(g, (Shape){0}, &(float){(float)key.lr});
    Value rate = schedule_rate(g, key.schedule, pace, ir_control(g, CONTROL_STEP), base);
    return table_intern(&known->rates, &key, sizeof key,
                        ir_mul(g, rate, ir_control(g, CONTROL_LR_SCALE)));
}

static void write_weight(const Update *update, Value weight)
{
    Lowering *lw = update->lw;
    lowering_write(lw, update->slot, ir_select(lw->graph, update->applies, weight, update->weight));
}

/* The updates that one kind's matrix_rule makes together. */
typedef struct {
    const OptimizerKind *kind;
    const void *options;
    VEC(Update) updates;
} Joint;

typedef VEC(Joint) Joints;

static void join(Arena *arena, Joints *joints, const TensorSettings *settings, Update update)
{
    int index = 0;
    while (index < joints->count && joints->items[index].options != settings->options)
        index++;
    if (index == joints->count)
        VEC_PUSH(arena, *joints, (Joint){.kind = settings->kind, .options = settings->options});
    VEC_PUSH(arena, joints->items[index].updates, update);
}

static void update_jointly(Arena *arena, const Joint *joint)
{
    Value *weights = ARENA_ARRAY(arena, Value, joint->updates.count);
    joint->kind->matrix_rule(joint->updates.items, joint->updates.count, joint->options, weights);
    for (int i = 0; i < joint->updates.count; i++)
        write_weight(&joint->updates.items[i], weights[i]);
}

int optimizer_descend(Lowering *lw, const Descent *descent, Value loss)
{
    Graph *g = lw->graph;
    const Variant *optimizer = descent->optimizer;
    Value *gradients = find_gradients(lw, descent, loss);
    lowering_point(lw, optimizer->tree->position, "optimizer");
    if (optimizer_clip_norm(optimizer) > 0)
        clip(g, gradients, descent->count, optimizer_clip_norm(optimizer));

    Value earlier = ir_scale(g, ir_control(g, CONTROL_STEP), descent->turns);
    Update update = {.lw = lw,
                     .prefix = descent->prefix,
                     .count = ir_shift(g, earlier, descent->turn + 1),
                     .applies = optimizer_applies(g, descent->pace)};
    Literals known = {{.arena = g->arena}, {.arena = g->arena}};
    update.numbers = &known.numbers;
    Joints joints = {0};
    int written = 0;
    for (int i = 0; i < descent->count && !g->failed; i++) {
        if (!gradients[i])
            continue;
        update.slot = descent->slots[i];
        TensorSettings settings =
            optimizer_settings(optimizer, &lw->model->state->slots.items[update.slot]);
        update.weight = lowering_read(lw, update.slot);
        update.gradient = gradients[i];
        update.lr = scheduled(g, descent->pace, &known, &settings);
        update.weight_decay = settings.rates.weight_decay > 0
                                  ? update_number(&update, settings.rates.weight_decay)
                                  : 0;
        if (settings.kind->matrix_rule && ir_shape(g, update.weight).rank >= 2)
            join(g->arena, &joints, &settings, update);
        else
            write_weight(&update, settings.kind->rule(&update, settings.options));
        written++;
    }
    for (int i = 0; i < joints.count && !g->failed; i++)
        update_jointly(g->arena, &joints.items[i]);
    return written;
}
