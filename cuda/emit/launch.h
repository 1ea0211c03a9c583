/* One launch as the kernel `launch_N(char *memory, int frame)`. A kernel that several launches
 * share has a third parameter, with the offsets in which they differ.
 *
 * NVRTC takes one core for a function, and seconds for a long one. So a long kernel is cut into
 * pieces, which compile side by side and are then linked. Each piece ends by calling the next and
 * never returns, which leaves it no registers to save. */
#pragma once

#include "compile/gpu/launch.h"
#include "emit/step.h"
#include "runtime/jit.h"

/* Roughly the time that the launch takes to compile, in units of about 20 ms. */
int emit_launch_cost(const Plan *plan, const Launch *launch);
/* The text of each piece, less its #include. `context` has an arena, the plan and the map. */
Sources emit_launch(StepWriter context, int number);
/* The same for a kernel that several launches can use, because it takes its offsets as an argument.
 * It is called `launch_` and `name`. This launch's offsets are put in `offsets`. NULL if the launch
 * is too long for one piece. */
const char *emit_reusable_launch(StepWriter context, int number, int name, KernelOffsets *offsets);

/* The rest is for the emitters of each kind of launch. */

/* One step, as a call of a Function with its own offsets. */
typedef struct {
    int function;
    const Offset *offsets;
} Call;

/* The device function of one or more steps that differ only in their offsets. */
typedef struct {
    const char *code; /* from the parameter list on */
    int offset_count;
    const Step *step; /* the first that calls it */
    int defined_in;   /* the last piece that has it, counting from 1 */
    VEC(const Call *) calls;
} Function;

typedef struct {
    StepWriter context;
    Arena *arena;
    const Plan *plan;
    const Launch *launch;
    int number;               /* in the names of its functions */
    KernelOffsets *arguments; /* NULL if offsets are written into the code */

    VEC(Function) functions;
    Call *calls; /* one for each step */

    int wanted_pieces;
    int64_t piece_cost, spent; /* what each piece should cost, and what this one has so far */
    Sources pieces;
    Text definitions, text; /* of the piece in hand */
} LaunchWriter;

void emit_grid(LaunchWriter *w);
void emit_resident(LaunchWriter *w);

const Step *launch_step(const LaunchWriter *w, int position);
int emit_step_cost(const Step *step);
/* Call before writing code of that cost. Starts a new piece if most of it would not fit in this. */
void emit_make_room(LaunchWriter *w, int64_t cost);
/* The statement that ends a thread. Only the first piece has a caller to return to. */
const char *emit_leave(const LaunchWriter *w);
/* Writes a function's name, and defines it if this piece has not yet done so. */
void emit_name(LaunchWriter *w, int number);
/* An expression for an offset in device memory, or for a stream. */
const char *emit_offset(LaunchWriter *w, int64_t offset);
/* A whole statement, in code where `thread` is defined. */
void emit_call(LaunchWriter *w, const Call *call);
