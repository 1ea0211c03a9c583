/* Choosing a library's kernel for a problem.
 *
 * No kernel is trusted unchecked. Before its first use it must get a probe right, and the verdict
 * is cached. Among those that do, the fastest wins. Kernels differ in their last bits, so that
 * choice is made once: it is kept in the cache, which makes a repeat the same, and in
 * Backend.tuning, which makes a resume the same. Where the cache cannot be written, nothing is
 * timed, and every start checks. */
#pragma once

#include "base/text.h"
#include "library/bench.h"

/* A kernel that needs more is taken only if there is no other. */
enum { MAX_WORKSPACE_BYTES = 128 << 20 };

typedef struct {
    Gpu *gpu;
    const char *earlier; /* Job.tuning */
    Text choices;        /* "KEY=INDEX " for each problem */
    Bench bench;
} Tuner;

Tuner tuner_new(Gpu *gpu, const char *earlier);
/* Selects one of the call's kernels. Without `may_time`, a problem for which the earlier run made
 * no choice gets the first kernel that is right. */
bool tuner_choose(Tuner *tuner, LibraryCall *call, bool may_time, Error *error);
/* Gives the bench's memory back. `choices` stays. */
void tuner_finish(Tuner *tuner);
