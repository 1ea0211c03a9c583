/* Checking and choosing kernels, with a mock GPU and a mock library whose kernels have flaws. */
#include "library/tune.h"
#include "base/numbers.h"
#include "cuda/mock_gpu.h"
#include "cuda/problems.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    SOUND,
    DROPS_LAST_TERM,
    MISSES_LAST_ELEMENT, /* leaves it unwritten */
    ONE_OFF,             /* in one element */
    SLIGHTLY_OFF,        /* as rounding within the kernel would make it */
    CANNOT_BUILD,
    CANNOT_RUN,
} Flaw;

typedef struct {
    int milliseconds; /* 0 ends a list */
    Flaw flaw;
    bool transforms, is_greedy, is_reserve;
} MockKernel;

typedef struct {
    LibraryCall call;
    const MockKernel *kernels, *selected;
} MockCall;

static bool mock_select(LibraryCall *call, int index, Error *error)
{
    MockCall *mock = (MockCall *)call;
    const MockKernel *kernel = mock->selected = &mock->kernels[index];
    call->kernel = (LibraryKernel){"a kernel", kernel->is_greedy ? MAX_WORKSPACE_BYTES + 1 : 0,
                                   kernel->transforms};
    return kernel->flaw != CANNOT_BUILD || error_set(error, STATUS_SYSTEM, "cannot build");
}

static void solve_with_flaw(Problem problem, Flaw flaw, const Operands *operands)
{
    Probe layout = problem_probe(&problem);
    void *result = device_pointer(operands->out);
    int64_t last = probe_locate(&layout, probe_elements(&layout) - 1, (int64_t[4]){0});
    float before = element_load(result, layout.is_bf16, last);
    if (flaw == DROPS_LAST_TERM)
        problem.matmul.terms--;
    problem_solve(&problem, device_pointer(operands->in[0]), device_pointer(operands->in[1]),
                  device_pointer(operands->bias), result);
    float right = element_load(result, layout.is_bf16, last);
    const float values[] = {[SOUND] = right,
                            [DROPS_LAST_TERM] = right,
                            [MISSES_LAST_ELEMENT] = before,
                            [ONE_OFF] = right + 1,
                            [SLIGHTLY_OFF] = right + 0.25F};
    element_store(result, layout.is_bf16, last, values[flaw]);
}

static bool mock_run(LibraryCall *call, const Operands *operands, CUstream stream, Error *error)
{
    (void)stream;
    const MockKernel *kernel = ((MockCall *)call)->selected;
    if (kernel->flaw == CANNOT_RUN)
        return error_set(error, STATUS_SYSTEM, "cannot run");
    mock_gpu.milliseconds = (float)kernel->milliseconds;
    solve_with_flaw(call->problem, kernel->flaw, operands);
    return true;
}

static void mock_add_reserves(LibraryCall *call)
{
    while (((MockCall *)call)->kernels[call->count].is_reserve)
        call->count++;
}

static MockCall mock_call(Problem problem, const MockKernel *kernels)
{
    static const LibraryOps ops = {mock_select, mock_run, .add_reserves = mock_add_reserves};
    MockCall mock = {{&ops, "mock library", .problem = problem}, .kernels = kernels};
    while (kernels[mock.call.count].milliseconds > 0 && !kernels[mock.call.count].is_reserve)
        mock.call.count++;
    return mock;
}

static float probe_with_flaw(Bench *bench, const Problem *problem, Flaw flaw)
{
    const MockKernel kernels[2] = {{1, .flaw = flaw}};
    MockCall mock = mock_call(*problem, kernels);
    Error error;
    float worst = -1;
    CHECK_OK(mock_select(&mock.call, 0, &error) && bench_run(bench, &mock.call, &error) &&
                 bench_compare(bench, &worst, &error),
             error);
    return worst;
}

