/* A run from start to end: its directory, where it starts from, and the loop.
 *
 *     claim_named         in claim.h
 *     training_load       finds what to resume, and loads the data as that run had it
 *     training_prepare    needs no device
 *     training_run
 *     training_close      always
 *
 * Nothing is made or deleted before training_run has loaded the back end. */
#pragma once

#include "base/threads.h"
#include "train/board.h"
#include "train/changes.h"
#include "train/claim.h"
#include "train/session.h"
#include "train/weights.h"

/* Gives an experiment data that is loaded already. `run` is the one that it continues, or NULL. */
typedef struct {
    bool (*lend)(void *context, Experiment *experiment, const CheckpointInfo *run, Error *error);
    void *context;
} DataLender;

typedef struct {
    const char *version; /* of the program */
    EventSink sink;
    DataLender lender; /* or {0} */
    /* For a new trial in a sweep that an earlier release began: another of its trials, whose fields
     * and defaults this one takes (see sweep/elders.h). Otherwise NULL. */
    const CheckpointInfo *elder;
    int64_t pause_step; /* at which the run is scored, saved and left; 0 for none */
} TrainingOptions;

/* Starts as {.options = ..., .claim = ...}, and must outlive the back end. */
typedef struct {
    TrainingOptions options;
    Claim claim;
    const Experiment *experiment;
    RunMark mark;
    CheckpointInfo info;
    /* All zero for a run that starts at step 0. Ranks other than the leader have only its info. */
    Checkpoint resumed;
    Weights weights;
    Continuation continuation;
    Session session;
    Board board;
    Background hashing; /* of the data, into `checksum` */
    uint64_t checksum;
} Training;

/* `given` has been read. Sets `experiment`, which is another one if a run is continued. */
bool training_load(Training *training, Experiment *given, DataRequest request, Error *error);
bool training_prepare(Training *training, Error *error);
bool training_run(Training *training, Backend *backend, StopReason *reason, Error *error);
void training_close(Training *training);

/* What training_run asks of a session. `resumed` is all zero for a new run. */
SessionNeeds training_needs(const Experiment *experiment, const Checkpoint *resumed);
