#include "model/layers/invertible.h"
#include "model/padding.h"
#include "model/tensor.h"

static int tensor_slot(Lowering *lw, const char *prefix, Slot slot)
{
    slot.name = path_within(lw->graph->arena, prefix, slot.name);
    return lowering_layer_slot(lw, slot);
}

/* Sets a slot that is not frozen, unless `done` says that it came initialised from a file. */
static void initialize(Lowering *lw, int slot, Value done, Value value)
{
    if (slot >= 0 && !model_frozen(lw->model, lw->model->state->slots.items[slot].name))
        lowering_write(lw, slot, ir_select(lw->graph, done, lowering_read(lw, slot), value));
}

Value act_norm_apply(Lowering *lw, const char *prefix, Direction direction, Value u)
{
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, u, "act_norm"))
        return 0;
    Shape shape = ir_shape(g, u);
    Shape channels = SHAPE(shape_channels(shape));
    int scales =
        tensor_slot(lw, prefix, (Slot){"weight", SLOT_PARAMETER, channels, .init.mean = 1});
    int biases = tensor_slot(lw, prefix, (Slot){"bias", SLOT_PARAMETER, .shape = channels});
    int flag = tensor_slot(lw, prefix, (Slot){"initialized", SLOT_STATISTIC, .shape = SHAPE(1)});
    if (direction == BACKWARDS)
        return ir_div(g, ir_sub(g, u, lowering_read(lw, biases)), lowering_read(lw, scales));

    lw->model->wants_first_batch = true;
    if (lw->mode == MODE_INITIALIZE) {
        Value one = ir_const(g, 1);
        Value mean = padding_channel_mean(lw, u);
        Value deviation =
            ir_sqrt(g, padding_channel_mean(lw, tensor_square(g, ir_sub(g, u, mean))));
        Value flat = ir_less(g, deviation, ir_const(g, 1e-6));
        Value done = lowering_read(lw, flag);
        initialize(lw, scales, done, ir_div(g, one, ir_select(g, flat, one, deviation)));
        initialize(lw, biases, done, ir_neg(g, ir_mul(g, mean, lowering_read(lw, scales))));
        initialize(lw, flag, done, one);
    }
    Value scale = lowering_read(lw, scales);
    Value pixels = padding_count(lw, u, 0, shape.rank - 1);
    pixels = pixels ? pixels : ir_const(g, (double)shape_span(shape, 0, shape.rank - 1));
    lowering_add_logdet(lw, ir_mul(g, ir_log(g, ir_abs(g, scale)), pixels));
    return ir_add(g, ir_mul(g, u, scale), lowering_read(lw, biases));
}

static Value act_norm_run(Lowering *lw, NO_OPTIONS, Direction direction, Value u)
{
    return act_norm_apply(lw, "", direction, u);
}

BOTH_DIRECTIONS(act_norm)

const LayerKind act_norm_layer = {
    {.name = "act_norm",
     .help = "A scale and a shift for each channel, which start by standardising the first batch."},
    .lower = act_norm_lower,
    .invert = act_norm_invert,
};
