/* What a generated program includes.
 *
 * Each template here describes one thread's part in a step. The caller numbers the threads, so the
 * same code serves a grid of blocks and a loop in a resident block. A template is given the step's
 * generated code as `element(row, i, values)`, which runs it for some lanes from element i of a
 * row. Where `element` only computes its results, `keep` or `finish` stores them. emit/step.h
 * describes `preload` and `wait`, and compile/gpu/geometry.h the words line, chunk, strip and
 * square. */
#pragma once

#include "kernels/attention_gradient.cuh"
#include "kernels/conv_bands.cuh"
#include "kernels/conv_gradient.cuh"
#include "kernels/conv_scalar.cuh"
#include "kernels/conv_tiles.cuh"
#include "kernels/cross_entropy.cuh"
#include "kernels/dense.cuh"
#include "kernels/dense_gradient.cuh"
#include "kernels/depthwise.cuh"
#include "kernels/exchange.cuh"
#include "kernels/grid_dense.cuh"
#include "kernels/lookup.cuh"
#include "kernels/map.cuh"
#include "kernels/recurrent_backward.cuh"
#include "kernels/recurrent_forward.cuh"
#include "kernels/reduce.cuh"
#include "kernels/resident.cuh"
#include "kernels/row_sum.cuh"
#include "kernels/skinny_dense.cuh"
