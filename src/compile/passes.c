#include "compile/passes.h"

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

bool passes_run(Arena *arena, Plan *plan, Table *too_large, Error *error)
{
    Arena scratch = {0};
    Compiler c = {
        arena, &scratch, plan, too_large, .product_of.arena = &scratch, .noted.arena = &scratch};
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
    }
    if (ok && plan->target.architecture) {
        pass_schedule(&c);
        ok =
            pass_launch(&c) ||
            error_set(error, STATUS_INPUT,
                      "the resident engine cannot run this model: the values that it keeps are too "
                      "large together; use engine: auto");
    }
    if (ok)
        pass_place(&c);
    arena_free(&scratch);
    return ok;
}
