/* A kind of layer is a schema and a lowering. To add one, define NAME_layer in a file under
 * layers/, name it in layers/list.def, and give it a row in tests/model/layers.c. */
#pragma once

#include "model/lowering.h"

/* `options` is the struct of the kind's schema. */
typedef Value LayerLowering(Lowering *lw, const void *options, Value x);
#define NO_OPTIONS __attribute__((unused)) const void *options

typedef struct {
    Schema schema;
    LayerLowering *lower;
    /* In place of `lower`, for a layer with several inputs: joins the next to those before it. */
    Value (*merge)(Lowering *lw, Value a, Value b);
    /* Undoes `lower`, which then also reports to lowering_add_logdet. */
    LayerLowering *invert;
    /* Of a layer that is nothing but others in turn: those. */
    VariantList (*parts)(const void *options);
    bool takes_labels; /* its input holds class indices */
    bool takes_images; /* its input is [height, width, channels] */
    bool changes_axes; /* its result may be an image even if its input is not */
} LayerKind;

#define LAYER(name) extern const LayerKind name##_layer;
#define ACTIVATION(name) LAYER(name)
#include "model/layers/list.def"
#undef LAYER
#undef ACTIVATION

/* The options that every layer takes. */
typedef struct {
    const char *name;
    StringList from;
    Variant activation;
    int repeat; /* 0 if not given */
    bool recompute;
} LayerCommon;

extern const Variants layer_variants, activation_variants;

/* NULL past the last. */
const LayerKind *layer_kind_at(int index);
/* The kind that a layer's or an activation's Variant was read as. */
const LayerKind *layer_kind(const Variant *layer);
/* NULL if there is no activation of that name. */
const LayerKind *activation_find(const char *name);
/* An activation's options from the arguments of a call, by name or in their order; NULL on failure.
 */
const void *activation_options(Config *config, const LayerKind *kind, const Expr *const *args,
                               int count, Error *error);
/* Each layer's own name, or else its type and its ordinal among those of that type. */
const char **layer_names(Arena *arena, VariantList layers);
