/* Seeded random graphs and models against the oracle. NNTRAIN_TEST_SEEDS sets how many to try. */
#include "support/random_graphs.h"

#include <stdlib.h>

typedef Trial TrialMaker(Arena *arena, uint64_t seed);

static void check_seeds(TestDevice device, TrialMaker *make, uint64_t cpu_seeds, double tolerance)
{
    /* A GPU takes half a second to compile each. */
    uint64_t seeds = device.gpu ? 8 : cpu_seeds;
    const char *wanted = getenv("NNTRAIN_TEST_SEEDS");
    if (wanted)
        seeds = strtoull(wanted, NULL, 10);
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        test_context("seed %llu", (unsigned long long)seed);
        Arena arena = {0};
        Trial trial = make(&arena, seed);
        trial.tolerance = tolerance;
        trial.convolves_in_tf32 =
            device.precision == PRECISION_TF32 && device.engine == ENGINE_RESIDENT;
        Backend *backend = test_backend(device);
        /* A batch this small would always get a block for each row. */
        if (device.gpu && seed % 2 == 0)
            backend->target.block_rows = seed % 4 ? 2 : 4;
        trial_check(&arena, &trial, backend);
        arena_free(&arena);
    }
}

BACKEND_TEST(random_graphs)
{
    check_seeds(device, random_graph_trial, 200, 1e-3);
}

BACKEND_TEST(random_models)
{
    /* Rounded products flip a few relus and pool winners, each of which moves a whole gradient. */
    static const double tolerances[] = {
        [PRECISION_FP32] = 1e-4, [PRECISION_TF32] = 0.05, [PRECISION_BF16] = 0.2};
    check_seeds(device, random_model_trial, 80, tolerances[device.precision]);
}
BACKEND_VARIANT(random_models, gpu_library_tf32, true, PRECISION_TF32, ENGINE_LIBRARY)
BACKEND_VARIANT(random_models, gpu_library_bf16, true, PRECISION_BF16, ENGINE_LIBRARY)
BACKEND_VARIANT(random_models, gpu_resident_tf32, true, PRECISION_TF32, ENGINE_RESIDENT)
BACKEND_VARIANT(random_models, gpu_resident_bf16, true, PRECISION_BF16, ENGINE_RESIDENT)
