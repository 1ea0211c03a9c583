#include "program/foresight.h"

#include "model/scope.h"
#include "model/steps.h"

/* The token after the window is the one target that no step can see. */
static bool is_last_target(Lowering *lw, const Node *node)
{
    return node->op == OP_SLICE && lowering_facts(lw, node->in[0])->is_next_token &&
           node->as.span.start == ir_shape(lw->graph, node->in[0]).dim[0] - 1;
}

void foresight_check(Lowering *survey, Value loss)
{
    Graph *g = survey->graph;
    Value output = survey->model->main ? scope_find(survey, "output") : 0;
    if (!output || output > loss)
        return;
    bool *needed = ARENA_ARRAY(g->arena, bool, loss + 1);
    needed[loss] = true;
    int64_t window = 0;
    for (Value value = loss; value > 0; value--) {
        const Node *node = graph_node(g, value);
        if (!needed[value] || is_last_target(survey, node))
            continue;
        if (lowering_facts(survey, value)->is_next_token)
            window = node->shape.dim[0];
        for (int i = 0; i < op_arity(node->op); i++)
            needed[node->in[i]] = true;
    }
    lowering_point(survey, graph_node(g, loss)->position, NULL);
    if (needed[output] && ir_shape(g, output).rank == 2 && ir_shape(g, output).dim[0] == window)
        steps_check_causal(survey, output);
}
