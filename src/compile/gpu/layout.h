/* Laying out a resident launch's shared memory.
 *
 * It starts by giving a copy to every value that the launch makes and reads again, and to every
 * buffer that it reads from outside. Then, at each phase where those do not fit, it spills: a copy
 * ends before that phase, and another is fetched from device memory after it. Steps that read the
 * value in between go to device memory for it, which a product on tensor cores can do only for its
 * weights. */
#pragma once

#include "compile/gpu/launch.h"
#include "compile/passes.h"

/* What it would cost a step to read a value from device memory and not from a copy, from the least
 * to the most. A product on tensor cores can stream its weights, and cannot do without the rest. */
typedef enum { SPILL_FREE, SPILL_SLOWS, SPILL_STREAMS, SPILL_NEVER } Spill;

/* A place in a step that names a buffer to read. */
typedef struct {
    int *buffer;
    int order;
    Step *step;
    Spill spill;
    bool by_product;
    int stride; /* of a load that transposes */
} Use;

/* A buffer's stay in shared memory, which serves the uses from `first` to before `stop`. */
typedef struct {
    int buffer; /* in device memory; for a step's workspace, -1 */
    Buffer shared;
    bool fetched; /* or else written by the step that makes it */
    int start;    /* the phase in which that begins */
    Use *first, *stop;
} Copy;

typedef struct {
    Compiler *c;
    Plan *plan;
    Launch *launch;
    Table makers;  /* from each buffer that the launch writes to its step */
    VEC(Use) uses; /* by buffer, and then by phase */
    VEC(Copy) copies;
    VEC(int) crowded; /* phases that cannot spill enough */
} Layout;

static inline int phase_of(const Use *use)
{
    return use->step->mapping.phase;
}

/* From copies.c. */

/* Starts a layout in which everything has a copy. */
Layout layout_start(Compiler *c, Launch *launch);
/* Adds a copy that is fetched for those of the uses that come after phase `earliest`. */
void layout_add_fetched(Layout *l, Copy copy, int earliest);
/* Maps the step, and adds the shared memory that it needs for itself. */
void layout_add_workspace(Layout *l, Step *step);

/* From spills.c. */

/* Spills until the copies fit, and gives them their offsets. If it cannot, `crowded` says where. */
bool layout_fit(Layout *l);
/* Blames the product with the largest operand that a phase cannot do without. */
void layout_blame(Layout *l, int phase);
