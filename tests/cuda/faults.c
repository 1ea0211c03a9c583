/* cuBLASLt's published faults, and one that it does not rule out, played by a mock of the library.
 */
#include "base/numbers.h"
#include "cuda/mock_gpu.h"
#include "cuda/problems.h"
#include "library/matmul.h"
#include "library/product.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the library decides the parameters. */

/* The mock offers algorithm 66 with these splits, and perhaps an algorithm without any. */
static int offered_splits;
static bool offers_unsplit;
static Problem posed;
/* What its operation has been told, and whether its relu turns NaN into zero. */
static cublasLtEpilogue_t epilogue;
static const void *bias;
static bool loses_nan;

/* An algorithm's words are its settings, by attribute. */
static cublasStatus_t offer(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                            cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                            cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                            cublasLtMatmulPreference_t wish, int room,
                            cublasLtMatmulHeuristicResult_t *choices, int *count)
{
    if (posed.matmul.rows == 1 || posed.matmul.columns == 1)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    choices[0].algo.data[CUBLASLT_ALGO_CONFIG_ID] = 66;
    choices[0].algo.data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = (uint64_t)offered_splits;
    choices[1].algo.data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = 1;
    *count = offers_unsplit ? 2 : 1;
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t get_setting(const cublasLtMatmulAlgo_t *algo,
                                  cublasLtMatmulAlgoConfigAttributes_t attribute, void *value,
                                  size_t size, size_t *written)
{
    *(int32_t *)value = (int32_t)algo->data[attribute];
    *written = size;
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set_setting(cublasLtMatmulAlgo_t *algo,
                                  cublasLtMatmulAlgoConfigAttributes_t attribute, const void *value,
                                  size_t size)
{
    algo->data[attribute] = *(const uint32_t *)value;
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t set_operation(cublasLtMatmulDesc_t operation,
                                    cublasLtMatmulDescAttributes_t attribute, const void *value,
                                    size_t size)
{
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE)
        memcpy(&epilogue, value, size);
    if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER)
        memcpy(&bias, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

/* Each split takes whole stages of 64 terms, as many as cover terms / splits rounded down. */
static cublasStatus_t multiply(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                               const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                               const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                               const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                               cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algo,
                               void *workspace, size_t workspace_bytes, cudaStream_t stream)
{
    int64_t splits = (int64_t)algo->data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM];
    Problem done = posed;
    done.matmul.terms =
        min64(posed.matmul.terms, round_up(posed.matmul.terms / splits, 64) * splits);
    done.matmul.adds_bias = epilogue & CUBLASLT_EPILOGUE_BIAS;
    done.matmul.rectifies = epilogue & CUBLASLT_EPILOGUE_RELU;
    problem_solve(&done, b, a, bias, d);
    float *result = d;
    if (loses_nan && done.matmul.rectifies)
        for (int64_t i = 0; i < done.matmul.rows * done.matmul.columns; i++)
            result[i] = fmaxf(result[i], 0);
    return CUBLAS_STATUS_SUCCESS;
}

#define SUCCEEDS(name, ...)                                                                        \
    static cublasStatus_t name(__VA_ARGS__)                                                        \
    {                                                                                              \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }

SUCCEEDS(destroy, cublasLtHandle_t handle)
SUCCEEDS(create_operation, cublasLtMatmulDesc_t *operation, cublasComputeType_t arithmetic,
         cudaDataType_t scale)
SUCCEEDS(create_layout, cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
         uint64_t columns, int64_t pitch)
SUCCEEDS(create_wish, cublasLtMatmulPreference_t *wish)
SUCCEEDS(set_wish, cublasLtMatmulPreference_t wish, cublasLtMatmulPreferenceAttributes_t attribute,
         const void *value, size_t size)
SUCCEEDS(destroy_wish, cublasLtMatmulPreference_t wish)
SUCCEEDS(check_algorithm, cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
         cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
         cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *algo,
         cublasLtMatmulHeuristicResult_t *result)

/* NOLINTEND(misc-unused-parameters) */

static Gpu gpu_with_cublas(int version)
{
    Gpu gpu = mock_gpu_open(PRECISION_BF16);
    gpu.cublas_handle = (cublasLtHandle_t)&posed;
    gpu.cublas = (Cublas){
        arena_format(&gpu.arena, "%d", version),
        version,
        .cublasLtDestroy = destroy,
        .cublasLtMatmulDescCreate = create_operation,
        .cublasLtMatmulDescSetAttribute = set_operation,
        .cublasLtMatrixLayoutCreate = create_layout,
        .cublasLtMatmulPreferenceCreate = create_wish,
        .cublasLtMatmulPreferenceSetAttribute = set_wish,
        .cublasLtMatmulPreferenceDestroy = destroy_wish,
        .cublasLtMatmulAlgoGetHeuristic = offer,
        .cublasLtMatmulAlgoConfigGetAttribute = get_setting,
        .cublasLtMatmulAlgoConfigSetAttribute = set_setting,
        .cublasLtMatmulAlgoCheck = check_algorithm,
        .cublasLtMatmul = multiply,
    };
    return gpu;
}

/* The name of the kernel that the tuner picks for the posed problem. */
static const char *chosen_kernel(Gpu *gpu)
{
    Tuner tuner = tuner_new(gpu, NULL);
    LibraryCall *call = NULL;
    Error error;
    CHECK_OK(matmul_open(gpu, &posed, &call, &error) && tuner_choose(&tuner, call, false, &error),
             error);
    const char *name = call->kernel.name;
    tuner_finish(&tuner);
    call->ops->free(call);
    return name;
}

TEST(the_faults_of_cublas_are_avoided)
{
    static const struct {
        const char *why;
        int version, rows, inputs, units, splits;
        const char *chosen;
        int checks;
        bool all_split;
    } cases[] = {
        {"a split that divides stays", 130100, 2, 15360, 3, 12, "splits 12)", .checks = 1},
        {"one that drops terms is lowered", 130100, 2, 15368, 3, 12, "splits 11)", .checks = 1},
        {"as far as needed", 130100, 2, 4097, 3, 2, "66 (tile 0, stages 0, option 0, splits 1)",
         .checks = 1},
        {"in a version not known for it, the check finds it", 120400, 2, 15368, 3, 12,
         "algorithm 0", .checks = 2},
        {"and if all on offer are split, one is tried whole", 120400, 2, 15368, 4, 12,
         "66 (tile 0, stages 0, option 0, splits 1)", 2, .all_split = true},
        {"one unit", 130500, 5, 100, 1, 1, "own kernel", .checks = 1},
        {"one row", 130500, 1, 100, 5, 1, "own kernel", .checks = 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Gpu gpu = gpu_with_cublas(cases[i].version);
        posed = dense_problem(cases[i].rows, cases[i].inputs, cases[i].units, true);
        offered_splits = cases[i].splits;
        offers_unsplit = !cases[i].all_split;
        CHECK_CONTAINS(chosen_kernel(&gpu), cases[i].chosen);
        CHECK_INT(mock_gpu.comparisons, cases[i].checks);
        gpu_close(&gpu);
    }
}

TEST(a_relu_that_loses_nan_gives_way_to_our_own)
{
    for (int loses = 0; loses < 2; loses++) {
        test_context("loses NaN: %d", loses);
        Gpu gpu = gpu_with_cublas(130500 + loses);
        posed = dense_problem(6, 16, 8, true);
        posed.matmul.adds_bias = posed.matmul.rectifies = true;
        offered_splits = 1;
        loses_nan = loses;
        chosen_kernel(&gpu);
        CHECK_INT(epilogue, loses ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_RELU_BIAS);
        CHECK_INT(mock_gpu.comparisons, 1 + loses);
        gpu_close(&gpu);
    }
}

TEST(library_calls_take_turns_only_where_overlap_is_unsafe)
{
    static const struct {
        int architecture, version;
        bool serial;
    } cases[] = {{100, 120800, true}, {103, 130100, true},  {110, 130300, true},
                 {90, 130100, false}, {120, 130100, false}, {100, 130400, false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("sm_%d, cuBLAS %d", cases[i].architecture, cases[i].version);
        Gpu gpu = gpu_with_cublas(cases[i].version);
        gpu.target.architecture = cases[i].architecture;
        CHECK_INT(library_calls_are_serial(&gpu), cases[i].serial);
        gpu_close(&gpu);
    }
}
