/* Lowering expressions, each of which describes one sample. */
#pragma once

#include "model/function.h"

Value expression_lower(Lowering *lw, const Expr *expr);
/* For an expression that config_is_constant. */
Value expression_constant(Lowering *lw, const Expr *expr);
/* A function that `compares`, of `output` and y. */
Value expression_compare_output(Lowering *lw, const Function *function);
/* The function that is applied last, as in `accuracy` or `top_k(output, y, 5)`; or NULL. */
const Function *expression_function(const Expr *expr);
