/* Indices and slices: t[i], t[a:b], t[0, ::2, :] and t[..., 1]. */
#pragma once

#include "model/lowering.h"

/* Applies an EXPR_SUBSCRIPT to x, the value of its operand. A lone index or range is of the last
 * axis. Several are of all the axes in order, where "..." stands for as many as are left over. */
Value subscript_apply(Lowering *lw, const Expr *subscript, Value x);
