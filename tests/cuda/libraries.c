/* The real libraries' sums on a GPU, against loops on the host. */
#include "base/clock.h"
#include "base/numbers.h"
#include "cuda/problems.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "library/product.h"
#include "support/op_cases.h"
#include "support/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Gpu gpu;
    LibraryCalls calls;
    Bench bench;
} Rig;

static Rig *rig_open(Arena *arena, Precision precision)
{
    Rig *rig = ARENA_NEW(arena, Rig);
    Error error;
    if (!gpu_open(&rig->gpu, 0, precision, ENGINE_LIBRARY, &error))
        test_lacks_gpu(&error);
    if (rig->gpu.target.precision != precision)
        test_skip("the %s has no %s", rig->gpu.name, precision_name(precision));
    rig->calls = library_calls_new(&rig->gpu, NULL);
    rig->bench.gpu = &rig->gpu;
    return rig;
}

static void rig_close(Rig *rig)
{
    bench_free(&rig->bench);
    tuner_finish(&rig->calls.tuner);
    library_calls_free(&rig->calls);
    gpu_close(&rig->gpu);
}

/* Opens the call, and puts the problem's probe on the rig's bench. */
static LibraryCall *pose(Arena *arena, Rig *rig, const Problem *problem)
{
    test_context("%s", problem_text(arena, problem));
    LibraryCall *call = NULL;
    Error error;
    CHECK_OK(library_call_open(&rig->gpu, problem, &call, &error), error);
    VEC_PUSH(arena, rig->calls.calls, call);
    CHECK_OK(bench_prepare(&rig->bench, problem, &error), error);
    return call;
}

static void *download(Arena *arena, Bench *bench, int tensor)
{
    int64_t bytes = probe_bytes(&bench->probe, tensor);
    void *copy = arena_alloc(arena, 1, (size_t)bytes);
    Error error;
    const Operands *at = &bench->operands;
    const CUdeviceptr tensors[] = {at->in[0], at->in[1], at->out, at->bias};
    CHECK_OK(!bytes || gpu_read(bench->gpu, copy, tensors[tensor], bytes, &error), error);
    return copy;
}

/* Replaces the probe's operands by whole numbers from -2 to 2, which no check has seen. */
static void upload_other_numbers(Arena *arena, Bench *bench)
{
    for (int operand = 0; operand < 2; operand++) {
        bool is_bf16 = bench->probe.operands[operand].is_bf16;
        int64_t bytes = probe_bytes(&bench->probe, operand);
        void *values = arena_alloc(arena, 1, (size_t)bytes);
        for (int64_t i = 0; i < bytes / (is_bf16 ? 2 : 4); i++)
            element_store(values, is_bf16, i, (float)(random_scramble(2 * i + operand) % 5) - 2);
        Error error;
        CHECK_OK(gpu_write(bench->gpu, bench->operands.in[operand], values, bytes, &error), error);
    }
}

static const void *solve_on_host(Arena *arena, Bench *bench)
{
    void *wanted = arena_alloc(arena, 1, (size_t)probe_bytes(&bench->probe, 2));
    problem_solve(&bench->probe.problem, download(arena, bench, 0), download(arena, bench, 1),
                  download(arena, bench, 3), wanted);
    return wanted;
}

/* Runs the selected kernel, and gives its largest distance from `wanted`. */
static double run_error(Arena *arena, Bench *bench, LibraryCall *call, const void *wanted)
{
    Error error;
    CHECK_OK(bench_run(bench, call, &error), error);
    const Probe *layout = &bench->probe;
    const void *found = download(arena, bench, 2);
    double worst = 0;
    for (int64_t element = 0; element < probe_elements(layout); element++) {
        int64_t at = probe_locate(layout, element, (int64_t[4]){0});
        float ours = element_load(found, layout->is_bf16, at);
        float right = element_load(wanted, layout->is_bf16, at);
        float distance = isnan(ours) && isnan(right) ? 0 : fabsf(ours - right);
        worst = isnan(distance) ? INFINITY : fmax(worst, distance);
    }
    return worst;
}

static void check_seeded(Arena *arena, Problem (*make)(uint64_t, Precision, int), int scale,
                         int seeds)
{
    const char *setting = getenv("NNTRAIN_TEST_SEEDS");
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
        Rig *rig = rig_open(arena, precision);
        for (long seed = 0; seed < (setting ? strtol(setting, NULL, 10) : seeds); seed++) {
            Arena scratch = {0};
            Problem problem = make((uint64_t)(3 * seed + precision), precision, scale);
            LibraryCall *call = pose(arena, rig, &problem);
            Error error;
            CHECK_OK(tuner_choose(&rig->calls.tuner, call, seed % 8 == 0, &error), error);
            upload_other_numbers(&scratch, &rig->bench);
            double worst =
                run_error(&scratch, &rig->bench, call, solve_on_host(&scratch, &rig->bench));
            if (worst > (call->kernel.transforms ? sqrt(problem_terms(&problem)) / 8 : 0))
                FAIL("%s is off by %g", call->kernel.name, worst);
            arena_free(&scratch);
        }
        rig_close(rig);
    }
}

