/* `Lanes` are a few consecutive elements in one thread's registers, as in a SIMD vector. (Where a
 * comment speaks of a warp's lanes, it means its 32 threads.) They are loaded and stored in
 * accesses of up to 16 bytes, to which a pointer must be aligned. */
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

DEVICE uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* Stores whole words in as few instructions as can be. Left to itself, the compiler takes a wide
 * store apart and does not always put it together again, which in device memory is several times
 * slower. It does know which memory a pointer is to, so __isShared costs nothing. */
template <class P> DEVICE void put(void *to, P packed)
{
    const uint32_t *w = (const uint32_t *)&packed;
    if constexpr (sizeof packed < 8) {
        *(P *)to = packed;
    } else if constexpr (sizeof packed == 8) {
        if (__isShared(to))
            asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(shared_address(to)), "r"(w[0]),
                         "r"(w[1])
                         : "memory");
        else
            asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(w[0]), "r"(w[1])
                         : "memory");
    } else {
#pragma unroll
        for (int i = 0; i < sizeof packed / 16; i++, w += 4) {
            char *at = (char *)to + 16 * i;
            if (__isShared(to))
                asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(at)),
                             "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                             : "memory");
            else
                asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(w[0]),
                             "r"(w[1]), "r"(w[2]), "r"(w[3])
                             : "memory");
        }
    }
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

/* Zeros unless `real`. The test comes before any unpacking, so that it needs no branch. */
template <int N, class T> DEVICE Lanes<N> load_if(bool real, const T *from)
{
    using Words = Packed<uint32_t, ceil_div(N * sizeof(T), 4)>;
    if constexpr (N * sizeof(T) < 4) {
        return real ? load<N>(from) : Lanes<N>{};
    } else {
        Words words = real ? *(const Words *)from : Words{};
        return load<N>((const T *)&words);
    }
}

template <int N> DEVICE void store(float *to, Lanes<N> values)
{
    Packed<float, N> packed;
#pragma unroll
    for (int i = 0; i < N; i++)
        packed.item[i] = values[i];
    put(to, packed);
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
        put(to, packed);
    }
}

template <int N> DEVICE void store(uint8_t *to, Lanes<N> values)
{
    /* As for a load, a byte is the low bits of a float from 2^23 on. */
    Packed<uint32_t, ceil_div(N, 4)> packed = {};
#pragma unroll
    for (int i = 0; i < N; i++) {
        uint32_t bits = __float_as_uint(values[i] + 0x1p23F);
        packed.item[i / 4] =
            i % 4 ? __byte_perm(packed.item[i / 4], bits, 0x3210 + ((4 - i % 4) << i % 4 * 4))
                  : bits;
    }
    if constexpr (N == 1)
        *to = packed.item[0];
    else if constexpr (N == 2)
        *(uint16_t *)to = packed.item[0];
    else
        put(to, packed);
}
