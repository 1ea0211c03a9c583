/* Holding gradients and back ends to the oracle. A failed check ends the test. */
#pragma once

#include "support/backends.h"
#include "support/oracle.h"

/* Some batches of one graph. */
typedef struct {
    Graph *graph;
    float *state; /* the flat array to start from */
    SampleSet set;
    Cursor cursor;
    uint64_t first;
    int64_t count;
    double tolerance;       /* of the relative error; 0 for what the device's precision deserves */
    bool convolves_in_tf32; /* the device is known to, so the oracle does too */
    const char *label;      /* for messages; may be NULL */
} Trial;

/* One unshuffled epoch, its short last batch included, from the slots' initial values. Each field
 * that the graph reads gets random data: u8 from 0 to `classes` - 1, f32 between -1 and 1. Call it
 * when the graph and its state table are complete, and then change what you like. */
Trial trial_new(Arena *arena, Graph *graph, int samples, int batch_size, int classes);

typedef struct {
    float *state;
    double *meters;
    float **outputs; /* each with `rows` rows */
    int64_t rows;
    int64_t diverged;
} Outcome;

/* Loads a fresh back end with the trial, runs it, and closes it. */
Outcome trial_run(Arena *arena, const Trial *trial, Backend *backend);

/* Runs the trial as above and in the oracle. Every output, every meter and the change in every
 * slot must agree, by relative error in norm. NaN never passes. */
void trial_check(Arena *arena, const Trial *trial, Backend *backend);

/* Checks ir_gradients of `loss` by every SLOT_PARAMETER against central differences, in the oracle,
 * on the trial's first batch. Some gradient must be non-zero. */
void trial_check_gradients(Arena *arena, const Trial *trial, Value loss);
