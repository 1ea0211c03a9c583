/* cuBLASLt is column-major, so it sees our matrices transposed: y = x w^T is y^T = w x^T. */
#include "library/matmul.h"

#define TRY(function, ...) check(gpu, gpu->cublas.function(__VA_ARGS__), error)

static bool check(const Gpu *gpu, cublasStatus_t status, Error *error)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set(error, STATUS_SYSTEM, "cuBLASLt %s failed: %s", gpu->cublas.version,
                     gpu->cublas.cublasLtGetStatusString(status));
}

static bool describe(Gpu *gpu, const Plan *plan, int index, cublasLtMatrixLayout_t *layout,
                     Error *error)
{
    const Buffer *buffer = &plan->buffers.items[index];
    int64_t line = shape_channels(buffer->shape);
    int64_t lines =
        shape_count(buffer->shape) / line * (buffer->shape.batched ? plan->batch_size : 1);
    return TRY(cublasLtMatrixLayoutCreate, layout,
               buffer->storage == STORAGE_BF16 ? CUDA_R_16BF : CUDA_R_32F, (uint64_t)line,
               (uint64_t)lines, line);
}

static bool choose(Gpu *gpu, Matmul *matmul, Error *error)
{
    const uint64_t workspace = 32 << 20;
    const uint32_t alignment = STATE_ALIGN * 2;                         /* of a slot's shadow */
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE; /* split sums stay fp32 */
    cublasLtMatmulPreference_t wish = NULL;
    if (!TRY(cublasLtMatmulPreferenceCreate, &wish))
        return false;
    int found = 0;
#define PREFER(attribute, value)                                                                   \
    TRY(cublasLtMatmulPreferenceSetAttribute, wish, CUBLASLT_MATMUL_PREF_##attribute, &(value),    \
        sizeof(value))
    bool ok = PREFER(MAX_WORKSPACE_BYTES, workspace) && PREFER(REDUCTION_SCHEME_MASK, reductions) &&
              PREFER(MIN_ALIGNMENT_A_BYTES, alignment) &&
              PREFER(MIN_ALIGNMENT_B_BYTES, alignment) &&
              TRY(cublasLtMatmulAlgoGetHeuristic, gpu->cublas_handle, matmul->operation, matmul->a,
                  matmul->b, matmul->d, matmul->d, wish, 1, &matmul->choice, &found);
#undef PREFER
    gpu->cublas.cublasLtMatmulPreferenceDestroy(wish);
    return ok && (found || check(gpu, CUBLAS_STATUS_NOT_SUPPORTED, error));
}

bool matmul_plan(Gpu *gpu, const Plan *plan, const Product *product, Matmul *matmul, Error *error)
{
    const cublasOperation_t of_a = product->gives == GIVES_Y ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t of_b = product->gives == GIVES_W ? CUBLAS_OP_T : CUBLAS_OP_N;
    matmul->swapped = product->gives != GIVES_W;
    cublasComputeType_t arithmetic = plan->target.precision == PRECISION_TF32
                                         ? CUBLAS_COMPUTE_32F_FAST_TF32
                                         : CUBLAS_COMPUTE_32F;
    return gpu_need_cublas(gpu, error) &&
           TRY(cublasLtMatmulDescCreate, &matmul->operation, arithmetic, CUDA_R_32F) &&
           TRY(cublasLtMatmulDescSetAttribute, matmul->operation, CUBLASLT_MATMUL_DESC_TRANSA,
               &of_a, sizeof of_a) &&
           TRY(cublasLtMatmulDescSetAttribute, matmul->operation, CUBLASLT_MATMUL_DESC_TRANSB,
               &of_b, sizeof of_b) &&
           describe(gpu, plan, product->in[matmul->swapped], &matmul->a, error) &&
           describe(gpu, plan, product->in[!matmul->swapped], &matmul->b, error) &&
           describe(gpu, plan, product->out, &matmul->d, error) && choose(gpu, matmul, error);
}

bool matmul_run(Gpu *gpu, const Matmul *matmul, const Operands *operands, CUstream stream,
                Error *error)
{
    const float one = 1;
    const float zero = 0;
    void *out = device_pointer(operands->out);
    return TRY(cublasLtMatmul, gpu->cublas_handle, matmul->operation, &one,
               device_pointer(operands->in[matmul->swapped]), matmul->a,
               device_pointer(operands->in[!matmul->swapped]), matmul->b, &zero, out, matmul->d,
               out, matmul->d, &matmul->choice.algo, device_pointer(operands->workspace),
               matmul->choice.workspaceSize, stream);
}

void matmul_free(Gpu *gpu, Matmul *matmul)
{
    const cublasLtMatrixLayout_t layouts[] = {matmul->a, matmul->b, matmul->d};
    for (int i = 0; i < 3; i++)
        if (layouts[i])
            gpu->cublas.cublasLtMatrixLayoutDestroy(layouts[i]);
    if (matmul->operation)
        gpu->cublas.cublasLtMatmulDescDestroy(matmul->operation);
}
