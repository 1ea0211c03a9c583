#include "compile/gpu/resident.h"
#include "compile/passes.h"
#include "compile/rewrite.h"
#include "compile/storage.h"

#include <inttypes.h>

/* A GPU kernel numbers the elements of a whole batch with 32 bits. */
static bool check_sizes(const Compiler *c, Error *error)
{
    const Plan *plan = c->plan;
    VEC_EACH (node, c->graph->nodes) {
        int64_t count = shape_count(node->shape);
        if (plan->target.architecture && node->shape.batched &&
            count * plan->batch_size > INT32_MAX)
            return error_at(error, node->position,
                            "a batch of %d values of %s is past the GPU's limit of %d elements; a "
                            "batch size of %" PRId64 " is within it",
                            plan->batch_size, shape_text(c->scratch, node->shape), INT32_MAX,
                            INT32_MAX / count);
    }
    return true;
}

static const char OUTGROWN[] = "the values that it keeps for each sample are too large together";

static bool refuse_resident(const char *why, Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "the resident engine cannot run this model: %s; use engine: auto", why);
}

/* Runs the passes on a plan that so far names only its graph, target and batch size. */
static bool run_passes(Arena *arena, Plan *plan, bool resident, Error *error)
{
    Arena scratch = {0};
    Compiler c = {
        arena, &scratch, plan, resident, .product_of.arena = &scratch, .noted.arena = &scratch};
    plan->indices = index_pool(arena);
    plan->outputs = ARENA_ARRAY(arena, int, plan->graph->outputs.count);
    plan->shadowed = ARENA_ARRAY(arena, bool, plan->graph->state->slots.count);
    plan->engine = ENGINE_LIBRARY;
    bool ok = pass_lower(&c, error) && check_sizes(&c, error);
    if (ok) {
        pass_materialize(&c);
        pass_make_steps(&c);
        pass_fuse(&c);
        pass_protect_state(&c);
        ok = !plan->target.architecture || pass_launch(&c) || refuse_resident(OUTGROWN, error);
    }
    if (ok)
        pass_place(&c);
    arena_free(&scratch);
    return ok;
}

bool plan_compile(Arena *arena, const Graph *graph, Target target, int batch_size, Plan *plan,
                  Error *error)
{
    Graph *rewritten =
        graph_verify(graph, error) ? pass_rewrite(arena, graph, &target, error) : NULL;
    if (!rewritten)
        return false;
    if (target.precision == PRECISION_BF16)
        pass_choose_storage(rewritten);
    graph = rewritten;
    const Plan empty = {.graph = graph, .target = target, .batch_size = batch_size};
    *plan = empty;
    if (target.engine == ENGINE_LIBRARY)
        return run_passes(arena, plan, false, error);
    const char *refusal = resident_target_refusal(&target);
    if (target.engine == ENGINE_RESIDENT)
        return refusal ? refuse_resident(refusal, error) : run_passes(arena, plan, true, error);
    if (!refusal && run_passes(arena, plan, true, error))
        return true;
    /* That engine has large values of its own, so what stopped it may spare the other. */
    *plan = empty;
    VEC_PUSH(arena, plan->notes, refusal ? refusal : OUTGROWN);
    return run_passes(arena, plan, false, error);
}
