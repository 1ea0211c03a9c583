/* The state of a sweep, on the rank that leads it. The stages in this folder share it. */
#pragma once

#include "base/table.h"
#include "sweep/dispatch.h"
#include "sweep/options.h"

typedef struct {
    Arena *arena;
    const SweepOptions *options;
    Crew *crew;
    Trials trials;
    SweepResults results;
    int *at_once; /* for each trial, how many of its like a worker should run together */
    int gpus;     /* among which any trial may choose */
    Table said;   /* the notes and warnings so far */
    int failed;
    Status first_failure;
} Campaign;

/* A task about one trial. */
Task campaign_task(const Campaign *campaign, Arena *arena, TaskKind kind, int trial);
/* Passes on a reply that is a note or a warning, unless another trial has said the same. */
void campaign_relay(Campaign *campaign, const Reply *reply);
/* Has one task done by the first worker. The reply's message is all that is kept of its text. After
 * a signal, its status is 0 and its message is empty. */
bool campaign_ask(Campaign *campaign, Task task, Reply *reply, Error *error);
