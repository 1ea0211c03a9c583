#include "model/layer.h"

#include "base/suggest.h"
#include "config/values.h"

#include <string.h>

static const LayerKind *const layer_kinds[] = {
#define LAYER(name) &name##_layer,
#define ACTIVATION(name) &name##_layer,
#include "model/layers/list.def"
#undef LAYER
#undef ACTIVATION
};

static const LayerKind *const activations[] = {
#define LAYER(name)
#define ACTIVATION(name) &name##_layer,
#include "model/layers/list.def"
#undef LAYER
#undef ACTIVATION
};

static const Schema *layer_schema_at(int index)
{
    return index < COUNT_OF(layer_kinds) ? &layer_kinds[index]->schema : NULL;
}

static const Schema *activation_schema_at(int index)
{
    return index < COUNT_OF(activations) ? &activations[index]->schema : NULL;
}

const Variants activation_variants = {.name = "activation", .at = activation_schema_at};

static const Option common_options[] = {
    OPTION(LayerCommon, name, STRING,
           "Its name, in expressions and in its tensors' names. The default is its type and its "
           "ordinal in its list: conv2."),
    OPTION(LayerCommon, from, STRINGS,
           "The earlier layers or fields that it reads. The default is the layer before it."),
    OPTION(LayerCommon, activation, VARIANT, "A function to apply to its result.",
           .variants = &activation_variants),
    OPTION(LayerCommon, repeat, INT,
           "Make this many copies in sequence, each with its own weights.", .range = "[1, 100000]"),
    OPTION(LayerCommon, recompute, BOOL,
           "In training, compute its inner values again for the gradient, and do not keep them. "
           "Invertible layers rebuild their inputs too."),
};

static const Schema common_schema =
    SCHEMA("layer", LayerCommon, common_options, .help = "Options that every layer takes.");

const Variants layer_variants = {.name = "layer", .at = layer_schema_at, .common = &common_schema};

const LayerKind *layer_kind_at(int index)
{
    return index < COUNT_OF(layer_kinds) ? layer_kinds[index] : NULL;
}

const LayerKind *layer_kind(const Variant *layer)
{
    return (const LayerKind *)layer->schema; /* its first member */
}

const LayerKind *activation_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(activations); i++)
        if (words_alike(name, activations[i]->schema.name))
            return activations[i];
    return NULL;
}

static bool read_argument(Config *config, const Option *option, const Expr *expr, char *place,
                          Error *error)
{
    if (option->type == OPTION_CHOICE) {
        for (int index = 0; expr->kind == EXPR_NAME && option->choices[index]; index++) {
            if (words_alike(expr->name, option->choices[index])) {
                memcpy(place, &index, sizeof index);
                return true;
            }
        }
        return error_at(error, expr->position, "'%s' must be %s", option->name,
                        words_describe(config->arena, option->choices));
    }
    if (option->type == OPTION_INT) {
        int64_t whole;
        if (!config_integer(config, expr, &whole, error) ||
            !value_check_range(config, option, expr->position, (double)whole, error))
            return false;
        memcpy(place, &(int){(int)whole}, sizeof(int));
        return true;
    }
    if (option->type != OPTION_NUMBER)
        BUG("the option '%s' of an activation is neither a number nor a choice", option->name);
    double number;
    if (!config_number(config, expr, &number, error) ||
        !value_check_range(config, option, expr->position, number, error))
        return false;
    memcpy(place, &number, sizeof number);
    return true;
}

const void *activation_options(Config *config, const LayerKind *kind, const Expr *const *args,
                               int count, Error *error)
{
    const Schema *schema = &kind->schema;
    char *options = arena_alloc(config->arena, 1, schema->size);
    if (!options_read(config, schema, NULL, options, error))
        return NULL;
    for (int i = 0; i < count; i++) {
        const Expr *arg = args[i];
        int index = arg->kind == EXPR_KEYWORD ? 0 : i;
        while (arg->kind == EXPR_KEYWORD && index < schema->count &&
               strcmp(schema->options[index].name, arg->name) != 0)
            index++;
        if (index == schema->count) {
            error_fill_at(error, arg->position, "%s has no option '%s'; it has '%s'", schema->name,
                          arg->name, schema->options[0].name);
            return NULL;
        }
        const Option *option = &schema->options[index];
        if (!read_argument(config, option, arg->kind == EXPR_KEYWORD ? arg->args[0] : arg,
                           options + option->offset, error))
            return NULL;
    }
    return options;
}

const char **layer_names(Arena *arena, VariantList layers)
{
    const char **names = ARENA_ARRAY(arena, const char *, layers.count);
    int seen[COUNT_OF(layer_kinds)] = {0};
    for (int i = 0; i < layers.count; i++) {
        const Variant *layer = &layers.items[i];
        const LayerCommon *common = layer->common;
        int ordinal = ++seen[layer->index];
        names[i] =
            common->name ? common->name : arena_format(arena, "%s%d", layer->schema->name, ordinal);
    }
    return names;
}
