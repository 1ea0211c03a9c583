/* Lowering expressions, each of which describes one sample. */
#pragma once

#include "model/function.h"

Value expression_lower(Lowering *lw, const Expr *expr);
/* The function that is applied last, as in `accuracy` or `top_k(output, y, 5)`; or NULL. */
const Function *expression_function(const Expr *expr);
