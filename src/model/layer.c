#include "model/layer.h"

#include "base/suggest.h"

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

static const Variants activation_variants = {.name = "activation", .at = activation_schema_at};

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
