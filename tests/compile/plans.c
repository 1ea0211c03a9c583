/* What the compiler makes of whole models: how many launches, on which engine, in how much memory.
 */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "support/programs.h"

static Field digits[] = {REAL_FIELD("x", 28, 28, 1), LABEL_FIELD("y", 10)};

#define STAGE(filters)                                                                             \
    "{type: conv, filters: " #filters                                                              \
    ", kernel: 3, padding: same, activation: relu}, {type: max_pool, size: 2}, "
#define HEAD "flatten, {type: dense, units: 10}"
#define NORMALIZED                                                                                 \
    "{type: conv, filters: 8, kernel: 3, bias: false}, {type: batch_norm, activation: relu}, "

static Program classifier(Arena *arena, const char *layers, int batch_size)
{
    const char *yaml = arena_format(arena,
                                    "model: [%s]\nloss: cross_entropy\nmetrics: [accuracy]\n"
                                    "optimizer: adam\ntrain: {epochs: 1, batch_size: %d}\n",
                                    layers, batch_size);
    return test_program(arena, yaml, FIELDS_OF(digits), 2 * batch_size + 1);
}

typedef struct {
    const char *why, *layers;
    Engine engine;
    int launches, libraries;
} LaunchCase;

static const LaunchCase launch_cases[] = {
    {"a small conv net is a sample launch and an update", STAGE(16) STAGE(32) STAGE(32) HEAD,
     ENGINE_AUTO, 2, 0},
    {"so is one of any kernel, stride and channels",
     "{type: conv, filters: 6, kernel: 5, stride: 2, activation: tanh}, {type: avg_pool, size: 2}, "
     "{type: dropout, rate: 0.1}, " HEAD,
     ENGINE_AUTO, 2, 0},
    {"a wide layer gets a launch of its own, and the rest stays resident",
     "flatten, {type: dense, units: 1568, activation: relu}, {type: dense, units: 10}", ENGINE_AUTO,
     4, 0},
    {"batch norm stays in the sample launch", NORMALIZED HEAD, ENGINE_AUTO, 2, 0},
    {"a very deep net is cut into a few such launches",
     "{type: avg_pool, size: 7}, flatten, {type: dense, units: 10, activation: tanh, repeat: 300}",
     ENGINE_AUTO, 3, 0},
    {"the library engine fuses all that lies between products", STAGE(16) STAGE(32) STAGE(32) HEAD,
     ENGINE_LIBRARY, 24, 11},
    {"a chain of maps adds no launch", "flatten, relu, tanh, sigmoid, {type: dense, units: 10}",
     ENGINE_LIBRARY, 6, 2},
    {"a lone dense layer takes as many", HEAD, ENGINE_LIBRARY, 6, 2},
};

TEST(launch_counts)
{
    for (int i = 0; i < COUNT_OF(launch_cases); i++) {
        const LaunchCase *row = &launch_cases[i];
        Program program = classifier(arena, row->layers, 128);
        Plan plan;
        Error error;
        CHECK_OK(plan_compile(arena, program.train, target_typical_gpu(PRECISION_BF16, row->engine),
                              128, &plan, &error),
                 error);
        int libraries = 0;
        VEC_EACH (launch, plan.launches) {
            libraries += launch->kind == LAUNCH_LIBRARY;
            CHECK(launch->shared_bytes <= plan.target.shared_bytes);
        }
        test_context("%s", row->why);
        CHECK_INT(plan.launches.count, row->launches);
        CHECK_INT(libraries, row->libraries);
        CHECK_INT(plan.engine, row->engine == ENGINE_AUTO ? ENGINE_RESIDENT : ENGINE_LIBRARY);
    }
}

/* Forwards, and for the gradient that comes back through it. */
TEST(a_large_dense_layer_takes_in_an_activation_that_would_be_a_launch)
{
    Program program = classifier(arena,
                                 "flatten, {type: dense, units: 512}, layer_norm, "
                                 "{type: dense, units: 2048, activation: gelu}, "
                                 "{type: dense, units: 512}, layer_norm, {type: dense, units: 10}",
                                 4096);
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program.train, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
                          4096, &plan, &error),
             error);
    int taken = 0;
    VEC_EACH (step, plan.steps)
        taken += step->product.implementation == &grid_dense_implementation &&
                 step->kernel.count == 2048;
    CHECK_INT(taken, 2);
}

/* Layers of one shape share a broadcast of the rate, which must not tie their updates together. */
TEST(each_dense_gradient_runs_its_own_update)
{
    static const char *const schedules[] = {"null", "cosine", "{type: step, every: 9 steps}"};
    for (int i = 0; i < 2 * COUNT_OF(schedules); i++) {
        const char *yaml = arena_format(
            arena,
            "model: [flatten, {type: dense, units: %d, activation: relu, repeat: 5}]\n"
            "loss: mean(output)\noptimizer: {type: adam, schedule: %s}\ntrain: {epochs: 9}\n",
            i % 2 ? 64 : 8, schedules[i / 2]);
        test_context("%s", yaml);
        Program program = test_program(arena, yaml, FIELDS_OF(digits), 1000);
        Plan plan;
        Error error;
        CHECK_OK(plan_compile(arena, program.train,
                              target_typical_gpu(PRECISION_FP32, ENGINE_RESIDENT), 64, &plan,
                              &error),
                 error);
        int updates = 0;
        VEC_EACH (step, plan.steps)
            updates += step->product.gives == GIVES_W && step_has_effect(step);
        CHECK_INT(updates, 5);
    }
}

