#include "model/layers/invertible.h"
#include "model/tensor.h"

#include <math.h>

enum { REFLECTIONS = 3 };

/* u - 2 (u.v) / (v.v) v, which undoes itself and keeps volumes. */
static Value reflect(Graph *g, Value u, Value v)
{
    Value mirror = ir_div(g, ir_scale(g, v, 2), ir_sum(g, tensor_square(g, v), -1, 1));
    return ir_sub(g, u, ir_mul(g, ir_sum(g, ir_mul(g, u, v), -1, 1), mirror));
}

Value householder_apply(Lowering *lw, const char *prefix, Direction direction, Value u)
{
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, u, "householder"))
        return 0;
    int64_t channels = shape_channels(ir_shape(g, u));
    Init init = {INIT_UNIFORM, .spread = sqrt(6 / (double)(channels + 1))};
    Value normals[REFLECTIONS];
    for (int i = 0; i < REFLECTIONS; i++) {
        const char *name = path_within(g->arena, prefix, arena_format(g->arena, "v%d", i + 1));
        normals[i] = lowering_parameter(lw, name, SHAPE(channels), init);
    }
    for (int i = 0; i < REFLECTIONS; i++)
        u = reflect(g, u, normals[direction == FORWARDS ? i : REFLECTIONS - 1 - i]);
    return u;
}

static Value householder_run(Lowering *lw, NO_OPTIONS, Direction direction, Value u)
{
    return householder_apply(lw, "", direction, u);
}

BOTH_DIRECTIONS(householder)

const LayerKind householder_layer = {
    {.name = "householder", .help = "Mixes the channels by three learned reflections."},
    .lower = householder_lower,
    .invert = householder_invert,
};
