/* What a name means. The nearest meaning wins: an input or earlier layer of the network in hand,
 * innermost list first; `output`; a layer of `model`; a field; one of `outputs`; one of `vars`. */
#pragma once

#include "model/lowering.h"

/* What scope_enter puts aside. */
typedef struct {
    Frame *frame;
    Site site;
    Position position;
    const char *label;
} Caller;

Caller scope_caller(const Lowering *lw);
void scope_return(Lowering *lw, Caller caller);
/* Starts a frame for `source`, which sees none of its caller's layers. False, with the graph
 * failed, if `source` is already being evaluated. */
bool scope_enter(Lowering *lw, const void *source, const char *name, uint64_t stream);

void scope_add_field(Lowering *lw, const char *name, Value value);
/* Announces an input or layer of the frame, and returns its index in Frame.locals. */
int scope_declare(Lowering *lw, const char *path);

/* Fails the graph if the name means nothing. */
Value scope_find(Lowering *lw, const char *name);
/* An entry of Model.outputs. */
Value scope_output(Lowering *lw, int index);
/* A definition's value, in a frame of its own whose streams depend on `section` and its name. */
Value scope_evaluate(Lowering *lw, const char *section, const Definition *definition);
