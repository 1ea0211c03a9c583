/* cuBLASLt is column-major, so it sees every matrix transposed, and computes right^T x left^T. */
#include "library/matmul.h"

#include "ir/state.h"
#include "library/faults.h"
#include "library/own.h"

enum { MOST_CHOICES = 8, WORKSPACE_BYTES = 32 << 20 };
/* In bytes, of an operand. The least aligned is a slot's shadow. */
enum { ALIGNMENT = STATE_ALIGN * 2 };

typedef struct {
    LibraryCall call;
    Gpu *gpu;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t left, right, result;

    /* The heuristic's choices. The reserves are each of these unsplit and without its relu, and
     * then our own kernel. */
    cublasLtMatmulHeuristicResult_t choices[MOST_CHOICES];
    int choice_count;
    cublasLtMatmulHeuristicResult_t selected;
    CUfunction own;      /* NULL unless that is selected */
    CUfunction own_relu; /* NULL unless that follows what is selected */
} Matmul;

#define TRY(function, ...) check(m->gpu, m->gpu->cublas.function(__VA_ARGS__), error)
#define SET(function, object, attribute, value)                                                    \
    TRY(function, object, attribute, &(value), sizeof(value))

static bool check(const Gpu *gpu, cublasStatus_t status, Error *error)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set(error, STATUS_SYSTEM, "cuBLASLt %s failed: %s", gpu->cublas.version,
                     gpu->cublas.cublasLtGetStatusString(status));
}

static bool describe_matrix(Matmul *m, const Matrix *matrix, int64_t rows, int64_t columns,
                            cublasLtMatrixLayout_t *layout, Error *error)
{
    const int32_t batches = (int32_t)m->call.problem.matmul.batches;
    if (!TRY(cublasLtMatrixLayoutCreate, layout, matrix->is_bf16 ? CUDA_R_16BF : CUDA_R_32F,
             (uint64_t)(matrix->transposed ? rows : columns),
             (uint64_t)(matrix->transposed ? columns : rows), matrix->pitch))
        return false;
    return batches == 1 || (SET(cublasLtMatrixLayoutSetAttribute, *layout,
                                CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches) &&
                            SET(cublasLtMatrixLayoutSetAttribute, *layout,
                                CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix->batch_stride));
}

