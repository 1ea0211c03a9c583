/* One step as a device function of (Context c, unsigned thread, offsets...). The offsets of its
 * buffers are parameters, so that steps that differ in nothing else, like a repeated layer's, share
 * code. */
#pragma once

#include "base/text.h"
#include "memory_map.h"

/* An argument of a step: an offset in shared or in device memory, or a random stream's number. */
typedef struct {
    int64_t value;
    bool in_shared;
} Offset;

/* Those of a whole launch that are not in shared memory. */
typedef VEC(int64_t) KernelOffsets;

typedef struct {
    Arena *arena;
    const Plan *plan;
    int plan_number;
    const MemoryMap *map;
    const Step *step; /* if it has a region, pointers start at the block's first row */

    Text parameters, pointers, body;
    VEC(Offset) offsets; /* the arguments for this step */
    Table names;         /* from a buffer to its parameter */
} StepWriter;

/* Fills in `parameters`, `pointers`, `body` and `offsets`. */
void emit_step(StepWriter *w);

/* For the two halves of the step's emitter. */

const char *storage_type(Storage storage);
/* The name of a new pointer to that offset in device memory. */
const char *emit_memory_pointer(StepWriter *w, const char *type, int64_t offset);
/* The name of a new parameter that holds a random stream. */
const char *emit_stream(StepWriter *w, uint32_t stream);
/* The name of a pointer to the buffer. */
const char *emit_pointer(StepWriter *w, int buffer);
/* The address of one element, in code where `row` is defined. */
const char *emit_address(StepWriter *w, int buffer, const char *index);
/* A statement that defines `i` as the element of the row that is the `j`th of this block's part,
 * or in a woven map the one that takes its place. */
void emit_place_in_row(Text *text, const Step *step, Partition partition);
/* A statement that stores `values` from element `i` on. */
void emit_store(StepWriter *w, Text *text, int buffer, const char *values);
/* Whether `element` gives the result to the step's template, and does not store it itself. */
bool hands_back(const Step *step, const Result *result);
/* Whether the template calls `element` for live rows only. */
bool visits_live_rows_only(const Step *step);
/* Whether it is a product that takes its kernel as a Deferred. */
bool defers_stores(const Step *step);
/* Whether it is a product in a grid whose template makes the epilogue's large loads early, so that
 * they are in flight while it multiplies. It also waits for the launch before by itself. */
bool preloads(const Step *step);
/* Defines `element(row, i, io)`, which runs the kernel for some lanes from i. `io` brings a
 * product's values in, or takes out the results that it hands back.
 *
 * If the step preloads, this also defines `wait()`, which waits for the launch before, and
 * `preload(i)`, whose result is `element`'s last argument. For a batched kernel that is
 * `preload(row, i)`, and must come after the wait. */
void emit_element(StepWriter *w);
