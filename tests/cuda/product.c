/* The problems that a plan's products pose. */
#include "library/product.h"
#include "compile/gpu/launch.h"
#include "compile/kernel.h"
#include "support/random_graphs.h"

static void check_covers_buffers(Arena *arena, const Plan *plan, const Product *product)
{
    LibraryProduct bound;
    Problem problem = product_problem(plan, product, &bound);
    test_context("%s", problem_text(arena, &problem));
    Probe probe = problem_probe(&problem);
    const int buffers[] = {bound.in[0], bound.in[1], bound.out, bound.bias};
    for (int i = 0; i < 1 + product_arity(product); i++)
        CHECK_INT(probe_bytes(&probe, i), buffer_bytes(plan, &plan->buffers.items[buffers[i]]));
}

TEST(a_problem_spans_just_the_buffers_of_its_product)
{
    int checked = 0;
    for (int seed = 0; seed < 30; seed++) {
        Trial trial = random_model_trial(arena, (uint64_t)seed);
        Target target = target_typical_gpu((Precision)(seed % 3), ENGINE_LIBRARY);
        Plan plan;
        Error error;
        CHECK_OK(
            plan_compile(arena, trial.graph, target, (int)trial.cursor.batch_size, &plan, &error),
            error);
        VEC_EACH (launch, plan.launches) {
            if (launch->kind != LAUNCH_LIBRARY)
                continue;
            check_covers_buffers(arena, &plan, &plan.steps.items[launch->steps.items[0]].product);
            checked++;
        }
    }
    CHECK(checked >= 100);
}
