/* Choosing among cuDNN's engines by timing them. Engines differ in their last bits, so a choice is
 * made once: it is kept in the cache, which makes a repeat the same, and in Backend.tuning, which
 * makes a resume the same. Where the cache cannot be written, nothing is timed. */
#pragma once

#include "base/text.h"
#include "library/conv.h"

/* An engine that needs more is taken only if there is no other. */
enum { MAX_WORKSPACE_BYTES = 128 << 20 };

typedef struct {
    Gpu *gpu;
    const char *earlier; /* Job.tuning */
    Text choices;        /* "KEY=CONFIG " for each problem */
} Tuner;

/* Sets conv->engine, for a Conv that has been described. */
bool tune_conv(Tuner *tuner, Conv *conv, const Plan *plan, const Product *product, Error *error);
