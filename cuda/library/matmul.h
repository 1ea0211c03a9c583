/* A dense product by cuBLASLt. */
#pragma once

#include "library/call.h"

/* Describes the problem, and lists the kernels for it. Unless *call is NULL, it is to be freed even
 * if this fails. */
bool matmul_open(Gpu *gpu, const Problem *problem, LibraryCall **call, Error *error);
