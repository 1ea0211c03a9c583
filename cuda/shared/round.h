/* A round runs some replicas for some batches. Where a single model has a launch for itself, a
 * round has one launch for all of them. kernels/roster.h has the device's side. */
#pragma once

#include "kernels/roster.h"
#include "model.h"

#include <semaphore.h>

typedef struct Request Request;

/* A replica's request to have some batches of a routine run. */
struct Request {
    int routine;
    CUdeviceptr memory;
    RunHeader header;
    int64_t batches; /* still to run */
    Error *error;

    /* Set by whoever serves it. */
    double pace; /* as Run.pace */
    bool failed;
    sem_t served;
    Request *next;
    Request *wakes[2]; /* the requests that its thread wakes once it is served, or NULL */
};

/* A graph's width is the replicas that its launches have room for. Graphs are captured for widths
 * of 1, 2, 3, 4, 6, 8, 12 and so on, up to MAX_REPLICAS. */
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
    CUfunction begin, end; /* begin_round and end_round, of kernels/rounds.cuh */
    CUdeviceptr roster;
    Mailboxes mailboxes;
} RoundRunner;

/* Builds the kernels of the founder's plans. The plans must outlive the runner, but the IR that
 * they were made from need not. The runner is to be closed even if this fails. */
bool runner_open(RoundRunner *runner, int ordinal, const CudaBackend *founder, Error *error);
void runner_close(RoundRunner *runner);

int round_most_replicas(const RoundRunner *runner, int routine);
/* How many replicas, as a power of two, give each launch more blocks than multiprocessors. */
int round_filling_replicas(const RoundRunner *runner, int routine);
/* The requests are for one routine. Runs at least one batch of each, and lowers its `batches`. */
bool round_run(RoundRunner *runner, Request *const *requests, int count, Error *error);
