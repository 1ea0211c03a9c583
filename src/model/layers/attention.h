/* What the attention and transformer layers share. */
#pragma once

#include "model/layers/weights.h"

typedef struct {
    int heads, key_heads, head_size; /* the last two are 0 if they are not given */
    bool causal;
    double rotary;
    const Expr *context;
    MatrixOptions matrix;
    double output_std;
} AttentionOptions;

/* For OPTION_INCLUDE. */
extern const Schema attention_schema;

/* The options of a projection whose result is added to the stream that runs through a model. */
MatrixOptions attention_output_matrix(const AttentionOptions *options);
/* x [steps, width] attends to `context`, or if that is 0 to itself. */
Value attention_apply(Lowering *lw, const AttentionOptions *options, double dropout, Value x,
                      Value context);
/* The value of the options' `context`, or 0. */
Value attention_context(Lowering *lw, const AttentionOptions *options);
