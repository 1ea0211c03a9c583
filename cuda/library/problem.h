/* What the host needs to know of a problem. */
#pragma once

#include "base/arena.h"
#include "kernels/probe.h"

/* Says all that there is to it, so equal texts mean equal problems. */
const char *problem_text(Arena *arena, const Problem *problem);
/* The most terms that one element of the result sums. */
double problem_terms(const Problem *problem);
double problem_flops(const Problem *problem);

Probe problem_probe(const Problem *problem);
/* From the first element to the end of the last: of an operand, for 2 of the result, and for 3
 * of any bias. */
int64_t probe_bytes(const Probe *probe, int tensor);
