/* The CPU back end. backend/backend.h declares the usual way to open it. */
#pragma once

#include "backend/backend.h"
#include "backend/cpu/simd.h"

/* cpu_backend_open with the given loops, and not the processor's best. */
Backend *cpu_backend_new(int threads, const Simd *simd);
