/* Low-rank adaptation (Hu et al., 2021): a matrix W stays as it is, and W + scale * B A is used. */
#pragma once

#include "model/lowering.h"

extern const Schema lora_schema;

/* alpha / rank */
double lora_scale(const LoraSpec *lora);

/* The two factors, with the scale in `up`; both 0 where there are none. */
typedef struct {
    Value down, up;
} Factors;

/* For the matrix PREFIXweight of the layer in hand. Call it before that matrix is made. */
Factors lora_adapt(Lowering *lw, const char *prefix, Shape shape);
/* Refuses a pattern that selected no matrix. */
bool lora_check(const Model *model, Error *error);
/* Adds each product to its matrix in the flat array. Only for a model that is `merged`. */
void lora_merge(const Model *model, float *values);
