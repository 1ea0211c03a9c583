/* A convolution or one of its gradients, by cuDNN's graph API. */
#pragma once

#include "library/matmul.h"

typedef cudnnBackendDescriptor_t Descriptor;

typedef struct {
    Descriptor plan;
    int64_t workspace_bytes;
} ConvEngine;

/* Starts as {.cudnn = ..., .arena = ...} with a handle, or to plan with no GPU a device
 * description. */
typedef struct {
    const Cudnn *cudnn;
    Arena *arena;
    cudnnHandle_t handle;
    Descriptor device;

    VEC(Descriptor) owned;
    VEC(Descriptor) configs; /* of the engines that qualify, best first by cuDNN's heuristics */
    ConvEngine engine;       /* the chosen one */
} Conv;

/* Finds the engines that are precompiled, repeat bit for bit, and keep to the precision. */
bool conv_describe(Conv *conv, const Plan *plan, const Product *product, Error *error);
/* Builds one of the configs. It may fail where others work. */
bool conv_build(Conv *conv, int config, ConvEngine *engine, Error *error);
bool conv_run(Conv *conv, const ConvEngine *engine, const Operands *operands, CUstream stream,
              Error *error);
void conv_free(Conv *conv);