TEST(products_of_awkward_sizes_are_exact_gpu)
{
    check_seeded(arena, random_matmul_problem, 12, 60);
}

TEST(convolutions_of_awkward_sizes_are_exact_gpu)
{
    check_seeded(arena, random_conv_problem, 6, 30);
}

/* Returns how many of the call's kernels are wrong. The probe must say so of just those. */
static int count_wrong_kernels(Arena *arena, Rig *rig, const Problem *problem)
{
    LibraryCall *call = pose(arena, rig, problem);
    const void *wanted = solve_on_host(arena, &rig->bench);
    int wrong = 0;
    for (int index = 0; index < call->count; index++) {
        Error error;
        if (!call->ops->select(call, index, &error)) {
            printf("%s: kernel %d: %s\n", problem_text(arena, problem), index, error.message);
            continue;
        }
        double on_host = run_error(arena, &rig->bench, call, wanted);
        float on_device = -1;
        CHECK_OK(bench_compare(&rig->bench, &on_device, &error), error);
        CHECK(on_device == on_host);
        if (on_host > 0)
            printf("%s: %s is off by %g\n", problem_text(arena, problem), call->kernel.name,
                   on_host);
        wrong += on_host > 0;
    }
    Error error;
    CHECK_OK(tuner_choose(&rig->calls.tuner, call, true, &error), error);
    CHECK(run_error(arena, &rig->bench, call, wanted) == 0);
    return wrong;
}

TEST(epilogues_are_exact_and_keep_nan_gpu)
{
    static const int sizes[][3] = {{2, 8, 8}, {37, 264, 72}, {130, 64, 520}, {16, 9000, 64}};
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
        Rig *rig = rig_open(arena, precision);
        for (int i = 0; i < 2 * COUNT_OF(sizes); i++) {
            const int *size = sizes[i / 2];
            Problem problem = dense_problem(size[0], size[1], size[2], precision == PRECISION_BF16);
            problem.matmul.result.is_bf16 = precision == PRECISION_BF16 && size[2] >= 64;
            problem.matmul.adds_bias = true;
            problem.matmul.rectifies = i % 2;
            count_wrong_kernels(arena, rig, &problem);

            LibraryCall *call = rig->calls.calls.items[i];
            Error error;
            call->ops->add_reserves(call);
            CHECK_OK(call->ops->select(call, call->count / 2, &error), error);
            CHECK(run_error(arena, &rig->bench, call, solve_on_host(arena, &rig->bench)) == 0);
        }
        rig_close(rig);
    }
}

/* The first choices of cuBLASLt 13.1 drop terms at these sizes on an H200. */
static int count_wrong_at_known_sizes(Arena *arena, Rig *rig)
{
    static const int inputs[] = {15368, 20488, 22536};
    static const int batches[] = {2561, 3073, 4097, 8193, 65537};
    int wrong = 0;
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Problem problem = dense_problem(64, inputs[i], 64, true);
        wrong += count_wrong_kernels(arena, rig, &problem);
    }
    for (int i = 0; i < COUNT_OF(batches); i++) {
        Problem problem =
            dense_gradient_problem(batches[i], batches[i] < 10000 ? 128 : 64, 64, true);
        wrong += count_wrong_kernels(arena, rig, &problem);
    }
    return wrong;
}

TEST(no_split_that_drops_terms_is_offered_gpu)
{
    Rig *rig = rig_open(arena, PRECISION_BF16);
    CHECK_INT(count_wrong_at_known_sizes(arena, rig), 0);
    rig_close(rig);
}

TEST(the_check_alone_catches_a_split_that_drops_terms_gpu)
{
    Rig *rig = rig_open(arena, PRECISION_BF16);
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    Error error;
    CHECK_OK(gpu_need_cublas(&rig->gpu, &error), error);
    rig->gpu.cublas.number = 0; /* a version with no known faults */
    if (count_wrong_at_known_sizes(arena, rig) == 0)
        test_skip("cuBLASLt %s lacks the fault on the %s", rig->gpu.cublas.version, rig->gpu.name);
    rig_close(rig);
}

