/* A run from start to end: its directory, where it starts from, and the loop.
 *
 *     training_claim      at once, so that a refusal need not wait for the data; by rank 0 alone
 *     training_prepare    once the experiment is built; needs no device
 *     training_run
 *     training_close      always
 *
 * Nothing is made or deleted before training_run has loaded the back end. */
#pragma once

#include "train/board.h"
#include "train/run_dir.h"
#include "train/session.h"
#include "train/weights.h"

typedef struct {
    const char *out; /* or NULL for one under runs/ */
    bool resume, overwrite;
    const char *resume_from; /* a checkpoint or a run directory; or NULL */
    const char *version;     /* of the program */
    EventSink sink;
} TrainingOptions;

/* Starts as {.options = ...}, and must outlive the back end. */
typedef struct {
    TrainingOptions options;
    const Experiment *experiment;
    const char *out; /* NULL until it is known */
    RunDir dir;
    uint64_t identity;
    CheckpointInfo info;
    Checkpoint resumed; /* with a NULL path, for a run that starts at step 0 */
    Weights weights;
    Progress progress;
    Session session;
    Board board;
} Training;

bool training_claim(Training *training, Arena *arena, Error *error);
bool training_prepare(Training *training, const Experiment *experiment, Error *error);
bool training_run(Training *training, Backend *backend, StopReason *reason, Error *error);
void training_close(Training *training);
