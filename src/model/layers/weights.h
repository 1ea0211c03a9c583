/* The weight and bias of a layer that multiplies. */
#pragma once

#include "model/layer.h"
#include "model/lora.h"

typedef enum {
    SCHEME_GLOROT_UNIFORM,
    SCHEME_GLOROT_NORMAL,
    SCHEME_HE_UNIFORM,
    SCHEME_HE_NORMAL,
    SCHEME_LECUN_UNIFORM,
    SCHEME_LECUN_NORMAL,
    SCHEME_PYTORCH,
    SCHEME_ZEROS,
    SCHEME_IDENTITY,
    SCHEME_WHITEN, /* only through model/layers/whitening.h */
} InitScheme;

typedef struct {
    bool bias;
    InitScheme init;
} WeightOptions;

/* For OPTION_INCLUDE. */
extern const Schema weight_schema;

/* A weight of the shape [out, ..., in], drawn as the scheme says. */
Value weights_make(Lowering *lw, const char *name, Shape shape, InitScheme scheme);
/* The same for a convolution's, which files keep with channels first: see Slot.filter. */
Value weights_make_filter(Lowering *lw, const char *name, Shape shape, InitScheme scheme,
                          int groups);
/* The same for one whose last tap is the step that it gives. */
Value weights_make_causal_filter(Lowering *lw, const char *name, Shape shape, InitScheme scheme,
                                 int groups);
/* y plus the layer's bias, if it has one. `weight` is the layer's weight. */
Value weights_add_bias(Lowering *lw, const WeightOptions *options, Value weight, Value y);

/* Those of a layer that multiplies by matrices. */
typedef struct {
    WeightOptions weights;
    double std;     /* 0 unless it replaces the scheme */
    bool zero_bias; /* whatever the scheme; no config sets this */
} MatrixOptions;

extern const Schema matrix_schema;

/* A matrix [units, inputs] named PREFIXweight, and the bias PREFIXbias, which may be 0. */
typedef struct {
    Value weight, bias;
    Factors lora;
} Projection;

Projection weights_projection(Lowering *lw, const char *prefix, const MatrixOptions *options,
                              int64_t units, int64_t inputs);
Value weights_project(Lowering *lw, Projection projection, Value x);
/* Both at once, on x's last axis. */
Value weights_dense(Lowering *lw, const char *prefix, const MatrixOptions *options, int64_t units,
                    Value x);

typedef struct {
    Value weight, bias;
} Affine;

/* A weight for each of x's channels that starts at 1, and a bias that starts at 0. */
Affine weights_make_affine(Lowering *lw, Value x);
/* x * weight + bias, with those. */
Value weights_affine(Lowering *lw, Value x);
