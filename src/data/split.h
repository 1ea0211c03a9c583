/* The parts that a data set is divided into. */
#pragma once

#include "base/file.h"
#include "data/field.h"

typedef enum { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT } SplitId;

/* "train", "val", "test" */
const char *split_name(SplitId split);
/* The SplitId of that name, or -1. */
int split_find(const char *name);

/* Samples that overlap, as the windows over a text or a time series do. Each field then has one
 * long array of steps, where a step is one place along its first axis, and a sample is a view of
 * it. */
typedef struct {
    int64_t stride; /* from one sample's first step to the next's; 0 if there are no windows */
    const int64_t *starts; /* if not NULL, each sample's first step, in rising order */
} Windows;

typedef struct {
    int64_t count; /* 0 if there is no such split */
    /* For each field, `count` contiguous rows of field_row_bytes; NULL where the split lacks it.
     * Rows of floats are aligned as floats. */
    const void **rows;
    Windows windows; /* with these, `rows` has each field's array of steps */
} Split;

/* The bytes of one place along the field's first axis; of a whole row, if it has no axes. */
int64_t field_step_bytes(const Field *field);
/* One sample of the field, whose place among the fields is `index`. */
const void *split_row(const Split *split, const Field *field, int index, int64_t sample);
/* The bytes from the start of a field's first sample to the end of its last. */
int64_t split_field_bytes(const Split *split, const Field *field);

/* Some of the samples of a split, in their order. */
typedef struct {
    int64_t count;
    const uint32_t *samples; /* NULL for the first `count` */
} Selection;

static inline int64_t selection_at(Selection selection, int64_t index)
{
    return selection.samples ? selection.samples[index] : index;
}

/* Of a training split. More would slow the start of every run. */
enum { MOST_MARKS = 1 << 15 };

/* Hashes of samples. See data/marks.h. */
typedef struct {
    const uint64_t *items;
    int64_t count;
} Marks;

/* What the windows of a time series have besides. Their ids are the times of their last rows. */
typedef struct {
    const char *series_name;   /* of the columns that tell the series apart; or NULL */
    const char *const *series; /* each window's cells in those */
    int64_t beyond;            /* the last so many windows each end a series */
    const char *const *times;  /* of each step that those forecast; NULL if they are not known */
} Forecasts;

/* Samples, and what names each of them for the user. */
typedef struct {
    Split split;                /* with rows for the fields that were given, in `trained`'s order */
    const char *const *sources; /* each sample's image file; NULL unless the inputs are images */
    /* Where each sample was in the inputs, if some rows were left out; else NULL. */
    const int64_t *positions;
    /* The id column of the tables, and each sample's cell in it as it was written; or NULL. */
    const char *id_name;
    const char *const *ids;
    Forecasts forecasts;
    Names notes;
} Samples;
