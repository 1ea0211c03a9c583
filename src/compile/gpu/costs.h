/* The cost model, by which the implementations of a product compete, and whole plans too. It reads
 * only shapes and the Target, so a choice is always the same. Costs are microseconds for a batch,
 * at an H100's clock: another card's clock would scale them all alike. */
#pragma once

#include "compile/plan.h"

/* Rough figures for one multiprocessor of an H100. They need only rank the choices. */
static const double SCALAR_FLOPS_PER_US = 1e5;
static const double L2_BYTES_PER_US = 45e3;    /* while all the others read too */
static const double BLOCK_BYTES_PER_US = 80e3; /* from the same cache, while few others do */
static const double MEMORY_BYTES_PER_US = 25e3;
/* What a break (see step_breaks_launches) costs: one launch ends, and another must start. */
static const double BREAK_US = 6;

/* The batch size that costs are for. */
int64_t cost_batch(const Plan *plan);
/* How many times each multiprocessor does a contraction of these shapes. */
double cost_repeats(const Plan *plan, ProductShapes shapes);
/* The bytes of an operand of that shape in the target's precision. */
double cost_operand_bytes(const Target *target, Shape shape);
/* The rate of our own kernels on one multiprocessor, with tensor cores if the precision allows. */
double cost_flops_per_us(const Target *target);
/* Moving that many bytes to or from device memory, with the whole GPU. */
double cost_of_traffic(const Target *target, double bytes);
/* A contraction that takes one resident block `block_us`, with the traffic of its weights. */
double cost_in_block(const Plan *plan, const Product *product, double block_us);
/* A contraction in a library that reaches this fraction of its best rate, without the launch. */
double cost_in_library(const Plan *plan, Op op, ProductShapes shapes, double efficiency);
