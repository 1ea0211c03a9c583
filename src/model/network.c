#include "model/network.h"

#include "ir/recompute.h"
#include "model/frame.h"
#include "model/scores.h"

/* Makes one copy of a layer the layer in hand. */
static void layer_enter(Lowering *lw, const Variant *layer, const char *path, int copy)
{
    const LayerCommon *common = layer->common;
    lw->graph->position = layer->tree->position;
    lowering_enter_layer(
        lw, common->repeat ? arena_format(lw->graph->arena, "%s.%d", path, copy) : path,
        layer->schema->name);
}

static void note_port(Lowering *lw, int number, Value value)
{
    VEC_PUSH(lw->graph->arena, lw->ports, (Port){lw->frame->source, number, value});
}

/* Why a layer has no inverse, or NULL. `first` is whether it starts its network. */
static const char *why_not_invertible(Arena *arena, const Variant *layer, bool first)
{
    const LayerCommon *common = layer->common;
    if (!layer_kind(layer)->invert)
        return arena_format(arena, "is a %s layer", layer->schema->name);
    if (common->activation.schema)
        return "has an activation";
    return common->from.count && !first ? "has 'from'" : NULL;
}

/* A layer may give a value that an earlier network made, as flatten does of a vector. That value
 * keeps the log-determinant that it has. */
static void note_logdet(Lowering *lw, const Variant *layer, bool first, Value result)
{
    Arena *arena = lw->graph->arena;
    Frame *frame = lw->frame;
    const char *reason = why_not_invertible(arena, layer, first);
    if (reason && !frame->opaque)
        frame->opaque = arena_format(arena, "%s %s", lw->site.path, reason);
    Facts *facts = lowering_facts(lw, result);
    if (frame->opaque)
        facts->opaque = frame->opaque;
    else if (!facts->logdet)
        facts->logdet = frame->logdet;
}

static Value find_input(Lowering *lw, const char *name)
{
    Expr expr = {.kind = EXPR_NAME, .position = lw->graph->position, .name = name, .depth = 1};
    return ir_batched(lw->graph, lw->model->evaluate(lw, &expr));
}

/* What a layer reads: the value before it, or what `from` names, merged if the layer merges. */
static Value layer_input(Lowering *lw, const Variant *layer, Value previous)
{
    const LayerKind *kind = layer_kind(layer);
    const LayerCommon *common = layer->common;
    StringList from = common->from;
    Position position = lw->graph->position;
    lw->graph->position = tree_position(layer->tree, "from");
    if (kind->merge && (from.count < 2 || common->repeat > 1))
        return graph_fail(lw->graph,
                          "%s needs two or more inputs, as in 'from: [a, b]', and so cannot repeat",
                          kind->schema.name);
    if (!kind->merge && from.count > 1)
        return graph_fail(lw->graph, "%s takes one input; join these with a concat or add layer",
                          kind->schema.name);

    Value x = from.count ? find_input(lw, from.items[0]) : previous;
    for (int i = 1; i < from.count; i++)
        x = kind->merge(lw, x, find_input(lw, from.items[i]));
    if (!x)
        x = find_input(lw, "x");
    lw->graph->position = position;
    return x;
}

static Value layer_apply(Lowering *lw, const Variant *layer, Value input)
{
    const LayerKind *kind = layer_kind(layer);
    const Variant *activation = &((const LayerCommon *)layer->common)->activation;
    Value x = kind->lower && input ? kind->lower(lw, layer->options, input) : input;
    scores_follow_softmax(lw, x);
    return activation->schema ? layer_kind(activation)->lower(lw, activation->options, x) : x;
}

static bool is_recomputed(const Lowering *lw, const Variant *layer)
{
    return lw->recompute != RECOMPUTE_ALREADY &&
           (lw->recompute == RECOMPUTE_EACH || ((const LayerCommon *)layer->common)->recompute);
}

static bool is_wholly_invertible(Arena *arena, const Variant *layer, bool first)
{
    const LayerKind *kind = layer_kind(layer);
    VariantList parts = kind->parts ? kind->parts(layer->options) : (VariantList){0};
    for (int i = 0; i < parts.count; i++)
        if (!is_wholly_invertible(arena, &parts.items[i], false))
            return false;
    return !why_not_invertible(arena, layer, first);
}

static bool ends_recomputed_block(const Graph *g, Value value)
{
    int left = g->recomputed.count;
    while (left && g->recomputed.items[left - 1].output > value)
        left--;
    return left && g->recomputed.items[left - 1].output == value;
}

/* An invertible sequence is taken layer by layer, since that costs no memory between them. The
 * first of a chain keeps its input, which is exact and is usually there anyway. */
static Value layer_recompute(Lowering *lw, const Variant *layer, Value input)
{
    Graph *g = lw->graph;
    const LayerKind *kind = layer_kind(layer);
    bool inverts = is_wholly_invertible(g->arena, layer, true);
    Recompute outer = lw->recompute;
    Recomputed block = {.first = g->nodes.count, .input = input};
    lw->recompute = inverts && kind->parts ? RECOMPUTE_EACH : RECOMPUTE_ALREADY;
    block.output = layer_apply(lw, layer, input);
    lw->recompute = outer;
    if ((inverts && kind->parts) || block.output < block.first)
        return block.output;
    Facts facts = *lowering_facts(lw, block.output);
    block.output = recompute_seal(g, block.output);
    *lowering_facts(lw, block.output) = facts;
    block.last = g->nodes.count - 1;
    if (lw->mode != MODE_TRAIN)
        return block.output;
    if (inverts && ends_recomputed_block(g, input)) {
        /* The view hides what made the output, from which the inverse would else be simplified. */
        block.inverse_input = ir_stop_grad(g, block.output);
        block.inverse = kind->invert(lw, layer->options, block.inverse_input);
    }
    VEC_PUSH(g->arena, g->recomputed, block);
    return block.output;
}

