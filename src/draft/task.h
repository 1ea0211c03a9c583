/* What a model is to learn from some data. */
#pragma once

#include "data/dataset.h"

typedef enum {
    TARGET_CLASSES,    /* one of several */
    TARGET_LABELS,     /* several, each 0 or 1 */
    TARGET_QUANTITIES, /* one number or more */
} TargetKind;

typedef struct {
    const Field *x, *y;
    const Field *text;           /* the field of a table's text, which may be x; or NULL */
    const void *x_rows, *y_rows; /* of the train split */
    int64_t samples;             /* in that split */

    TargetKind kind;
    int64_t outputs; /* classes, labels or quantities, for a sample or for each pixel */
    bool per_pixel, is_one_hot;
    bool was_guessed;       /* the target is whole numbers, which could be classes or a quantity */
    bool has_void;          /* 255 counts for nothing, and the config must say so */
    const char *class_list; /* as YAML, if the config must state the classes; else NULL */
} Task;

/* Fails unless the data has training samples, with the fields x and y. */
bool task_find(Arena *arena, const Dataset *dataset, const DataSpec *spec, Task *task,
               Error *error);
