/* What a run lowers and what it measures: the loss or phases, and the metrics. */
#pragma once

#include "model/lowering.h"
#include "program/phase.h"
#include "program/spec.h"

typedef struct {
    VEC(Phase) phases;
    Definitions metrics;
    Names meters; /* "loss", those of the phases, and the metrics */
    int first_metric;
    bool finds_estimates; /* see program/estimates.h */
} Objective;

bool objective_read(const Spec *spec, Objective *objective, Error *error);

/* A graph's meters while it is built: one number a sample for each, or 0 for nothing yet. */
Value *meters_new(const Objective *objective, Arena *arena);
/* The phase's loss, as one number a sample. Adds `share` of it and of its terms to the meters. */
Value objective_loss(Lowering *lw, const Phase *phase, double share, Value *meters);
/* A metric of a whole split gets no meter, and leaves a comparison with the lowering instead. */
void objective_metrics(Lowering *lw, const Objective *objective, Value *meters);
/* Gives the graph each meter's sum over the batch. One that program/weighing.h weighs gets a second
 * meter of the same name, after all the others, for the sum of its weights. */
void meters_commit(Lowering *lw, const Objective *objective, const Value *meters);
/* Turns the sums of a graph's meters into means. Returns how many there are: the first so many of
 * the meters name them. */
int meters_average(const Graph *graph, const double *sums, int64_t samples, double *means);
/* Gives the graph the outputs that those comparisons need. */
Comparisons comparisons_commit(Lowering *lw);

/* Every loss and metric at the weights as they are, each phase in a pass named after `purpose`.
 * `views` is the list of program/augment/test_augment.h. */
Value *objective_measure(Lowering *lw, const Objective *objective, const char *purpose,
                         VariantList views);