static bool set_epilogue(Matmul *m, bool rectifies, Error *error)
{
    const cublasLtEpilogue_t epilogue =
        rectifies ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    return !m->call.problem.matmul.adds_bias || SET(cublasLtMatmulDescSetAttribute, m->operation,
                                                    CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
}

static bool set_bias(Matmul *m, CUdeviceptr bias, Error *error)
{
    return !m->call.problem.matmul.adds_bias || SET(cublasLtMatmulDescSetAttribute, m->operation,
                                                    CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
}

/* The heuristic reads the bias's alignment from its address, which until a run is only that. */
static bool describe(Matmul *m, Error *error)
{
    const MatmulProblem *p = &m->call.problem.matmul;
    const cublasOperation_t of_a = p->right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t of_b = p->left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasComputeType_t arithmetic = m->gpu->target.precision == PRECISION_TF32
                                         ? CUBLAS_COMPUTE_32F_FAST_TF32
                                         : CUBLAS_COMPUTE_32F;
    return TRY(cublasLtMatmulDescCreate, &m->operation, arithmetic, CUDA_R_32F) &&
           SET(cublasLtMatmulDescSetAttribute, m->operation, CUBLASLT_MATMUL_DESC_TRANSA, of_a) &&
           SET(cublasLtMatmulDescSetAttribute, m->operation, CUBLASLT_MATMUL_DESC_TRANSB, of_b) &&
           set_epilogue(m, p->rectifies, error) && set_bias(m, ALIGNMENT, error) &&
           describe_matrix(m, &p->left, p->rows, p->terms, &m->left, error) &&
           describe_matrix(m, &p->right, p->terms, p->columns, &m->right, error) &&
           describe_matrix(m, &p->result, p->rows, p->columns, &m->result, error);
}

static bool list_choices(Matmul *m, Error *error)
{
    const uint64_t workspace = WORKSPACE_BYTES;
    const uint32_t alignment = ALIGNMENT;
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE; /* split sums stay fp32 */
    const Cublas *cublas = &m->gpu->cublas;
    cublasLtMatmulPreference_t preference = NULL;
    if (!TRY(cublasLtMatmulPreferenceCreate, &preference))
        return false;
#define PREFER(attribute, value)                                                                   \
    SET(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_##attribute, value)
    bool ok = PREFER(MAX_WORKSPACE_BYTES, workspace) && PREFER(REDUCTION_SCHEME_MASK, reductions) &&
              PREFER(MIN_ALIGNMENT_A_BYTES, alignment) && PREFER(MIN_ALIGNMENT_B_BYTES, alignment);
#undef PREFER
    if (ok) {
        cublasStatus_t status = cublas->cublasLtMatmulAlgoGetHeuristic(
            m->gpu->cublas_handle, m->operation, m->right, m->left, m->result, m->result,
            preference, MOST_CHOICES, m->choices, &m->choice_count);
        if (status == CUBLAS_STATUS_NOT_SUPPORTED)
            m->choice_count = 0;
        else
            ok = check(m->gpu, status, error);
    }
    cublas->cublasLtMatmulPreferenceDestroy(preference);
    m->call.count = m->choice_count;
    return ok;
}

/* Reads one of an algorithm's attributes that have 32 bits. */
static int setting(const Matmul *m, const cublasLtMatmulAlgo_t *algo,
                   cublasLtMatmulAlgoConfigAttributes_t attribute)
{
    int32_t value = 0;
    size_t written = 0;
    m->gpu->cublas.cublasLtMatmulAlgoConfigGetAttribute(algo, attribute, &value, sizeof value,
                                                        &written);
    return value;
}

/* Lowers the number of splits to 1, or else until it is clear of the fault that drops terms. */
static bool lower_splits(Matmul *m, cublasLtMatmulHeuristicResult_t *choice, bool unsplit,
                         Error *error)
{
    const Gpu *gpu = m->gpu;
    const int algorithm = setting(m, &choice->algo, CUBLASLT_ALGO_CONFIG_ID);
    const int32_t offered = setting(m, &choice->algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
    int32_t splits = unsplit && offered > 1 ? 1 : offered;
    while (fault_drops_terms(gpu->target.architecture, gpu->cublas.number, algorithm, splits,
                             m->call.problem.matmul.terms))
        splits--;
    if (splits == offered)
        return true;
    const uint32_t reduction =
        splits > 1 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE;
    cublasLtMatmulAlgo_t algo = choice->algo;
    cublasLtMatmulHeuristicResult_t checked = {0};
    if (!SET(cublasLtMatmulAlgoConfigSetAttribute, &algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM,
             splits) ||
        !SET(cublasLtMatmulAlgoConfigSetAttribute, &algo, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME,
             reduction) ||
        !TRY(cublasLtMatmulAlgoCheck, gpu->cublas_handle, m->operation, m->right, m->left,
             m->result, m->result, &algo, &checked))
        return false;
    choice->algo = algo;
    choice->workspaceSize = checked.workspaceSize;
    return true;
}

static bool matmul_select(LibraryCall *call, int index, Error *error)
{
    Matmul *m = (Matmul *)call;
    m->own = m->own_relu = NULL;
    if (index == 2 * m->choice_count) {
        call->kernel = (LibraryKernel){.name = "nntrain's own kernel"};
        return own_kernel_find(m->gpu, "matrix_vector", &m->own, error);
    }
    cublasLtMatmulHeuristicResult_t *choice = &m->selected;
    *choice = m->choices[index % m->choice_count];
    const bool is_reserve = index >= m->choice_count;
    const bool rectifies = call->problem.matmul.rectifies;
    if (!check(m->gpu, choice->state, error) || !set_epilogue(m, rectifies && !is_reserve, error) ||
        !lower_splits(m, choice, is_reserve, error) ||
        (rectifies && is_reserve && !own_kernel_find(m->gpu, "rectify", &m->own_relu, error)))
        return false;
    const cublasLtMatmulAlgo_t *algo = &choice->algo;
    call->kernel = (LibraryKernel){
        arena_format(&m->gpu->arena, "algorithm %d (tile %d, stages %d, option %d, splits %d)",
                     setting(m, algo, CUBLASLT_ALGO_CONFIG_ID),
                     setting(m, algo, CUBLASLT_ALGO_CONFIG_TILE_ID),
                     setting(m, algo, CUBLASLT_ALGO_CONFIG_STAGES_ID),
                     setting(m, algo, CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION),
                     setting(m, algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM)),
        .workspace_bytes = (int64_t)choice->workspaceSize};
    return true;
}

static bool matmul_run(LibraryCall *call, const Operands *operands, CUstream stream, Error *error)
{
    Matmul *m = (Matmul *)call;
    void *left = device_pointer(operands->in[0]);
    void *right = device_pointer(operands->in[1]);
    void *out = device_pointer(operands->out);
    MatmulProblem *p = &call->problem.matmul;
    const int64_t elements = p->batches * p->rows * p->columns;
    if (m->own)
        return own_kernel_launch(m->gpu, m->own, elements * LIBRARY_THREADS,
                                 (void *[]){p, &left, &right, &out}, stream, error);
    const float one = 1;
    const float zero = 0;
    const cublasLtMatmulHeuristicResult_t *choice = &m->selected;
    return set_bias(m, operands->bias, error) &&
           TRY(cublasLtMatmul, m->gpu->cublas_handle, m->operation, &one, right, m->right, left,
               m->left, &zero, out, m->result, out, m->result, &choice->algo,
               device_pointer(operands->workspace), choice->workspaceSize, stream) &&
           (!m->own_relu ||
            own_kernel_launch(m->gpu, m->own_relu, elements, (void *[]){p, &out}, stream, error));
}

/* All the kernels that cuBLASLt offers for a long sum may split it alike, and so have the same
 * fault. And the cuBLASLt of CUDA 13.3 may refuse a result of one row or one column. Nor does it
 * promise that its relu keeps NaN. */
static void matmul_add_reserves(LibraryCall *call)
{
    bool is_vector = call->problem.matmul.rows == 1 || call->problem.matmul.columns == 1;
    call->count = 2 * ((Matmul *)call)->choice_count + is_vector;
}

static void matmul_free(LibraryCall *call)
{
    Matmul *m = (Matmul *)call;
    const cublasLtMatrixLayout_t layouts[] = {m->left, m->right, m->result};
    for (int i = 0; i < 3; i++)
        if (layouts[i])
            m->gpu->cublas.cublasLtMatrixLayoutDestroy(layouts[i]);
    if (m->operation)
        m->gpu->cublas.cublasLtMatmulDescDestroy(m->operation);
}

bool matmul_open(Gpu *gpu, const Problem *problem, LibraryCall **call, Error *error)
{
    static const LibraryOps ops = {matmul_select, matmul_run, matmul_add_reserves, matmul_free};
    *call = NULL;
    if (!gpu_need_cublas(gpu, error))
        return false;
    Matmul *m = ARENA_NEW(&gpu->arena, Matmul);
    m->call = (LibraryCall){&ops, arena_format(&gpu->arena, "cuBLASLt %s", gpu->cublas.version),
                            .problem = *problem};
    m->gpu = gpu;
    *call = &m->call;
    return describe(m, error) && list_choices(m, error);
}
