/* What `predict` has computed, and the forms that it can be given in. */
#pragma once

#include "program/program.h"

typedef struct {
    Prediction prediction;
    int64_t inputs, draws;      /* row r is draw r % draws of input r / draws */
    const char *const *sources; /* each input's file; or NULL */
    const int64_t *positions;   /* each input's place in its file, if some were dropped; or NULL */
    const float *values;        /* in the user's units */
} Predictions;

/* To stdout, a line for each row. */
void predictions_print(const Predictions *predictions, bool json);

/* Refuses a path whose ending names no format, or one that cannot hold this output. */
bool predictions_check_path(const Prediction *prediction, const char *path, Error *error);
bool predictions_write(Arena *arena, const Predictions *predictions, const char *path,
                       Error *error);
