/* Finding the columns of a table that give its target away. Such a column is usually made from the
 * target, so it scores well in training and is not there when a prediction is needed. */
#pragma once

#include "draft/task.h"

typedef enum {
    LEAK_COPY,    /* the target under other names, or in other units */
    LEAK_SUM,     /* the target is a sum or difference of the columns */
    LEAK_FORMULA, /* it is some other linear function of them */
    LEAK_NEAR,    /* one column all but decides it */
} LeakKind;

typedef struct {
    LeakKind kind;
    VEC(const FieldColumn *) columns;
    /* Whether to train without the columns: they are a copy or a sum, and others say something of
     * the target. Anything less plain may be an easy task, and is only pointed out. */
    bool leave_out;
} Leak;

typedef VEC(Leak) Leaks;

/* Looks at a few thousand of the training rows. There are none unless x is from a table, and y is
 * one value. */
Leaks leaks_find(Arena *arena, const Task *task);
/* Whether some column of x is seen to say anything of the target, judged in the same way. */
bool leaks_any_column_tells(Arena *arena, const Task *task);
