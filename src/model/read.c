#include "model/read.h"

#include "model/expression.h"
#include "model/layer.h"

#include <string.h>

static const Option network_options[] = {
    OPTION_SOURCE(Network, tree),
    OPTION(Network, inputs, STRINGS, "Names for its arguments. The first layer reads the first.",
           .fallback = "[x]"),
    OPTION(Network, layers, VARIANTS, "Its layers. A call gives the result of the last.",
           .required = true, .variants = &layer_variants),
};

const Schema network_schema =
    SCHEMA("network", Network, network_options, .shorthand = "layers",
           .help = "A sub-model that expressions call like a function. Calls share its weights.");

static bool network_add(Model *model, Network network, Error *error)
{
    if (network.layers.count == 0)
        return error_at(error, network.tree->position, "'%s' has no layers", network.name);
    if (network.inputs.count == 0)
        return error_at(error, tree_position(network.tree, "inputs"),
                        "'%s' needs at least one input", network.name);
    for (int i = 0; i < network.inputs.count; i++)
        if (!name_check(network.inputs.items[i], tree_position(network.tree, "inputs"), error))
            return false;
    table_intern(&model->network_names, network.name, strlen(network.name), model->networks.count);
    VEC_PUSH(model->config->arena, model->networks, network);
    return true;
}

static bool read_network(Model *model, const Tree *tree, Error *error)
{
    const char *name = tree->key;
    if (!name_check(name, tree->key_position, error))
        return false;
    if (!strcmp(name, "model") || !strcmp(name, "optimizer"))
        return error_at(error, tree->key_position,
                        "'%s' already has a meaning; give this network another name", name);
    Network network;
    if (!options_read(model->config, &network_schema, tree, &network, error))
        return false;
    network.name = network.root = name;
    network.tree = tree;
    return network_add(model, network, error);
}

/* Read last, so that `main` can point into the finished vector. */
static bool read_main(Model *model, const Tree *tree, Error *error)
{
    static const Option option = {.name = "model",
                                  .type = OPTION_VARIANTS,
                                  .size = sizeof(VariantList),
                                  .variants = &layer_variants};
    static const char *const inputs[] = {"x"};
    Network network = {.tree = tree, .inputs = {inputs, 1}, .name = "model", .root = ""};
    if (!options_read_value(model->config, &option, tree, &network.layers, error) ||
        !network_add(model, network, error))
        return false;
    model->main = &model->networks.items[model->networks.count - 1];

    const char **names = layer_names(model->config->arena, network.layers);
    for (int i = 0; i < network.layers.count; i++) {
        if (model_network(model, names[i]) || !strcmp(names[i], "optimizer"))
            return error_at(error, tree_position(network.layers.items[i].tree, "name"),
                            "other tensors' names already start with '%s'; rename this layer",
                            names[i]);
        table_intern(&model->main_layer_names, names[i], strlen(names[i]), i);
    }
    return true;
}

bool model_read(Config *config, PatternList freeze, Model *model, Error *error)
{
    Arena *arena = config->arena;
    *model = (Model){.config = config, .freeze = freeze, .state = ARENA_NEW(arena, StateTable)};
    *model->state = state_table(arena);
    model->evaluate = expression_lower;
    model->network_names = model->output_names = (Table){.arena = arena};
    model->main_layer_names = model->row_names = model->lora_frozen = (Table){.arena = arena};

    const Tree *networks = tree_get(config->root, "networks");
    if (networks && networks->kind != TREE_MAP)
        return error_at(error, networks->position,
                        "'networks' must map names to networks, but is %s",
                        tree_describe(arena, networks));
    for (int i = 0; networks && i < networks->count; i++)
        if (!read_network(model, networks->items[i], error))
            return false;

    const Tree *layers = tree_get(config->root, "model");
    if (layers && !read_main(model, layers, error))
        return false;
    if (model->networks.count == 0)
        return error_at(error, config->root->position,
                        "the config has no 'model'; add one, as a list of layers");

    if (!definitions_read(config, tree_get(config->root, "outputs"), &model->outputs, error))
        return false;
    for (int i = 0; i < model->outputs.count; i++) {
        const char *name = model->outputs.items[i].name;
        table_intern(&model->output_names, name, strlen(name), i);
    }
    return true;
}
