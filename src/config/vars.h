/* A config's `vars`, and the constant expressions that use them. */
#pragma once

#include "config/constant.h"
#include "config/document.h"

/* Sets config->vars from the root, and evaluates each one that does not need `classes`. */
bool vars_load(Config *config, Error *error);

/* Whether `name` is one of `vars`, or is `classes`. */
bool config_has_var(const Config *config, const char *name);
/* Whether an expression is made only of numbers, vars, arithmetic, lists, indices and slices. */
bool config_is_constant(const Config *config, const Expr *expr);
/* Evaluates such an expression. It may also call exp, log, sqrt, abs, sin, cos, floor, ceil, round,
 * min and max (of two), element by element. */
bool config_constant(Config *config, const Expr *expr, Constant *value, Error *error);
/* The same, where only a number or only a whole number will do. */
bool config_number(Config *config, const Expr *expr, double *value, Error *error);
bool config_integer(Config *config, const Expr *expr, int64_t *value, Error *error);

/* Whole but for rounding, as 0.1 * 30 is, and small enough for a double to hold exactly. */
bool number_is_whole(double number);
