#include "ir/build.h"

Value ir_rank_part(Graph *g, Value x)
{
    return ir_select(g, ir_control(g, CONTROL_SHARE), x, ir_const(g, 0));
}

Value ir_ranks_sum(Graph *g, Value x)
{
    Value part = ir_rank_part(g, x);
    return graph_add(g, (Node){.op = OP_ALL_REDUCE, .in = {part}, .shape = ir_shape(g, part)});
}

Value ir_ranks_mean(Graph *g, Value x)
{
    return ir_ranks_sum(g, ir_mul(g, x, ir_control(g, CONTROL_SHARE)));
}
