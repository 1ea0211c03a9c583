/* The table of layers that `check` prints. */
#pragma once

#include "ir/shape.h"

typedef struct {
    const char *name; /* the dotted path that its tensors' names start with */
    const char *type;
    int depth;          /* how many layers enclose it */
    Shape input, shape; /* what it reads and what it gives, at its first use */
    int64_t parameters; /* its own, without those of the layers within it */
    bool frozen;
} LayerRow;

/* In the order of first use, with a layer before those within it. */
typedef VEC(LayerRow) LayerRows;
