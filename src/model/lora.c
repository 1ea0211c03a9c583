#include "model/lora.h"

#include <math.h>
#include <string.h>

static const Option lora_options[] = {
    OPTION_SOURCE(LoraSpec, tree),
    OPTION(LoraSpec, match, PATTERNS,
           "The matrices to adapt, of dense layers, attention and transformers. They are frozen.",
           .required = true),
    OPTION(LoraSpec, rank, INT, "The rank of each change.", .fallback = "8", .range = "[1, 4096]"),
    OPTION(LoraSpec, alpha, NUMBER,
           "Each change is scaled by alpha / rank. The default is twice the rank.",
           .range = "(0, 1e6]"),
};

const Schema lora_schema = SCHEMA("lora", LoraSpec, lora_options, .shorthand = "match",
                                  .help = "Learn low-rank changes to matrices, in their place.");

double lora_scale(const LoraSpec *lora)
{
    return lora->alpha > 0 ? lora->alpha / lora->rank : 2;
}

/* A factor is learned even where `freeze` selects its layer. */
static int factor_slot(Lowering *lw, const char *prefix, const char *name, Shape shape, Init init)
{
    Arena *arena = lw->graph->arena;
    name = arena_format(arena, "%s%s", prefix, name);
    const char *path = path_within(arena, lw->site.path, name);
    table_intern(&lw->model->lora_frozen, path, strlen(path), false);
    return lowering_layer_slot(lw, (Slot){name, .shape = shape, .init = init, .is_adapter = true});
}

/* As in peft, A starts as a dense weight does and B at zero, so nothing changes at first. */
Factors lora_adapt(Lowering *lw, const char *prefix, Shape shape)
{
    Graph *g = lw->graph;
    Model *model = lw->model;
    const LoraSpec *lora = model->lora;
    if (!lora)
        return (Factors){0};
    Adapter adapter = {
        .weight = path_within(g->arena, lw->site.path, arena_format(g->arena, "%sweight", prefix))};
    if (!patterns_select(&lora->match, adapter.weight))
        return (Factors){0};
    bool is_new = state_find(model->state, adapter.weight) < 0;
    table_intern(&model->lora_frozen, adapter.weight, strlen(adapter.weight), true);
    Init init = {INIT_UNIFORM, .spread = 1 / sqrt((double)shape.dim[1])};
    adapter.down = factor_slot(lw, prefix, "lora_a", SHAPE(lora->rank, shape.dim[1]), init);
    adapter.up = factor_slot(lw, prefix, "lora_b", SHAPE(shape.dim[0], lora->rank), (Init){0});
    if (is_new)
        VEC_PUSH(g->arena, model->adapters, adapter);
    if (model->merged)
        return (Factors){0};
    return (Factors){lowering_read(lw, adapter.down),
                     ir_scale(g, lowering_read(lw, adapter.up), lora_scale(lora))};
}

bool lora_check(const Model *model, Error *error)
{
    if (!model->lora)
        return true;
    const char **names = ARENA_ARRAY(model->config->arena, const char *, model->adapters.count);
    for (int i = 0; i < model->adapters.count; i++)
        names[i] = model->adapters.items[i].weight;
    const PatternList *match = &model->lora->match;
    const char *unused = NULL;
    for (int i = 0; i < match->count && !unused; i++)
        if (match->items[i][0] != '!' || !model->adapters.count)
            unused = patterns_find_unused(&(PatternList){&match->items[i], 1}, names,
                                          model->adapters.count);
    return !unused || error_at(error, tree_position(model->lora->tree, "match"),
                               "'%s' selects no matrix of a dense layer, an attention or a "
                               "transformer; `nntrain check` lists the layers",
                               unused);
}

void lora_merge(const Model *model, float *values)
{
    const Slot *slots = model->state->slots.items;
    VEC_EACH (adapter, model->adapters) {
        const Slot *weight = &slots[state_find(model->state, adapter->weight)];
        int64_t inputs = weight->shape.dim[1];
        const float *up = values + slots[adapter->up].offset;
        for (int64_t row = 0; row < weight->shape.dim[0]; row++) {
            float *out = values + weight->offset + row * inputs;
            for (int64_t k = 0; k < model->lora->rank; k++) {
                const float *down = values + slots[adapter->down].offset + k * inputs;
                float factor = (float)lora_scale(model->lora) * *up++;
                for (int64_t i = 0; i < inputs; i++)
                    out[i] += factor * down[i];
            }
        }
    }
}
