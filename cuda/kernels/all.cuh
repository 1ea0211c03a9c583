/* What a generated program includes. */
#pragma once

#include "kernels/attention_gradient.cuh"
#include "kernels/conv_bands.cuh"
#include "kernels/conv_scalar.cuh"
#include "kernels/conv_tiles.cuh"
#include "kernels/cross_entropy.cuh"
#include "kernels/dense.cuh"
#include "kernels/dense_gradient.cuh"
#include "kernels/exchange.cuh"
#include "kernels/grid_dense.cuh"
#include "kernels/lookup.cuh"
#include "kernels/map.cuh"
#include "kernels/recurrent_backward.cuh"
#include "kernels/recurrent_forward.cuh"
#include "kernels/reduce.cuh"
#include "kernels/resident.cuh"
#include "kernels/row_sum.cuh"
