#pragma once

#include "config/config.h"

/* Sets config->vars from the root, and evaluates each one that does not need `classes`. */
bool vars_load(Config *config, Error *error);

/* Whole but for rounding, as 0.1 * 30 is, and small enough for a double to hold exactly. */
bool number_is_whole(double number);
