/* How many steps of a field's samples are real. Only the model says so, by a `padding` that it
 * applies to the field itself, or to something that meets the field step by step. */
#pragma once

#include "program/program.h"

/* A graph with no state, whose one output is the length of each sample of the field with that
 * index. NULL if the field has no padding, if the data alone does not decide that, or for classes
 * that are no target, whose counts nothing uses. */
const Graph *lengths_graph(const Program *program, int field);
