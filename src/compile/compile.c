#include "compile/gpu/search.h"
#include "compile/passes.h"
#include "compile/rewrite.h"
#include "compile/storage.h"

bool plan_begin(Arena *arena, const Graph *graph, Target target, int batch_size, Plan *plan,
                Error *error)
{
    Graph *rewritten =
        graph_verify(graph, error) ? pass_rewrite(arena, graph, &target, batch_size, error) : NULL;
    if (!rewritten)
        return false;
    if (target.precision == PRECISION_BF16)
        pass_choose_storage(rewritten);
    *plan = (Plan){.graph = rewritten,
                   .target = target,
                   .batch_size = batch_size,
                   .strategy.block_rows = 1,
                   .saves_memory = graph->recomputed.count > 0};
    return true;
}

bool plan_compile(Arena *arena, const Graph *graph, Target target, int batch_size, Plan *plan,
                  Error *error)
{
    if (!plan_begin(arena, graph, target, batch_size, plan, error))
        return false;
    if (target.architecture)
        return plan_search(arena, plan, &(Candidates){0}, error);
    return passes_run(arena, plan, &(Table){.arena = arena}, error);
}
