/* For the few headers that are also compiled as device code, where there is no C library. */
#pragma once

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define PORTABLE static __device__ __forceinline__
#else
#include <stdbool.h>
#include <stdint.h>
#define PORTABLE static inline
#endif
