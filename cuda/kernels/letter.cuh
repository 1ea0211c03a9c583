/* N words on their way from one block to another, through a mailbox in device memory. Each word is
 * stored and loaded whole, but in no order with other memory. So a reader must be able to tell from
 * each word itself that it has come. */
#pragma once

#include "kernels/lanes.cuh"

template <int N> struct Letter {
    uint32_t word[N];

    /* Inverts the bits, so that no word is zero. The one NaN that would give zero becomes
     * another. */
    static DEVICE Letter of(Lanes<N> values)
    {
        Letter letter;
#pragma unroll
        for (int i = 0; i < N; i++)
            letter.word[i] = max(~__float_as_uint(values[i]), 1U);
        return letter;
    }

    DEVICE void post(uint32_t *box) const
    {
        if constexpr (N == 4)
            asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(box),
                         "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3])
                         : "memory");
        else if constexpr (N == 2)
            asm volatile("st.relaxed.gpu.global.v2.u32 [%0], {%1, %2};" ::"l"(box), "r"(word[0]),
                         "r"(word[1])
                         : "memory");
        else
            asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(box), "r"(word[0]) : "memory");
    }

    DEVICE void peek(const uint32_t *box)
    {
        if constexpr (N == 4)
            asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                         : "l"(box)
                         : "memory");
        else
            asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                         : "=r"(word[0])
                         : "l"(box)
                         : "memory");
    }

    /* For a letter that `of` made, in a mailbox that was zero. */
    DEVICE bool has_come() const
    {
        bool all = true;
#pragma unroll
        for (int i = 0; i < N; i++)
            all &= word[i] != 0;
        return all;
    }
};
