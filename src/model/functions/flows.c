#include "base/suggest.h"
#include "model/expression.h"
#include "model/network.h"

static Value logdet_lower(Lowering *lw, const Call *call)
{
    const Facts *facts = lowering_facts(lw, call->args[0]);
    if (facts->logdet)
        return facts->logdet;
    if (facts->opaque)
        return graph_fail(lw->graph, "logdet needs the result of an invertible network, but %s",
                          facts->opaque);
    return graph_fail(lw->graph, "logdet needs the result of an invertible network, whole and "
                                 "unchanged, as in logdet(flow(x))");
}

static Value inverse_lower(Lowering *lw, const Call *call)
{
    Graph *g = lw->graph;
    const Expr *name = call->exprs[0];
    const Network *network = name->kind == EXPR_NAME ? model_network(lw->model, name->name) : NULL;
    if (network)
        return network_invert(lw, network, expression_lower(lw, call->exprs[1]));

    Suggestion suggestion = {.word = expr_format(g->arena, name)};
    VEC_EACH (known, lw->model->networks)
        suggestion_offer(&suggestion, known->name);
    g->position = name->position;
    return graph_fail(g, "inverse needs the name of a network first, and '%s' is not one%s",
                      suggestion.word, suggestion_text(g->arena, &suggestion));
}

const Function logdet_function = {"logdet", "z", 1, 1, .lower = logdet_lower};
const Function inverse_function = {"inverse", "network, z", 2, 2, inverse_lower, .lazy = true};
