/* Running some replicas for some batches, with one launch for all of them where a single model has
 * one for itself. kernels/roster.h has the device's side. */
#pragma once

#include "kernels/roster.h"
#include "model.h"

#include <semaphore.h>

typedef struct Request Request;

/* One replica's wish to run some batches of a routine. */
struct Request {
    int routine;
    CUdeviceptr memory;
    Exchange exchange;
    int64_t batches; /* still to run */
    Error *error;

    /* Set by whoever serves it. */
    double pace; /* as Run.pace */
    bool failed;
    sem_t served;
    Request *next;
};

/* Graphs are captured for 1, 2, 3, 4, 6, 8, 12 and so on replicas, up to MAX_REPLICAS. */
enum { ROUND_WIDTHS = 16 };

typedef struct {
    CUgraphExec graphs[ROUND_WIDTHS][GRAPH_SIZES];
} RoundGraphs;

/* What a group's rounds run on. Starts as {0}, and must not move. */
typedef struct {
    Gpu gpu;
    MemoryMap map;
    Executable *executables;
    RoundGraphs *graphs; /* for each executable */
    int executable_count;
    CUfunction begin, end;
    CUdeviceptr roster;
    Mailboxes mailboxes;
} RoundRunner;

/* Builds the kernels of the founder's plans, which must outlive the runner, though their graphs
 * need not. It is to be closed even if this fails. */
bool runner_open(RoundRunner *runner, int ordinal, const CudaBackend *founder, Error *error);
void runner_close(RoundRunner *runner);

int round_most_replicas(const RoundRunner *runner, int routine);
/* The requests are for one routine. Runs at least one batch of each, and takes those off it. */
bool round_run(RoundRunner *runner, Request *const *requests, int count, Error *error);
