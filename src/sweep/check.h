/* Checking every trial of a sweep before any is run. */
#pragma once

#include "sweep/summary.h"

/* What a trial's config leaves to the sweep. */
typedef struct {
    bool any_device, any_gpu, any_threads;
} Freedom;

/* Fills `freedoms`, one for each trial, and what `results` ranks by. A config of "-" is read from
 * the start of standard input each time. Refuses a trial that `out` holds already, if it was
 * trained with other settings or data. */
bool sweep_check(Arena *arena, const char *config, const char *out, SweepResults *results,
                 Freedom *freedoms, Error *error);
