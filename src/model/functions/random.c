#include "model/function.h"

/* The arguments are sizes, or else one tensor whose shape is imitated. */
static Shape drawn_shape(Lowering *lw, const Call *call)
{
    Shape shape = call->count == 1 ? ir_shape(lw->graph, call->args[0]) : (Shape){0};
    if (shape.batched || shape.rank > 0)
        return shape;
    for (shape.rank = 0; shape.rank < call->count; shape.rank++)
        shape.dim[shape.rank] = call_count(lw, call, shape.rank, 1, MAX_ELEMENTS);
    return shape;
}

static Value randn_lower(Lowering *lw, const Call *call)
{
    return lowering_normal(lw, drawn_shape(lw, call), "randn");
}

static Value rand_lower(Lowering *lw, const Call *call)
{
    return lowering_uniform(lw, drawn_shape(lw, call), "rand");
}

const Function randn_function = {"randn", "sizes or a tensor", 0, MAX_RANK, .lower = randn_lower};
const Function rand_function = {"rand", "sizes or a tensor", 0, MAX_RANK, .lower = rand_lower};
