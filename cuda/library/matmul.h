/* A dense product by cuBLASLt. */
#pragma once

#include "compile/plan.h"
#include "runtime/gpu.h"

/* Where a library's product finds its operands, its result and its workspace. */
typedef struct {
    CUdeviceptr in[2], out, workspace;
} Operands;

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, d;
    cublasLtMatmulHeuristicResult_t choice;
    bool swapped; /* A is the product's second operand */
} Matmul;

/* `matmul` starts as {0}, and is to be freed even if this fails. */
bool matmul_plan(Gpu *gpu, const Plan *plan, const Product *product, Matmul *matmul, Error *error);
bool matmul_run(Gpu *gpu, const Matmul *matmul, const Operands *operands, CUstream stream,
                Error *error);
void matmul_free(Gpu *gpu, Matmul *matmul);
