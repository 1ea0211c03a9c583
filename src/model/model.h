/* The networks and named outputs of a config, and the tensors that they turn out to need. */
#pragma once

#include "config/options.h"
#include "ir/graph.h"
#include "model/summary.h"

enum { MODEL_MAX_LAYERS = 100000, MODEL_MAX_NAME = 255, MODEL_MAX_DEPTH = 128 };

typedef struct {
    const Tree *tree;
    StringList inputs;
    VariantList layers; /* of layer_variants */
    const char *name;
    const char *root; /* what its tensors' names start with: its name, or "" for `model` */
    bool called;      /* set when it is first lowered */
} Network;

typedef struct {
    const char *name;
    const Expr *expr;
    Position position;
} Definition;

typedef VEC(Definition) Definitions;

/* The slots of a convolution with `init: whiten`: its weight, and its patches' second moments. */
typedef struct {
    int filter, moments;
} Whitening;

/* The config's `lora`, and a matrix that it selects: see model/lora.h. */
typedef struct {
    const Tree *tree;
    PatternList match;
    int rank;
    double alpha; /* 0 if it is not given */
} LoraSpec;

typedef struct {
    const char *weight;
    int down, up; /* the slots of A and B */
} Adapter;

/* The value that a layer takes for the padding of a field. */
typedef struct {
    const char *field;
    double value;
    Position position;
} Filler;

typedef struct Lowering Lowering;

typedef struct {
    Config *config;
    PatternList freeze;
    const LoraSpec *lora; /* or NULL */
    bool merged;          /* its graphs take the adapters to be in their matrices */
    VEC(Network) networks;
    const Network *main; /* `model`, which is the network "model" of x; or NULL */
    Definitions outputs;
    Table network_names, output_names, main_layer_names;

    /* expression_lower. Expressions call networks and name outputs, and those hold expressions in
     * turn. They come back up through this, so that the modules need not depend on each other. */
    Value (*evaluate)(Lowering *lw, const Expr *expr);
    int batch_size; /* the samples in a full training batch */
    int batch_rows; /* and those on the rank that has the fewest */

    /* These grow when a layer is first lowered. */
    StateTable *state;
    LayerRows rows;
    VEC(Adapter) adapters;
    Table lora_frozen; /* true for each adapted matrix, and false for its factors */
    Table row_names;
    bool wants_first_batch; /* some layer initialises itself from data */
    VEC(Whitening) whitenings;
    VEC(Filler) fillers;
    /* The first reason why training would be pointless, such as a softmax that is always 1; or
     * NULL. It stops a new run, but a stored one still opens. */
    const Error *objection;
} Model;

/* NULL if there is none of that name. */
const Network *model_network(const Model *model, const char *name);
/* Whether `freeze` selects a tensor or a layer, unless `lora` decides for it. */
bool model_frozen(const Model *model, const char *name);

/* Reads a map of names to expressions, which may be NULL. */
bool definitions_read(Config *config, const Tree *map, Definitions *definitions, Error *error);
/* Refuses a name that an expression could not spell. */
bool name_check(const char *name, Position position, Error *error);
/* Refuses a pattern that matches none of the names of layers or tensors. */
bool names_check_patterns(const PatternList *patterns, const char *const *names, int count,
                          Position position, Error *error);
