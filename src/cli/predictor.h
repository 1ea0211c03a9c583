/* From the operands of `predict` to the rows of its answers. */
#pragma once

#include "cli/command.h"
#include "predict/ensemble.h"

typedef struct EnsembleMember EnsembleMember;

/* Where the rows come from: one model as it runs, or the mean of several. */
typedef struct {
    Answers answers;
    Inference inference;
    VEC(EnsembleMember *) members;
    Ensemble ensemble;
} Predictor;

/* Loads the models, which are the leading operands, and their inputs, which are the rest. */
bool predictor_open(Invocation *invocation, Predictor *predictor, Error *error);
/* There are no more once `rows` is empty. */
bool predictor_next(Predictor *predictor, OutputRows *rows, Error *error);
/* Also after a failure to open it. */
void predictor_close(Predictor *predictor);
