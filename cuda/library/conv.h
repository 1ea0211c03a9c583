/* A convolution or one of its gradients, by cuDNN's graph API. */
#pragma once

#include "library/call.h"

typedef cudnnBackendDescriptor_t Descriptor;

/* Has a handle, or to plan with no GPU, the description of a device. */
typedef struct {
    const Cudnn *cudnn;
    Arena *arena;
    Precision precision;
    cudnnHandle_t handle;
    Descriptor device;
} ConvContext;

/* Describes the problem, and lists the engines that are precompiled, repeat bit for bit, and keep
 * to the precision. *call is to be freed even if this fails. */
bool conv_open(ConvContext context, const Problem *problem, LibraryCall **call, Error *error);