TEST(what_does_not_qualify_is_explained)
{
    Program program = classifier(arena, STAGE(256) HEAD, 128);
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program.train, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
                          128, &plan, &error),
             error);
    CHECK_CONTAINS(plan_text(&plan, arena),
                   "not resident: conv1: one sample's operands do not fit");

    CHECK(!plan_compile(arena, program.train, target_typical_gpu(PRECISION_BF16, ENGINE_RESIDENT),
                        128, &plan, &error));
    CHECK_CONTAINS(error.message, "test.yaml:1:9: the resident engine cannot run this layer");

    const Target turing = {PRECISION_FP32, ENGINE_AUTO, 75, 40, .shared_bytes = 64 << 10};
    CHECK_OK(plan_compile(arena, classifier(arena, HEAD, 8).train, turing, 8, &plan, &error),
             error);
    CHECK_INT(plan.engine, ENGINE_LIBRARY);
    CHECK_CONTAINS(plan_text(&plan, arena), "compute capability 8.0");
}

TEST(evaluation_opens_no_library_that_training_does_not)
{
    Program program = classifier(
        arena, STAGE(16) "flatten, {type: dense, units: 24}, {type: dense, units: 10}", 128);
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program.eval, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO),
                          4096, &plan, &error),
             error);
    CHECK_INT(plan.launches.count, 2);
}

/* Of any one kernel, in a net where each layer reads all that came before it. */
static int most_loads(Arena *arena, int depth, Target target)
{
    const char *layers = "{type: conv, filters: 8, kernel: 3, name: all0}, ";
    for (int i = 0; i < depth; i++)
        layers = arena_format(arena,
                              "%s batch_norm, {type: conv, filters: 8, kernel: 1, name: new%d}, "
                              "{type: concat, from: [all%d, new%d], name: all%d}, ",
                              layers, i, i, i, i + 1);
    Program program = classifier(arena, arena_format(arena, "%s" HEAD, layers), 8);
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program.eval, target, 8, &plan, &error), error);
    int most = 0;
    VEC_EACH (step, plan.steps) {
        int loads = 0;
        VEC_EACH (instr, step->kernel.instrs)
            loads += instr->kind == INSTR_LOAD;
        most = (int)max64(most, loads);
    }
    return most;
}

TEST(kernels_do_not_grow_with_a_densely_connected_net)
{
    const Target targets[] = {target_cpu(), target_typical_gpu(PRECISION_BF16, ENGINE_LIBRARY)};
    for (int i = 0; i < COUNT_OF(targets); i++)
        CHECK_INT(most_loads(arena, 16, targets[i]), most_loads(arena, 8, targets[i]));
}

/* The gradient of a maximum looks for it among the elements, so they must read the same in every
 * kernel, whatever type they are stored in. */
BACKEND_TEST(a_global_maximum_is_found_again)
{
    Program program = classifier(
        arena,
        "{type: avg_pool, size: 2}, " NORMALIZED
        "{type: max_pool, size: 2}, {type: residual, layers: [{type: conv, filters: 8, kernel: 1}, "
        "{type: batch_norm, activation: relu}]}, global_max_pool, {type: dense, units: 10}",
        8);
    Trial trial = program_trial(arena, &program, program.train);
    Outcome outcome = trial_run(arena, &trial, test_backend(device));
    CHECK_INT(outcome.diverged, -1);
    CHECK(outcome.meters[0] > 0);
}
BACKEND_VARIANT(a_global_maximum_is_found_again, gpu_library_bf16, true, PRECISION_BF16,
                ENGINE_LIBRARY)
BACKEND_VARIANT(a_global_maximum_is_found_again, gpu_resident_bf16, true, PRECISION_BF16,
                ENGINE_RESIDENT)

/* Wide enough for the CPU's gemm, and for a dense gradient of several tiles with a ragged edge. */
BACKEND_TEST(a_wide_layer_trains_as_the_oracle_does)
{
    Program program = test_program(
        arena,
        "model: [flatten, {type: dense, units: 150, activation: tanh}, {type: dense, units: 10}]\n"
        "loss: cross_entropy\noptimizer: {type: sgd, lr: 0.1, momentum: 0.9}\ntrain: {epochs: 1, "
        "batch_size: 4}\n",
        FIELDS_OF(digits), 9);
    Trial trial = program_trial(arena, &program, program.train);
    trial_check(arena, &trial, test_backend(device));
}
