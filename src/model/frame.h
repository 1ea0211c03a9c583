/* Entering and leaving frames: the calls of networks, and the evaluations of named expressions. */
#pragma once

#include "model/lowering.h"

/* What frame_enter puts aside. */
typedef struct {
    Frame *frame;
    Site site;
    Position position;
    const char *label;
} Caller;

Caller frame_caller(const Lowering *lw);
void frame_return(Lowering *lw, Caller caller);
/* Starts a frame for `source`, which sees none of its caller's layers. False, with the graph
 * failed, if `source` is already being evaluated. */
bool frame_enter(Lowering *lw, const void *source, const char *name, uint64_t stream);

/* Announces an input or layer of the frame, and returns its index in Frame.locals. */
int frame_declare(Lowering *lw, const char *path);
/* Fails with the chain of frames from the one for `source` to here, and back to `name`. */
Value frame_fail_cycle(Lowering *lw, const void *source, const char *name);
