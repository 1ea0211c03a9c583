/* The kernels that cuda/library launches by itself. They are a module of their own, the same for
 * every model. Each takes any number of blocks of LIBRARY_THREADS threads. */
#pragma once

#include "kernels/probe.h"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

static __device__ int64_t thread_in_grid()
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ int64_t threads_in_grid()
{
    return (int64_t)gridDim.x * blockDim.x;
}

/* Fills a probe's operands. A thread writes one word of signs at a time. */
extern "C" __global__ void probe_fill(const Probe probe, void *first, void *second, void *bias)
{
#pragma unroll 1
    for (int64_t item = thread_in_grid(); item < probe_words(&probe, 0); item += threads_in_grid())
        probe_fill_word(&probe, 0, first, item);
#pragma unroll 1
    for (int64_t item = thread_in_grid(); item < probe_words(&probe, 1); item += threads_in_grid())
        probe_fill_word(&probe, 1, second, item);
#pragma unroll 1
    for (int64_t item = thread_in_grid(); item < probe_biases(&probe); item += threads_in_grid())
        element_store(bias, probe.is_bf16, item, probe_bias(&probe, item));
}

/* *worst = the largest probe_error of the result's elements, as its bits, which order as the
 * numbers do.
 *
 * A thread takes an element, or with `by_warp` a warp does. The caller zeroes *worst. */
extern "C" __global__ void probe_compare(const Probe probe, const void *result, int by_warp,
                                         unsigned *worst)
{
    int parts = by_warp ? WARP : 1;
    float error = 0;
    for (int64_t element = thread_in_grid() / parts; element < probe_elements(&probe);
         element += threads_in_grid() / parts) {
        int64_t at[4];
        int64_t offset = probe_locate(&probe, element, at);
        int sum = probe_expected(&probe, at, threadIdx.x % parts, parts);
        for (int distance = parts / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(WHOLE_WARP, sum, distance);
        float found = element_load(result, probe.is_bf16, offset);
        error = fmaxf(error, probe_error(&probe, found, probe_finish(&probe, at, sum)));
    }
    if (error > 0)
        atomicMax(worst, __float_as_uint(error));
}

/* result = left x right, for a matrix and a vector that cuBLASLt will not multiply.
 *
 * A block takes an element. Its threads stride along the terms, and add up in a fixed order. */
extern "C" __global__ void matrix_vector(const MatmulProblem p, const void *left, const void *right,
                                         void *result)
{
    __shared__ float sums[LIBRARY_THREADS];
    for (int64_t element = blockIdx.x; element < p.batches * p.rows * p.columns;
         element += gridDim.x) {
        int64_t batch = element / (p.rows * p.columns);
        int64_t row = element / p.columns % p.rows;
        int64_t column = element % p.columns;
        float sum = 0;
#pragma unroll 1
        for (int64_t k = threadIdx.x; k < p.terms; k += LIBRARY_THREADS)
            sum += element_load(left, p.left.is_bf16, matrix_offset(&p.left, batch, row, k)) *
                   element_load(right, p.right.is_bf16, matrix_offset(&p.right, batch, k, column));
        sums[threadIdx.x] = sum;
#pragma unroll 1
        for (int half = LIBRARY_THREADS / 2; half > 0; half /= 2) {
            __syncthreads();
            if (threadIdx.x < half)
                sums[threadIdx.x] += sums[threadIdx.x + half];
        }
        if (threadIdx.x == 0)
            element_store(result, p.result.is_bf16, matrix_offset(&p.result, batch, row, column),
                          sums[0]);
        __syncthreads();
    }
}

/* result = relu(result), for a product where cuBLASLt's own relu will not do. A thread takes an
 * element. */
extern "C" __global__ void rectify(const MatmulProblem p, void *result)
{
#pragma unroll 1
    for (int64_t element = thread_in_grid(); element < p.batches * p.rows * p.columns;
         element += threads_in_grid()) {
        int64_t offset = matrix_offset(&p.result, element / (p.rows * p.columns),
                                       element / p.columns % p.rows, element % p.columns);
        if (element_load(result, p.result.is_bf16, offset) < 0)
            element_store(result, p.result.is_bf16, offset, 0);
    }
}
