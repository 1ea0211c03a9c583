/* One problem as described to a library, which offers several kernels for it. They differ in speed
 * and in their last bits, and some are wrong. library/tune.h chooses among them. */
#pragma once

#include "kernels/problem.h"
#include "runtime/gpu.h"

/* Where a call finds its operands, its result and its workspace. */
typedef struct {
    CUdeviceptr in[2], out, workspace;
    CUdeviceptr bias; /* if the problem has one */
} Operands;

typedef struct {
    const char *name; /* tells it from the others, whatever its place in the list */
    int64_t workspace_bytes;
    bool transforms; /* by Winograd's method or an FFT, which round even small whole numbers */
} LibraryKernel;

typedef struct LibraryCall LibraryCall;

typedef struct {
    /* Makes that kernel the one that runs, and sets `kernel`. It may fail where others work. */
    bool (*select)(LibraryCall *call, int index, Error *error);
    bool (*run)(LibraryCall *call, const Operands *operands, CUstream stream, Error *error);
    /* Adds the reserves to `count`: slow kernels, for when no other will do. Called at most
     * once. */
    void (*add_reserves)(LibraryCall *call);
    void (*free)(LibraryCall *call);
} LibraryOps;

struct LibraryCall {
    const LibraryOps *ops;
    const char *library; /* "cuDNN 9.14.0" */
    Problem problem;
    bool may_round_parts; /* it may round partial sums to bf16, and cannot be told not to */
    int count;            /* of the kernels on offer, best first by the library's heuristics */
    LibraryKernel kernel; /* the selected one */
};
