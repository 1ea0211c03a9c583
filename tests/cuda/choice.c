/* Which plan a job gets where no race decides. This needs no GPU. */
#include "choice.h"
#include "base/file.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/search.h"
#include "race.h"
#include "support/programs.h"

#include <stdlib.h>
#include <unistd.h>

static const Field rows[] = {REAL_FIELD("x", 32), LABEL_FIELD("y", 10)};
static const Field photos[] = {REAL_FIELD("x", 64, 64, 3), LABEL_FIELD("y", 10)};

#define SMALL "{type: dense, units: 48, activation: relu, repeat: 2}"
#define LARGE "{type: conv, filters: 128, kernel: 3, activation: relu, repeat: 4}, global_avg_pool"

static Routine routine_of(Arena *arena, const char *layers, Fields fields, int batch_size)
{
    const char *yaml = arena_format(
        arena,
        "{model: [%s, {type: dense, units: 10}], loss: cross_entropy, train: {batch_size: %d}}",
        layers, batch_size);
    return (Routine){test_program(arena, yaml, fields, batch_size).train, .batch_size = batch_size};
}

static Plan favourite(Arena *arena, Routine routine)
{
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, routine.graph, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
                          routine.batch_size, &plan, &error),
             error);
    return plan;
}

/* `tuning` is a checkpoint's, or NULL, and becomes this run's. */
static Plan chosen(Arena *arena, Routine routine, bool in_sweep, const char **tuning)
{
    CudaBackend b = {
        .base.target = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
        .gpu.name = "a card",
        .job = {.routines = &routine, 1, .tuning = *tuning, .trains = true, .batches = 100},
        .has_neighbours = in_sweep};
    Plan plan;
    Error error;
    CHECK_OK(choice_make_plans(&b, &plan, &error), error);
    b.base.plans = &plan;
    *tuning = choice_text(&b);
    arena_adopt(arena, &b.gpu.arena);
    return plan;
}

TEST(a_small_replica_is_packed_and_stays_so_when_it_resumes_alone)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    Routine routine = routine_of(arena, SMALL, FIELDS_OF(rows), 256);
    const char *tuning = NULL;
    Plan packed = chosen(arena, routine, true, &tuning);
    CHECK(packed.strategy.block_rows >= 4 * favourite(arena, routine).strategy.block_rows);
    CHECK_INT(packed.launches.count, 2);
    CHECK_INT(packed.launches.items[0].twins, 0);

    const char *text = plan_text(&packed, arena);
    Plan cached = chosen(arena, routine, true, &(const char *){NULL});
    CHECK_STRING(plan_text(&cached, arena), text);
    Plan resumed = chosen(arena, routine, false, &tuning);
    CHECK_STRING(plan_text(&resumed, arena), text);
}

TEST(other_replicas_have_the_plan_of_a_lone_run)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    const Routine routines[] = {
        routine_of(arena, SMALL, FIELDS_OF(rows), 32),
        routine_of(arena, "{type: conv, filters: 8, kernel: 3}, flatten", FIELDS_OF(photos), 128)};
    for (int i = 0; i < 2; i++) {
        Plan alone = favourite(arena, routines[i]);
        Plan replica = chosen(arena, routines[i], true, &(const char *){NULL});
        CHECK_STRING(plan_text(&replica, arena), plan_text(&alone, arena));
    }
}

/* A race would have settled the choice, which takes the cache's lock. */
TEST(a_short_run_of_a_large_model_times_no_rivals)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    Routine routine = routine_of(arena, LARGE, FIELDS_OF(photos), 64);
    Plan alone = favourite(arena, routine);
    Plan plan = chosen(arena, routine, false, &(const char *){NULL});
    CHECK_STRING(plan_text(&plan, arena), plan_text(&alone, arena));
    CHECK(access(path_join(arena, test_folder(), "nntrain/plan.lock"), F_OK) != 0);
}

static int count_entrants(Arena *arena, Routine routine)
{
    Plan plan;
    Plan entrants[MOST_RIVALS];
    Rivals rivals;
    Error error;
    CHECK_OK(plan_begin(arena, routine.graph, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
                        routine.batch_size, &plan, &error) &&
                 plan_find_rivals(&plan, &rivals, &error),
             error);
    CHECK(rivals.count > 1);
    return race_admit(arena, &plan, &rivals, entrants);
}

TEST(rivals_that_are_slow_to_compile_are_not_timed)
{
    const char *deep = "{type: sequence, repeat: 40, layers: [{type: dense, units: 48}, {type: "
                       "batch_norm, activation: relu}]}";
    CHECK(count_entrants(arena, routine_of(arena, SMALL, FIELDS_OF(rows), 2048)) > 1);
    CHECK(count_entrants(arena, routine_of(arena, deep, FIELDS_OF(rows), 2048)) < 2);
}
