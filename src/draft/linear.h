/* Whether a target is a linear function of a few among many inputs. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Input i of row r is inputs[i * stride + r]. Solving overwrites both arrays. */
typedef struct {
    int rows, columns;
    int64_t stride;
    double *inputs, *target;
} LinearProblem;

typedef struct {
    int column;
    double weight;
} LinearTerm;

typedef VEC(LinearTerm) LinearTerms;

/* The terms that, with a constant, give the target to within rounding; none if no dozen do. */
LinearTerms linear_explain(Arena *arena, LinearProblem problem);
