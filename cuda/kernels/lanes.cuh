/* A few consecutive elements in one thread's registers, and their passage to and from memory in
 * accesses of up to 16 bytes. A pointer must be aligned to the access. */
#pragma once

#include "base/portable.h"

#define DEVICE __device__ __forceinline__

/* Spelled out here, since a user's machine need not have the toolkit's headers. */
struct bf16 {
    uint16_t bits;
};

template <int N> struct Lanes {
    float lane[N];

    DEVICE float &operator[](int i)
    {
        return lane[i];
    }
};

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Packed {
    T item[N];
};

__host__ __device__ constexpr int ceil_div(int a, int b)
{
    return (a + b - 1) / b;
}

/* The widest access, of at most `most` lanes, that divides a line. */
__host__ __device__ constexpr int widest(int line, int most)
{
    return line % most == 0 ? most : widest(line, most / 2);
}

/* Of floats, or of 16- or 32-bit integers. */
template <int N, class T> DEVICE Lanes<N> load(const T *from)
{
    Packed<T, N> packed = *(const Packed<T, N> *)from;
    Lanes<N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
        values[i] = packed.item[i];
    return values;
}

template <int N> DEVICE Lanes<N> load(const bf16 *from)
{
    Lanes<N> values;
    if constexpr (N == 1) {
        values[0] = __uint_as_float((uint32_t)from->bits << 16);
    } else {
        Packed<uint32_t, N / 2> packed = *(const Packed<uint32_t, N / 2> *)from;
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = __uint_as_float(i % 2 ? packed.item[i / 2] & 0xffff0000U
                                              : packed.item[i / 2] << 16);
    }
    return values;
}

template <int N> DEVICE Lanes<N> load(const uint8_t *from)
{
    Lanes<N> values;
    if constexpr (N < 4) {
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = from[i];
    } else {
        /* Each byte becomes the low bits of the float 2^23: four times the rate of a conversion. */
        Packed<uint32_t, N / 4> packed = *(const Packed<uint32_t, N / 4> *)from;
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] =
                __uint_as_float(__byte_perm(packed.item[i / 4], 0x4b000000, 0x7540 + i % 4)) -
                0x1p23F;
    }
    return values;
}

template <int N> DEVICE void store(float *to, Lanes<N> values)
{
    Packed<float, N> packed;
#pragma unroll
    for (int i = 0; i < N; i++)
        packed.item[i] = values[i];
    *(Packed<float, N> *)to = packed;
}

template <int N> DEVICE void store(bf16 *to, Lanes<N> values)
{
    if constexpr (N == 1) {
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to->bits) : "f"(values[0]));
    } else {
        Packed<uint32_t, N / 2> packed;
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
                : "=r"(packed.item[i])
                : "f"(values[2 * i + 1]), "f"(values[2 * i]));
        *(Packed<uint32_t, N / 2> *)to = packed;
    }
}

template <int N> DEVICE void store(uint8_t *to, Lanes<N> values)
{
    if constexpr (N < 4) {
#pragma unroll
        for (int i = 0; i < N; i++)
            to[i] = (uint8_t)values[i];
    } else {
        Packed<uint32_t, N / 4> packed = {};
#pragma unroll
        for (int i = 0; i < N; i++)
            packed.item[i / 4] |= (uint32_t)values[i] << i % 4 * 8;
        *(Packed<uint32_t, N / 4> *)to = packed;
    }
}
