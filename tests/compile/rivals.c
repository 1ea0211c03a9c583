/* Which plans are worth timing against each other, and what a card's rates do to their costs. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/gpu/search.h"
#include "support/programs.h"

#include <math.h>
#include <string.h>

static const Field digits[] = {REAL_FIELD("x", 28, 28, 1), LABEL_FIELD("y", 10)};
static const Field rows[] = {REAL_FIELD("x", 32), LABEL_FIELD("y", 10)};

#define STAGE "{type: conv, filters: 16, kernel: 3, activation: relu}, max_pool, "
#define HIDDEN "{type: dense, units: 64, activation: relu, repeat: 2}, "

static Plan begun(Arena *arena, const char *layers, Fields fields, int batch_size, Engine engine)
{
    const char *yaml = arena_format(arena,
                                    "{model: [%s flatten, {type: dense, units: 10}], loss: "
                                    "cross_entropy, train: {batch_size: %d}}",
                                    layers, batch_size);
    Program program = test_program(arena, yaml, fields, batch_size);
    Plan plan;
    Error error;
    CHECK_OK(plan_begin(arena, program.train, target_typical_gpu(PRECISION_BF16, engine),
                        batch_size, &plan, &error),
             error);
    return plan;
}

static Rivals rivals_of(Plan plan)
{
    Rivals rivals;
    Error error;
    CHECK_OK(plan_find_rivals(&plan, &rivals, &error), error);
    return rivals;
}

static const char *text_of(Arena *arena, Plan plan, Candidate candidate)
{
    Error error;
    CHECK_OK(plan_follow(arena, &plan, candidate, &error), error);
    return plan_text(&plan, arena);
}

TEST(a_clear_winner_or_a_forced_engine_has_no_rivals)
{
    CHECK_INT(rivals_of(begun(arena, STAGE STAGE, FIELDS_OF(digits), 128, ENGINE_AUTO)).count, 1);
    CHECK_INT(rivals_of(begun(arena, HIDDEN, FIELDS_OF(rows), 2048, ENGINE_RESIDENT)).count, 1);
}

TEST(rivals_are_other_plans_and_the_first_is_the_one_searched_for)
{
    Plan plan = begun(arena, HIDDEN, FIELDS_OF(rows), 2048, ENGINE_AUTO);
    Rivals rivals = rivals_of(plan);
    CHECK(rivals.count > 1);
    Plan searched = plan;
    Error error;
    CHECK_OK(plan_search(arena, &searched, &(Candidates){0}, &error), error);
    const char *favourite = text_of(arena, plan, rivals.items[0]);
    CHECK_STRING(favourite, plan_text(&searched, arena));
    for (int i = 1; i < rivals.count; i++) {
        CHECK(rivals.items[i].estimate_us <= 1.4 * rivals.items[0].estimate_us);
        CHECK(strcmp(text_of(arena, plan, rivals.items[i]), favourite) != 0);
    }
}

TEST(a_saved_strategy_that_no_search_would_try_is_refused)
{
    static const Strategy strategies[] = {
        {true, 0, .block_elements = 1024},
        {true, 3, .block_elements = 1024},
        {true, 1 << 20, .block_elements = 1024},
        {true, 1, .block_elements = 1 << 30},
    };
    Plan plan = begun(arena, HIDDEN, FIELDS_OF(rows), 8, ENGINE_AUTO);
    Error error;
    for (int i = 0; i < COUNT_OF(strategies); i++)
        CHECK(!plan_follow(arena, &plan, (Candidate){.strategy = strategies[i]}, &error));
}

TEST(costs_follow_the_cards_own_rates)
{
    static const struct {
        const char *card;
        int architecture, processors;
        double hertz, bytes_per_second;
        double traffic, products; /* their costs for each multiprocessor, against an H100's */
    } cases[] = {
        {"H100", 90, 132, 1.98e9, 3.35e12, 1, 1},
        {"the same, a little slower", 90, 132, 1.9e9, 3.3e12, 1, 1},
        {"H200", 90, 132, 1.98e9, 4.8e12, M_SQRT1_2, 1},
        {"RTX 4090", 89, 128, 2.52e9, 1.008e12, 4, 4},
        {"a driver that does not say", 80, 108, 0, 0, 1, M_SQRT2},
    };
    const Target h100 = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].card);
        Target target = h100;
        target.architecture = cases[i].architecture;
        target.processors = cases[i].processors;
        target_set_rates(&target, cases[i].hertz, cases[i].bytes_per_second);
        CHECK_CLOSE(cost_of_traffic(&target, target.processors) / cost_of_traffic(&h100, 132),
                    cases[i].traffic, 1e-9);
        CHECK_CLOSE(cost_flops_per_us(&h100) / cost_flops_per_us(&target), cases[i].products, 1e-9);
    }
}

TEST(the_terms_of_a_loss_do_not_share_a_wave_with_a_tiled_layer)
{
    static const Field flat[] = {REAL_FIELD("x", 784)};
    Program program = test_program(
        arena,
        "{model: [{type: dense, units: 400, activation: relu}, {type: dense, units: 20, name: "
        "code}], networks: {decoder: {inputs: [z], layers: [{type: dense, units: 400, activation: "
        "relu}, {type: dense, units: 784}]}}, outputs: {copy: decoder(code)}, loss: {fit: "
        "'mse(copy, x)', size: 'mean(code * code)'}, train: {batch_size: 128}}",
        FIELDS_OF(flat), 128);
    Plan plan;
    Error error;
    Candidate tiled = {ENGINE_AUTO, .strategy = {true, 1, MOST_BLOCK_ELEMENTS, .tiled = true}};
    CHECK_OK(plan_begin(arena, program.train, target_typical_gpu(PRECISION_TF32, ENGINE_AUTO), 128,
                        &plan, &error) &&
                 plan_follow(arena, &plan, tiled, &error),
             error);
    for (int i = 1; i < plan.launches.count; i++)
        CHECK(plan.launches.items[i].wave > plan.launches.items[i - 1].wave);
}
