/* Writes a run's checkpoints on another thread, so that training waits only for a copy of the
 * state. All calls come from the training thread. */
#pragma once

#include "backend/backend.h"
#include "base/threads.h"
#include "train/checkpoint.h"
#include "train/run_log.h"

typedef enum { SAVE_BEST, SAVE_LAST, SAVE_KINDS } SaveKind;

/* The state at one step boundary. None while `values` is NULL. */
typedef struct {
    Arena arena;
    float *values;
    const char *progress;
    int64_t step;
} Snapshot;

typedef struct {
    /* Set by the caller, who leaves the rest zero. */
    const char *folder;
    int keep;
    const StateTable *state;
    CheckpointInfo info; /* but for its progress */
    const RunLog *log;
    int64_t last_step; /* of a last.safetensors that is worth keeping as step-N; else -1 */
    /* Told of each last.safetensors that is safely on the disk. */
    bool (*saved)(void *context, int64_t step, Error *error);
    void *context;

    Snapshot waiting[SAVE_KINDS], writing[SAVE_KINDS];
    Background writer;
    double next_best_at; /* on clock_seconds(); until then a best waits, unless a last follows it */
    bool failed;
    Error error;
} Saver;

/* Queues the back end's state. A best replaces one that is still waiting; a last first waits for
 * such a one to start. Like the others, it fails if an earlier write has. */
bool saver_save(Saver *saver, SaveKind kind, Backend *backend, const Progress *progress,
                Error *error);
/* Collects a finished write and starts the next. Never waits, and should be called often. */
bool saver_poll(Saver *saver, Error *error);
/* Waits until all that is queued is written, and frees it. */
bool saver_finish(Saver *saver, Error *error);