TEST(a_probe_passes_the_right_result_and_no_other)
{
    Gpu gpu = mock_gpu_open(PRECISION_BF16);
    Bench bench = {.gpu = &gpu};
    for (uint64_t seed = 0; seed < 80; seed++) {
        Precision precision = seed / 2 % 2 ? PRECISION_BF16 : PRECISION_FP32;
        Problem problem =
            (seed % 2 ? random_conv_problem : random_matmul_problem)(seed, precision, 1);
        test_context("%s", problem_text(arena, &problem));
        Error error;
        CHECK_OK(bench_prepare(&bench, &problem, &error), error);
        CHECK(probe_with_flaw(&bench, &problem, SOUND) == 0);
        CHECK(probe_with_flaw(&bench, &problem, seed % 3 ? ONE_OFF : MISSES_LAST_ELEMENT) >= 1);
        if (problem.kind == PROBLEM_MATMUL)
            CHECK(probe_with_flaw(&bench, &problem, DROPS_LAST_TERM) == 1);
    }
    bench_free(&bench);
    gpu_close(&gpu);
}

TEST(one_term_counts_even_where_a_bf16_result_cannot_hold_most_sums)
{
    Gpu gpu = mock_gpu_open(PRECISION_BF16);
    Bench bench = {.gpu = &gpu};
    Problem problem = dense_gradient_problem(400001, 4, 4, true);
    problem.matmul.result.is_bf16 = true;
    Error error;
    CHECK_OK(bench_prepare(&bench, &problem, &error), error);
    CHECK(probe_with_flaw(&bench, &problem, SOUND) == 0);
    CHECK(probe_with_flaw(&bench, &problem, DROPS_LAST_TERM) > 0);
    bench_free(&bench);
    gpu_close(&gpu);
}

/* One start of the program. */
typedef struct {
    const MockKernel *kernels;
    const char *earlier, *cache;
    bool may_time, narrows;
    int64_t memory_limit;

    int chosen; /* -1 for a failure */
    const char *choices;
    Error error;
} Start;

static Start start(Arena *arena, Start s)
{
    Gpu gpu = mock_gpu_open(s.narrows ? PRECISION_BF16 : PRECISION_TF32);
    mock_gpu.memory_limit = s.memory_limit;
    if (s.cache)
        setenv("XDG_CACHE_HOME", s.cache, 1);
    Problem problem = dense_problem(3, 400, 5, s.narrows);
    problem.matmul.result.is_bf16 = s.narrows;
    MockCall mock = mock_call(problem, s.kernels);
    mock.call.may_round_parts = s.narrows;
    Tuner tuner = tuner_new(&gpu, s.earlier);
    bool ok = tuner_choose(&tuner, &mock.call, s.may_time, &s.error);
    tuner_finish(&tuner);
    CHECK_INT(mock_gpu.live_allocations, 0);
    s.chosen = ok ? (int)(mock.selected - s.kernels) : -1;
    s.choices = arena_string(arena, text_string(&tuner.choices));
    gpu_close(&gpu);
    return s;
}

#define KERNELS(...) ((const MockKernel[]){__VA_ARGS__, {0}})
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

