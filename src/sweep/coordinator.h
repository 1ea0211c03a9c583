/* The state of a sweep, on the rank that leads it. The stages in this folder share it. */
#pragma once

#include "base/table.h"
#include "sweep/dispatch.h"
#include "sweep/options.h"

/* What the check of a trial has found. */
typedef struct {
    int at_once;      /* how many of its like a worker should run together */
    const char *data; /* the hash of its samples */
    bool has_own_val;
} CheckedTrial;

typedef struct {
    Arena *arena;
    const SweepOptions *options;
    WorkerSet *workers;
    Trials trials;
    SweepResults results;
    const char **elders; /* from elders_find */
    CheckedTrial *checked;
    int gpus;   /* among which any trial may choose */
    Table said; /* the notes and warnings so far */
    int failed;
    Status first_failure;
} Coordinator;

/* A task about one trial. */
Task coordinator_task(const Coordinator *coordinator, Arena *arena, TaskKind kind, int trial);
/* Passes on a reply that is a note or a warning, unless another trial has said the same. */
void coordinator_relay(Coordinator *coordinator, const Reply *reply);
/* Has one task done by the first worker. The reply keeps its status, its message, and the metric
 * and direction of its demands. After a signal, its status is 0 and its message is empty. */
bool coordinator_ask(Coordinator *coordinator, Task task, Reply *reply, Error *error);
