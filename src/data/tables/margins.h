/* Rows of a spreadsheet that are as wide as its data, but are not data. */
#pragma once

#include "data/field.h"
#include "formats/csv.h"

/* What was taken out, for the notes. */
typedef struct {
    int64_t units_line, totals_line; /* 0 if there was none */
    int64_t repeated_headers;
} Margins;

/* Whether a row has no numbers, and some of its words stand above numbers. */
bool margins_has_only_names(Arena *arena, const Csv *table, int64_t row);
/* Before the header is taken: passes over export details and the names of groups of columns above
 * it, and counts them as title rows. */
void margins_skip_above(Arena *arena, Csv *table);
/* Afterwards: takes out a row of units, a last row of totals, and repeats of the header. A word
 * that `trained` has as a category marks no totals. */
Margins margins_remove(Arena *arena, Csv *table, Fields trained);
