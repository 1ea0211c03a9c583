/* One table of uses of every op, for both the gradient checks and the back ends. */
#pragma once

#include "ir/graph.h"

typedef struct {
    const char *why;
    Op op;
    Shape shape; /* of the first input */
    Shape other; /* of the second input, or of a reshape's or broadcast's result */
    int args[MAX_RANK];
    Window window;
    bool unbatched;
    bool transposed; /* of a convolution */
    bool sparse;     /* the first input and the result's gradient are mostly zeros */
    bool large;      /* too slow for finite differences */
} OpCase;

extern const OpCase op_cases[];
extern const int op_case_count;

/* A graph under construction, with its state and its data columns. */
typedef struct {
    Graph *g;
    StateTable *state;
    int columns;
    VEC(Value) inputs; /* every value that sketch_input has made */
} Sketch;

Sketch sketch_new(Arena *arena);
/* A new slot, uniform between -spread and spread. */
int sketch_slot(Sketch *s, SlotRole role, Shape shape, double spread);
/* A new column of data. */
Value sketch_field(Sketch *s, Shape shape, Storage storage);
/* A new parameter, plus a new column of data if the shape is batched. */
Value sketch_input(Sketch *s, Shape shape);
/* An unbatched scalar that depends on each element of y with a different weight. */
Value sketch_loss(Sketch *s, Value y);

Value op_case_build(Sketch *s, const OpCase *row);
