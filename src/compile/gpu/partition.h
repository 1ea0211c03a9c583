/* Proofs, from their indices, that kernels can take a row part by part: see Partition in plan.h. */
#pragma once

#include "compile/plan.h"

/* The kernel of `load` is partitioned as given. Returns a span for the loaded buffer under which
 * each part of the kernel reads only the same part of the buffer, or 0 if none can be proved. */
int64_t partition_loaded_span(const Plan *plan, const Instr *load, Partition partition);
/* Whether none of the kernel's sums has terms in two parts. */
bool partition_keeps_sums_whole(const Kernel *kernel, Partition partition);
/* The kernel writes `buffer`, which is to be partitioned as given. Returns the span that the
 * kernel's own elements then need, or 0 if none will do. */
int64_t partition_writer_span(const Kernel *kernel, int buffer, Partition partition);
