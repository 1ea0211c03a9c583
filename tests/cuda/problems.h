/* Problems for the libraries, and their results by the plainest loops. */
#pragma once

#include "compile/target.h"
#include "library/problem.h"

/* A dense layer's product, and the gradient of its weights. Both give fp32. */
Problem dense_problem(int64_t rows, int64_t inputs, int64_t units, bool is_bf16);
Problem dense_gradient_problem(int64_t rows, int64_t inputs, int64_t units, bool is_bf16);

/* Of a square image, with `same` padding. */
typedef struct {
    int samples, side, inputs, outputs, taps, stride, groups;
} ConvLayer;

Problem conv_layer_problem(ProblemKind kind, ConvLayer layer, bool is_bf16);

/* Of awkward sizes, which grow with `scale`. */
Problem random_matmul_problem(uint64_t seed, Precision precision, int scale);
Problem random_conv_problem(uint64_t seed, Precision precision, int scale);

/* Computes the result in the host's memory. */
void problem_solve(const Problem *problem, const void *first, const void *second, const void *bias,
                   void *result);
