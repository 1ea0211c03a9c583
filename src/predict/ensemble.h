/* The mean of several models' answers: of their probabilities if they classify, and otherwise of
 * their values in the target's own units. It is given back in the form of the first model's output,
 * so that it is shown and written like any other. */
#pragma once

#include "predict/answer.h"
#include "train/inference.h"

/* A model that stays open, and answers each row as its mean is asked for. */
typedef struct {
    const Answers *answers;
    Inference *inference;
    OutputRows rows; /* the last that it has computed */
} OpenModel;

/* Models run in turn, and add to the sums of all the rows. Where those sums would take more memory
 * than the models, they run side by side instead, and there are sums for only one row. */
typedef struct {
    Arena *arena;
    const Answers *answers; /* of the first model */
    bool is_side_by_side;
    VEC(OpenModel) open;
    double *sums;
    int *counts; /* for each row of the sums, the models that have answered it */
    float *mean; /* one row */
    int64_t next;
} Ensemble;

/* Whether so many models like that one had better run side by side. */
bool ensemble_suits_side_by_side(const Answers *answers, const Inference *inference, int models);
/* `answers` must outlive it. The sums go into a file if they do not fit in memory. */
bool ensemble_open(Ensemble *ensemble, Arena *arena, const Answers *answers, bool side_by_side,
                   Error *error);
/* Runs an open inference to its end, and adds its rows; or side by side, keeps it for later. If it
 * answers only some of the ensemble's rows, `places` says which; otherwise that is NULL. Refuses a
 * model that answers another question. */
bool ensemble_add(Ensemble *ensemble, const Answers *member, Inference *inference,
                  const uint32_t *places, Error *error);
/* The next row of the mean, which lasts until the next call. At the end there is none. */
bool ensemble_next(Ensemble *ensemble, OutputRows *rows, Error *error);
