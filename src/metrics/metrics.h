/* Measuring a program's metrics of a whole split (model/comparison.h) as its eval graph runs. */
#pragma once

#include "backend/backend.h"
#include "metrics/tally.h"
#include "program/program.h"

typedef struct {
    const Program *program;
    Tally *tallies;  /* one for each of the program's comparisons */
    float **outputs; /* one batch of each of the eval graph's */
} Metrics;

/* For one pass of `cursor`, in order. */
bool metrics_start(Metrics *metrics, Arena *arena, const Program *program, const Cursor *cursor,
                   Error *error);
/* Runs some of that pass's batches of the eval graph, and tallies them. */
bool metrics_run(Metrics *metrics, Backend *backend, Run run, Error *error);
/* Gives one value for each comparison. Every rank calls it, once each batch has been run by one. */
bool metrics_finish(Metrics *metrics, Arena *arena, World *world, double *values, Error *error);
