/* The keys of a time series: the columns that say when a row is, and which series it belongs to. */
#pragma once

#include "data/source.h"

/* The keys of one table, with a value for each of its rows. */
typedef struct {
    Columns time_columns, group_columns;
    const double *times; /* seconds since 1970 if `are_dates`; NULL without a time column */
    bool are_dates;
    const int *groups; /* from 0, in the order of their first rows */
    int group_count;
} Keys;

/* Finds the keys of the training table, by the config or by their looks, and records them. */
bool keys_choose(const DataContext *cx, const Source *table, Timing *timing, Keys *keys);
/* Finds the recorded keys in any other table, which may lack them. */
bool keys_match(const DataContext *cx, const Sheet *sheet, const Timing *timing, Keys *keys);

/* A row's cells in some columns, as they were written, with spaces between them. */
const char *keys_cells(Arena *arena, const Sheet *sheet, Columns columns, int64_t row);