TEST(the_fastest_kernel_that_is_right_is_chosen_and_a_warm_start_runs_nothing)
{
    const struct {
        const char *why;
        Start start;
        int chosen;
    } cases[] = {
        {"untimed, the first", {KERNELS({2}, {1})}, 0},
        {"timed, the fastest", {KERNELS({3}, {1}, {2}), .may_time = true}, 1},
        {"noise does not decide", {KERNELS({100}, {99}), .may_time = true}, 0},
        {"a wrong first choice", {KERNELS({1, DROPS_LAST_TERM}, {2})}, 1},
        {"a wrong fastest", {KERNELS({3}, {1, DROPS_LAST_TERM}, {2}), .may_time = true}, 2},
        {"failures", {KERNELS({1, CANNOT_BUILD}, {1, CANNOT_RUN}, {3}, {2}), .may_time = true}, 3},
        {"only a transform may round",
         {KERNELS({1, SLIGHTLY_OFF}, {2, SLIGHTLY_OFF, .transforms = true}, {3})},
         1},
        {"a transform may not be wrong",
         {KERNELS({1, DROPS_LAST_TERM, .transforms = true}, {2})},
         1},
        {"a huge workspace comes last", {KERNELS({1, .is_greedy = true}, {2})}, 1},
        {"a reserve", {KERNELS({1, ONE_OFF}, {9, .is_reserve = true})}, 1},
        {"nothing but reserves", {KERNELS({9, .is_reserve = true})}, 0},
        {"a right reserve beats rounded partial sums",
         {KERNELS({1, ONE_OFF}, {9, .is_reserve = true}), .narrows = true},
         1},
        {"which are the last resort",
         {KERNELS({1, MISSES_LAST_ELEMENT}, {1, ONE_OFF}), .narrows = true},
         1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Start s = cases[i].start;
        s.cache = arena_format(arena, "%s/%d", test_folder(), i);
        CHECK_INT(start(arena, s).chosen, cases[i].chosen);
        CHECK(mock_gpu.comparisons > 0);
        CHECK_INT(start(arena, s).chosen, cases[i].chosen);
        CHECK_INT(mock_gpu.allocations + mock_gpu.comparisons + mock_gpu.timings, 0);
    }
}

TEST(a_repeat_and_a_resume_keep_the_first_choice)
{
    Start first = start(arena, (Start){KERNELS({2}, {1}), .may_time = true});
    CHECK_INT(first.chosen, 1);
    Start later = {KERNELS({1}, {2}), .may_time = true};
    CHECK_STRING(start(arena, later).choices, first.choices);

    later.earlier = first.choices;
    later.cache = arena_format(arena, "%s/another-machine", test_folder());
    CHECK_STRING(start(arena, later).choices, first.choices);
    CHECK_INT(mock_gpu.timings, 0);
    CHECK_INT(mock_gpu.comparisons, 1);
}

TEST(a_saved_choice_that_is_wrong_or_unknown_is_dropped)
{
    const char *choices = start(arena, (Start){KERNELS({2}, {1}), .may_time = true}).choices;
    Start resume = {KERNELS({2}, {1, ONE_OFF}), choices,
                    arena_format(arena, "%s/new", test_folder())};
    CHECK_INT(start(arena, resume).chosen, 0);
    static const char *const indices[] = {"7", "-3", "99999999999999999999"};
    for (int i = 0; i < COUNT_OF(indices); i++) {
        resume.earlier =
            arena_format(arena, "%.*s=%s ", (int)strcspn(choices, "="), choices, indices[i]);
        CHECK_INT(start(arena, resume).chosen, 0);
    }
}

TEST(without_a_cache_every_start_checks_and_none_times)
{
    Start s = {KERNELS({1, ONE_OFF}, {3}, {2}), .cache = test_file(arena, "not-a-folder", "", 0),
               .may_time = true};
    for (int i = 0; i < 2; i++) {
        CHECK_INT(start(arena, s).chosen, 1);
        CHECK_INT(mock_gpu.comparisons, 2);
        CHECK_INT(mock_gpu.timings, 0);
    }
}

TEST(no_kernel_runs_that_is_wrong_or_could_not_be_checked)
{
    Start cramped = start(arena, (Start){KERNELS({2}, {1}), .may_time = true, .memory_limit = 100});
    CHECK_INT(cramped.chosen, -1);
    CHECK_CONTAINS(cramped.error.message, "out of memory");
    CHECK_INT(start(arena, (Start){cramped.kernels, .may_time = true}).chosen, 1);

    Start wrong = start(arena, (Start){KERNELS({1, ONE_OFF}),
                                       .cache = arena_format(arena, "%s/new", test_folder())});
    CHECK_INT(wrong.chosen, -1);
    CHECK_CONTAINS(wrong.error.message, "mock library has no kernel that gets it right");
    CHECK_CONTAINS(wrong.error.message, "is off by 1");
}