static Value layer_lower(Lowering *lw, const Variant *layer, const char *path, bool first, Value x)
{
    const LayerCommon *common = layer->common;
    Caller caller = frame_caller(lw);
    for (int copy = 0; copy < max64(common->repeat, 1) && !lw->graph->failed; copy++) {
        layer_enter(lw, layer, path, copy);
        Value input = copy == 0 ? layer_input(lw, layer, x) : x;
        lw->site.input = input;
        if (first && copy == 0)
            note_port(lw, PORT_FIRST_LAYER, input);
        x = (is_recomputed(lw, layer) ? layer_recompute : layer_apply)(lw, layer, input);
        lowering_note_shapes(lw, input, x);
        note_logdet(lw, layer, first, x);
        frame_return(lw, caller);
    }
    return lw->graph->failed ? 0 : x;
}

/* Each layer's full name, with the layer declared in the frame. They are consecutive locals. */
static const char **layers_declare(Lowering *lw, VariantList layers)
{
    Arena *arena = lw->graph->arena;
    const char **paths = layer_names(arena, layers);
    Caller caller = frame_caller(lw);
    for (int i = 0; i < layers.count && !lw->graph->failed; i++) {
        Error error;
        lowering_point(lw, tree_position(layers.items[i].tree, "name"), NULL);
        if (!name_check(paths[i], lw->graph->position, &error))
            lowering_fail(lw, &error);
        paths[i] = path_within(arena, lw->site.path, paths[i]);
        frame_declare(lw, paths[i]);
    }
    frame_return(lw, caller);
    return paths;
}

Value layers_lower(Lowering *lw, VariantList layers, Value x)
{
    int locals = lw->frame->locals.count;
    const char **paths = layers_declare(lw, layers);
    if (!lowering_descend(lw))
        return 0;
    for (int i = 0; i < layers.count && !lw->graph->failed; i++) {
        x = layer_lower(lw, &layers.items[i], paths[i], i == 0 && lw->site.depth == 0, x);
        lw->frame->locals.items[locals + i].value = x;
    }
    lw->nesting--;
    return x;
}

static Value layer_invert(Lowering *lw, const Variant *layer, const char *path, bool first, Value z)
{
    const LayerCommon *common = layer->common;
    const char *reason = why_not_invertible(lw->graph->arena, layer, first);
    if (reason)
        return graph_fail(lw->graph, "'%s' has no inverse: %s, on line %d, %s", lw->frame->name,
                          path, layer->tree->position.line, reason);
    Caller caller = frame_caller(lw);
    for (int copy = (int)max64(common->repeat, 1) - 1; copy >= 0 && !lw->graph->failed; copy--) {
        layer_enter(lw, layer, path, copy);
        Value x = layer_kind(layer)->invert(lw, layer->options, z);
        lowering_note_shapes(lw, x, z);
        z = x;
        frame_return(lw, caller);
    }
    return lw->graph->failed ? 0 : z;
}

Value layers_invert(Lowering *lw, VariantList layers, Value z)
{
    const char **paths = layers_declare(lw, layers);
    for (int i = layers.count - 1; i >= 0 && !lw->graph->failed; i--)
        z = layer_invert(lw, &layers.items[i], paths[i], i == 0 && lw->site.depth == 0, z);
    return z;
}

static bool network_enter(Lowering *lw, const Network *network, uint64_t stream)
{
    if (!frame_enter(lw, network, network->name, stream))
        return false;
    lw->model->networks.items[network - lw->model->networks.items].called = true;
    lw->site.path = network->root;
    return true;
}

Value network_call(Lowering *lw, const Network *network, const Value *inputs)
{
    Graph *g = lw->graph;
    uint64_t stream = lowering_stream(lw, "call");
    Caller caller = frame_caller(lw);
    if (!network_enter(lw, network, stream))
        return 0;
    lowering_point(lw, tree_position(network->tree, "inputs"), network->name);
    for (int i = 0; i < network->inputs.count; i++) {
        int local =
            frame_declare(lw, path_within(g->arena, network->root, network->inputs.items[i]));
        lw->frame->locals.items[local].value = ir_batched(g, inputs[i]);
        note_port(lw, i, lw->frame->locals.items[local].value);
    }
    Value result = layers_lower(lw, network->layers, lw->frame->locals.items[0].value);
    note_port(lw, PORT_RESULT, result);
    frame_return(lw, caller);
    return result;
}

Value network_invert(Lowering *lw, const Network *network, Value z)
{
    Caller caller = frame_caller(lw);
    if (!network_enter(lw, network, 0))
        return 0;
    Value x = layers_invert(lw, network->layers, ir_batched(lw->graph, z));
    note_port(lw, PORT_FIRST_LAYER, x);
    frame_return(lw, caller);
    return x;
}

Value network_lower_main(Lowering *lw)
{
    const Network *network = lw->model->main;
    Caller caller = frame_caller(lw);
    if (!network_enter(lw, network, lw->pass.stream))
        return 0;
    lw->pass.main = lw->frame;
    /* x is looked up only if the first layer has no `from`, since there may be no such field. */
    Value output = layers_lower(lw, network->layers, 0);
    note_port(lw, PORT_RESULT, output);
    frame_return(lw, caller);
    return output;
}
