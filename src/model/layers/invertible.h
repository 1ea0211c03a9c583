/* The parts that the invertible layers are made of. Each runs in either direction over the same
 * tensors, whose names start with `prefix`, and forwards it reports its log-determinant. */
#pragma once

#include "model/layer.h"

typedef enum { FORWARDS, BACKWARDS } Direction;

Value act_norm_apply(Lowering *lw, const char *prefix, Direction direction, Value u);
Value householder_apply(Lowering *lw, const char *prefix, Direction direction, Value u);

/* Defines TYPE_lower and TYPE_invert from a TYPE_run(lw, options, direction, value). */
#define BOTH_DIRECTIONS(type)                                                                      \
    static Value type##_lower(Lowering *lw, const void *options, Value x)                          \
    {                                                                                              \
        return type##_run(lw, options, FORWARDS, x);                                               \
    }                                                                                              \
    static Value type##_invert(Lowering *lw, const void *options, Value z)                         \
    {                                                                                              \
        return type##_run(lw, options, BACKWARDS, z);                                              \
    }
