/* A test bench: memory that holds one problem's probe (see cuda/kernels/probe.h), on which a
 * library's kernels are checked and timed. */
#pragma once

#include "library/call.h"
#include "library/problem.h"

typedef struct {
    CUdeviceptr address;
    int64_t bytes;
} Allocation;

/* Starts as {gpu}. Its memory grows to fit the largest problem. */
typedef struct {
    Gpu *gpu;
    Allocation tensors, workspace;
    Probe probe;
    Operands operands;
} Bench;

/* Makes room for the problem, and fills its operands. */
bool bench_prepare(Bench *bench, const Problem *problem, Error *error);

/* Runs the call's selected kernel once, into a result and a workspace that start as NaN. A failure
 * is that kernel's: another may work. */
bool bench_run(Bench *bench, LibraryCall *call, Error *error);
/* Gives the largest probe_error in the last run's result. A failure is the GPU's. */
bool bench_compare(Bench *bench, float *worst, Error *error);

/* The selected kernel's time, replayed from a graph as in training; infinite if it fails. One that
 * is plainly slower than `rival`, an earlier answer, is timed less carefully. */
double bench_time(Bench *bench, LibraryCall *call, double rival);

/* Frees the memory. The bench can be prepared again. */
void bench_free(Bench *bench);
