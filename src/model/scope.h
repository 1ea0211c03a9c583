/* What a name means. The nearest meaning wins: an input or earlier layer of the network in hand,
 * innermost list first; `output`; a layer of `model`; a field; one of `outputs`; one of `vars`. */
#pragma once

#include "model/lowering.h"

void scope_add_field(Lowering *lw, const char *name, Value value);

/* Fails the graph if the name means nothing. */
Value scope_find(Lowering *lw, const char *name);
/* An entry of Model.outputs. */
Value scope_output(Lowering *lw, int index);
/* A definition's value, in a frame of its own whose streams depend on `section` and its name. */
Value scope_evaluate(Lowering *lw, const char *section, const Definition *definition);
