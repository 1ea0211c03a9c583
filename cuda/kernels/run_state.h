/* What the host and the kernels share. It lies at the start of the device's one allocation, because
 * capture freezes a kernel's arguments, and all of this changes between replays. */
#pragma once

#include "ir/cursor.h"

/* The most batches in one CUDA graph. */
enum { MAX_FRAMES = 64 };

typedef struct {
    Batch batch;
    uint64_t number;
} Frame;

#define NOT_DIVERGED (~(uint64_t)0)

/* The host writes this before a run, and reads it after. */
typedef struct {
    Cursor cursor;
    uint64_t next;     /* the first batch of the next graph */
    uint64_t diverged; /* the batch that gave a non-finite value, or NOT_DIVERGED */
} Progress;

/* The addresses of the sample set's columns follow it. */
typedef struct {
    Frame frames[MAX_FRAMES]; /* of the graph that is running */
    Progress progress;
} RunState;
