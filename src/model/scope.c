#include "model/scope.h"

#include "base/suggest.h"
#include "base/text.h"
#include "model/frame.h"
#include "model/function.h"
#include "model/network.h"

#include <string.h>

void scope_add_field(Lowering *lw, const char *name, Value value)
{
    table_intern(&lw->field_names, name, strlen(name), lw->fields.count);
    VEC_PUSH(lw->graph->arena, lw->fields, (NamedValue){name, value});
    lowering_facts(lw, value)->field = name;
}

Value scope_evaluate(Lowering *lw, const char *section, const Definition *definition)
{
    const char *label = section;
    if (definition->name)
        label = path_within(lw->graph->arena, section, definition->name);
    Caller caller = frame_caller(lw);
    Value value = 0;
    if (frame_enter(lw, definition, definition->name ? definition->name : section,
                    hash_bytes(lw->pass.stream, label, strlen(label)))) {
        lowering_point(lw, definition->expr->position, label);
        value = lw->model->evaluate(lw, definition->expr);
    }
    frame_return(lw, caller);
    return value;
}

Value scope_output(Lowering *lw, int index)
{
    if (!lw->pass.outputs[index])
        lw->pass.outputs[index] = scope_evaluate(lw, "outputs", &lw->model->outputs.items[index]);
    return lw->pass.outputs[index];
}

/* Looks in each list that encloses `path`. Sets *later if the name is of a layer yet to come. */
static Value find_local(Arena *arena, const Frame *frame, const char *path, const char *name,
                        bool *later)
{
    char *list = arena_string(arena, path);
    for (;;) {
        const char *key = path_within(arena, list, name);
        int index = table_get(&frame->local_names, key, strlen(key));
        if (index != TABLE_ABSENT && frame->locals.items[index].value)
            return frame->locals.items[index].value;
        *later |= index != TABLE_ABSENT;
        if (!*list)
            return 0;
        char *dot = strrchr(list, '.');
        *(dot ? dot : list) = '\0';
    }
}

static Value model_output(Lowering *lw)
{
    const Network *network = lw->model->main;
    if (!network)
        return graph_fail(lw->graph, "'output' is the last layer of 'model', and the config has no "
                                     "'model'; call one of its networks instead");
    if (!lw->pass.main)
        lw->pass.output = network_lower_main(lw);
    return lw->pass.output ? lw->pass.output : frame_fail_cycle(lw, network, "output");
}

static Value find_in_model(Lowering *lw, const char *name, bool *later)
{
    if (table_get(&lw->model->main_layer_names, name, strcspn(name, ".")) == TABLE_ABSENT)
        return 0;
    if (!lw->pass.main)
        model_output(lw);
    return lw->pass.main ? find_local(lw->graph->arena, lw->pass.main, "", name, later) : 0;
}

static void offer_locals(Suggestion *suggestion, const Frame *frame)
{
    VEC_EACH (local, frame->locals) {
        const char *dot = strrchr(local->name, '.');
        suggestion_offer(suggestion, dot ? dot + 1 : local->name);
    }
}

static Value fail_unknown(Lowering *lw, const char *name)
{
    Graph *g = lw->graph;
    const Model *model = lw->model;
    if (model_network(model, name) || function_find(name) || activation_find(name))
        return graph_fail(g, "'%s' needs its arguments: write %s(...)", name, name);

    Suggestion suggestion = {.word = name};
    offer_locals(&suggestion, lw->frame);
    if (model->main) {
        const char **names = layer_names(g->arena, model->main->layers);
        for (int i = 0; i < model->main->layers.count; i++)
            suggestion_offer(&suggestion, names[i]);
        suggestion_offer(&suggestion, "output");
    }
    VEC_EACH (output, model->outputs)
        suggestion_offer(&suggestion, output->name);
    const Tree *vars = tree_get(model->config->root, "vars");
    for (int i = 0; vars && i < vars->count; i++)
        suggestion_offer(&suggestion, vars->items[i]->key);
    for (int i = 0; function_at(i); i++)
        if (function_at(i)->compares)
            suggestion_offer(&suggestion, function_at(i)->name);

    Text fields = {.arena = g->arena};
    VEC_EACH (field, lw->fields) {
        suggestion_offer(&suggestion, field->name);
        text_printf(&fields, "%s%s", fields.length ? ", " : "", field->name);
    }
    return graph_fail(g, "unknown name '%s': it is no field (%s), layer, output or var%s", name,
                      fields.length ? text_string(&fields) : "there are none",
                      suggestion_text(g->arena, &suggestion));
}

/* A function that `compares`, written bare. */
static Value compare_output(Lowering *lw, const Function *function)
{
    Value args[2];
    args[0] = scope_find(lw, "output");
    args[1] = scope_find(lw, "y");
    return function_apply(lw, &(Call){.function = function, .args = args, .count = 2});
}

Value scope_find(Lowering *lw, const char *name)
{
    Graph *g = lw->graph;
    const Model *model = lw->model;
    bool later = false;
    Value value = find_local(g->arena, lw->frame, lw->site.path, name, &later);
    if (value)
        return value;
    if (lw->site.input && !strcmp(name, "input"))
        return lw->site.input;
    int output = table_get(&model->output_names, name, strlen(name));
    if (!strcmp(name, "output") && (model->main || output == TABLE_ABSENT))
        return model_output(lw);
    value = find_in_model(lw, name, &later);
    if (value || g->failed)
        return value;

    int field = table_get(&lw->field_names, name, strlen(name));
    if (field != TABLE_ABSENT)
        return lw->fields.items[field].value;
    if (output != TABLE_ABSENT)
        return scope_output(lw, output);
    if (config_has_var(model->config, name))
        return lowering_constant(
            lw, &(Expr){.kind = EXPR_NAME, .name = name, .position = g->position, .depth = 1});
    if (later)
        return graph_fail(g,
                          "layer '%s' has not been computed at this point, so reading it would "
                          "make a cycle; a layer can read only earlier ones",
                          name);
    const Function *function = function_find(name);
    if (function && function->compares)
        return compare_output(lw, function);
    return fail_unknown(lw, name);
}