TEST(our_own_kernel_multiplies_a_matrix_and_a_vector_gpu)
{
    Rig *rig = rig_open(arena, PRECISION_BF16);
    int tried = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Problem problem =
            random_matmul_problem(seed, seed % 2 ? PRECISION_BF16 : PRECISION_FP32, 6);
        if (problem.matmul.rows > 1 && problem.matmul.columns > 1)
            continue;
        LibraryCall *call = pose(arena, rig, &problem);
        call->ops->add_reserves(call);
        Error error;
        CHECK_OK(call->ops->select(call, call->count - 1, &error), error);
        CHECK_CONTAINS(call->kernel.name, "own kernel");
        CHECK(run_error(arena, &rig->bench, call, solve_on_host(arena, &rig->bench)) == 0);
        tried++;
    }
    CHECK(tried >= 10);
    rig_close(rig);
}

/* Prints each kernel's time and error, and holds the fastest to passing. */
static void check_fastest_passes(Arena *arena, Rig *rig, const Problem *problem)
{
    LibraryCall *call = pose(arena, rig, problem);
    printf("%s\n", problem_text(arena, problem));
    double fastest = INFINITY;
    double fastest_right = INFINITY;
    double checking = 0;
    for (int index = 0; index < min64(call->count, 6); index++) {
        Error error;
        if (!call->ops->select(call, index, &error))
            continue;
        double time = bench_time(&rig->bench, call, fastest);
        double start = clock_seconds();
        float worst = 0;
        CHECK_OK(bench_compare(&rig->bench, &worst, &error), error);
        checking = clock_seconds() - start;
        printf(" %.12s%s %.3g/%g;", call->kernel.name, call->kernel.transforms ? "~" : "", time,
               worst);
        fastest = fmin(fastest, time);
        fastest_right = worst == 0 ? fmin(fastest_right, time) : fastest_right;
    }
    printf(" compared in %.2g ms\n", 1e3 * checking);
    if (!isfinite(fastest_right))
        printf("   NONE IS EXACT\n");
    Error error;
    CHECK_OK(tuner_choose(&rig->calls.tuner, call, false, &error), error);
}

TEST(full_sized_layers_have_kernels_that_pass_gpu)
{
    static const ConvLayer layers[] = {
        {128, 224, 8, 64, 7, 2, 1},  {128, 56, 64, 64, 3, 1, 1},  {128, 56, 256, 512, 1, 2, 1},
        {128, 7, 512, 512, 3, 1, 1}, {128, 56, 96, 96, 3, 1, 96}, {128, 28, 256, 256, 3, 1, 32},
        {4, 512, 32, 32, 3, 1, 1},
    };
    for (Precision precision = PRECISION_TF32; precision <= PRECISION_BF16; precision++) {
        Rig *rig = rig_open(arena, precision);
        for (int i = 0; i < COUNT_OF(layers); i++) {
            for (ProblemKind kind = PROBLEM_CONV; kind <= PROBLEM_CONV_GRAD_WEIGHT; kind++) {
                Problem problem = conv_layer_problem(kind, layers[i], precision == PRECISION_BF16);
                check_fastest_passes(arena, rig, &problem);
            }
        }
        for (int i = 0; i < 4; i++) {
            Problem problem = (i % 2 ? dense_gradient_problem : dense_problem)(
                i < 2 ? 512 : 8192, 1024, i < 2 ? 1024 : 4096, precision == PRECISION_BF16);
            check_fastest_passes(arena, rig, &problem);
        }
        rig_close(rig);
    }
}

/* With whole numbers, bf16 rounds only the results, so a single lost term stands out. */
TEST(a_dense_layer_is_right_at_the_sizes_that_cublas_gets_wrong_gpu)
{
    static const struct {
        int batch_size, inputs;
    } cases[] = {{64, 15368}, {4097, 128}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Sketch s = sketch_new(arena);
        Value x = sketch_field(&s, SHAPE(cases[i].inputs), STORAGE_U8);
        Value dy = sketch_field(&s, SHAPE(64), STORAGE_U8);
        int slot = sketch_slot(&s, SLOT_PARAMETER, SHAPE(64, cases[i].inputs), 1);
        Value w = ir_state(s.g, slot);
        Value one = ir_const(s.g, 1);
        Value y = ir_matmul(s.g, ir_sub(s.g, x, one), w);
        Value loss = ir_batch_sum(s.g, ir_sum(s.g, ir_mul(s.g, y, ir_sub(s.g, dy, one)), 0, 1), 0);
        Value gradient = 0;
        ir_gradients(s.g, ir_reshape(s.g, loss, (Shape){0}), &w, 1, &gradient);
        graph_output(s.g, "y", y);
        graph_assign(s.g, slot, gradient);
        Trial trial = trial_new(arena, s.g, cases[i].batch_size, cases[i].batch_size, 3);
        for (int64_t k = 0; k < s.state->floats; k++)
            trial.state[k] = roundf(trial.state[k]);
        trial.tolerance = 4e-3;
        trial.label = arena_format(arena, "%d inputs", cases[i].inputs);
        trial_check(arena, &trial,
                    test_backend((TestDevice){true, PRECISION_BF16, ENGINE_LIBRARY}));
    }
}
