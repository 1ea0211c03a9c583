/* The mean of several models' answers: of their probabilities if they classify, and otherwise of
 * their values in the target's own units. It is given back in the form of the first model's output,
 * so that it is shown and written like any other. */
#pragma once

#include "predict/answer.h"
#include "train/inference.h"

typedef struct {
    const Answers *answers; /* of the first model */
    double *sums;
    int *members; /* for each row, the models that have answered it */
    float *mean;  /* one row */
    int64_t next;
} Ensemble;

/* `answers` must outlive it. The sums go into a file if they do not fit in memory. */
bool ensemble_open(Ensemble *ensemble, Arena *arena, const Answers *answers, Error *error);
/* Runs an open inference to its end, and adds its rows. If it answers only some of the ensemble's
 * rows, `places` says which; otherwise that is NULL. Refuses a model that answers another question.
 */
bool ensemble_add(Ensemble *ensemble, const Answers *member, Inference *inference,
                  const uint32_t *places, Error *error);
/* The next row of the mean, which lasts until the next call. At the end there is none. */
OutputRows ensemble_next(Ensemble *ensemble);
