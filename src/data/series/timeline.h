/* A table's rows as evenly spaced steps: one series after another, each in the order of time. */
#pragma once

#include "data/series/keys.h"

typedef struct {
    int64_t row; /* for a step that the table lacks, the one before it */
    double time; /* without a time column, its place in its series */
    int group;
    bool is_absent; /* the table has no row for it */
} Step;

typedef struct {
    Step *steps;
    int64_t count;
} Timeline;

/* Sorts the rows and puts in the missing steps, and names both in notes. With `is_first`, this is
 * the training table, whose spacing is recorded in `timing`; any other must have that spacing. */
bool timeline_make(const DataContext *cx, const Sheet *sheet, const Keys *keys, Timing *timing,
                   bool is_first, Timeline *timeline);

/* The step after the last of the series that `step` is in. */
int64_t timeline_series_end(Timeline timeline, int64_t step);
