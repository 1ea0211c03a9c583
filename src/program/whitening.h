/* The host's part of `init: whiten`: see model/layers/whitening.h. */
#pragma once

#include "program/program.h"

/* The convolutions that start by whitening, in the order in which they are computed. */
int whitening_count(const Program *program);
/* Whether that one's filters are still zero in the flat array, and so did not come from a file. */
bool whitening_is_due(const Program *program, int index, const float *values);
/* Sets its filters in `values`, from the flat array that the init graph left. */
void whitening_finish(const Program *program, int index, const float *measured, float *values);
