/* Learning-rate schedules, as functions of the step that a graph computes for itself. */
#pragma once

#include "config/options.h"
#include "ir/graph.h"

/* How long a run is. */
typedef struct {
    int64_t steps_per_epoch;
    int64_t total_steps; /* INT64_MAX if only a time limit ends it */
    int accumulate;      /* batches to a step */
} Pace;

extern const Variants schedule_variants;

/* The rate of the update that follows `step` finished ones, where `base` is the configured rate.
 * If `step` and `base` are constants, so is the result. */
Value schedule_rate(Graph *g, const Variant *schedule, const Pace *pace, Value step, Value base);
/* The same as a number; 0 for a schedule that schedule_rate refuses. */
double schedule_rate_at(const Variant *schedule, const Pace *pace, int64_t step, double base);
