/* Inputs in groups that each have a graph of their own. A published model may read thousands of
 * tokens where most texts have twenty, so texts are grouped by length and padded only within their
 * group. Any other inputs are one group. */
#pragma once

#include "backend/backend.h"
#include "train/experiment.h"

typedef struct {
    const Graph *graph;
    Shape shape;    /* of its output */
    int batch_size; /* that a batch should have at least */
    Fields fields;
    Split inputs;
} InputGroup;

typedef struct {
    VEC(InputGroup) groups;
    /* Of the output. If that has a step for each token, it has those of the longest text. */
    Shape shape;
    const uint8_t *group_of; /* each input's group; NULL unless they are such texts */
    const int64_t *lengths;  /* each text's tokens, if the output has a step for each; else NULL */
} InputGroups;

/* It all lives in the experiment's arena. */
bool input_groups_make(const Experiment *experiment, const Prediction *prediction, Split inputs,
                       Target target, InputGroups *groups, Error *error);
