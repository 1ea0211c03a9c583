/* Arithmetic on constants. Each call names the expression that it is the value of, for errors. */
#pragma once

#include "config/expr.h"

#include <stdint.h>

/* A number (rank 0), a vector of `columns` (rank 1) or a matrix, row by row. Always finite. */
typedef struct {
    int rank;
    int rows, columns; /* 1 where the rank has no such axis */
    const double *values;
} Constant;

typedef struct {
    Arena *arena;
    int64_t computed; /* elements so far: a few lines of vars could otherwise fill the memory */
} Calculator;

bool constant_number(Calculator *calculator, const Expr *expr, double number, Constant *result,
                     Error *error);
/* Applies a list, an operator or a call to the values of its arguments. */
bool constant_apply(Calculator *calculator, const Expr *expr, const Constant *args,
                    Constant *result, Error *error);
/* Applies an index or a slice to the last axis. A bound that was left out is 0. */
bool constant_subscript(Calculator *calculator, const Expr *expr, Constant operand,
                        const int64_t bounds[2], Constant *result, Error *error);
