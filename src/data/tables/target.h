/* Which column is the target, where the config does not say. */
#pragma once

#include "data/source.h"

/* The column called label, labels, target, class or y, in that order; or -1. */
int target_named(const DataContext *cx, const Sheet *sheet);
/* That column, or else the last that lists no images; -1 in a table of one column. */
int target_usual(const DataContext *cx, const Sheet *sheet);
/* The same, or the only column that `test` lacks, which may be NULL. Where the evidence is not
 * plain, that is a problem (context_problem) and the result is -1. */
int target_guess(const DataContext *cx, const FieldLoad *load, const Sheet *sheet,
                 const Sheet *test);
