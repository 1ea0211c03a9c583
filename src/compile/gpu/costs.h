/* The cost model by which implementations of a product compete. It reads only shapes and the
 * Target, so a choice is always the same. Costs are microseconds for a batch. */
#pragma once

#include "compile/plan.h"

/* Rough figures for one multiprocessor of an H100. They need only rank the implementations. */
static const double LIBRARY_MATMUL_US = 5; /* a small cuBLASLt product, and the kernel after it */
static const double LIBRARY_CONV_US = 22;  /* the same for cuDNN */
static const double TILE_FLOPS_PER_US = 1.5e6;
static const double SCALAR_FLOPS_PER_US = 1e5;
static const double L2_BYTES_PER_US = 45e3; /* while all the others read too */

/* How many rows each multiprocessor takes in turn. */
int64_t cost_turns(const Plan *plan);
/* How many times each multiprocessor does a contraction of these shapes. */
double cost_share(const Plan *plan, ProductShapes shapes);
/* The bytes of an operand of that shape in the target's precision. */
double cost_operand_bytes(const Target *target, Shape shape);
/* A contraction in resident blocks, each of which reads the weights. */
double cost_in_block(const Plan *plan, Op op, ProductShapes shapes, double flops_per_us);
/* The same in a library, without the launch. */
double cost_in_library(const Plan *plan, Op op, ProductShapes shapes);
