/* The training loop: steps in chunks, and between them the callbacks. */
#pragma once

#include "train/board.h"
#include "train/run_log.h"
#include "train/saver.h"
#include "train/session.h"

typedef struct {
    Session *session;
    EventSink sink;
    RunLog *log;  /* NULL if events are only to be shown */
    Board *board; /* NULL if the log is */
    Saver *saver;
    Progress progress;
    const char *resumed_from; /* or NULL */
    int64_t pause_step;       /* or 0 */
    bool finished;            /* no step is left */
    bool unsaved;             /* last.safetensors is not of this progress */
} LoopStart;

/* Trains until the run ends, scores it, and saves it. Being stopped by a signal is no failure. */
bool loop_run(const LoopStart *start, StopReason *reason, Error *error);
