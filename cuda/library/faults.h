/* The faults that NVIDIA's release notes admit in cuBLASLt. Versions are as cublasLtGetVersion
 * gives them, and architectures as in Target. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a kernel that splits each sum into `splits` parts would leave out the last few terms. */
bool fault_drops_terms(int architecture, int version, int algorithm, int splits, int64_t terms);

/* Whether a product can go wrong while another library kernel runs. No check of one kernel at a
 * time can find that. */
bool fault_forbids_overlap(int architecture, int version);
