/* Copies from device memory to shared memory that go on while the thread does other things. A
 * barrier must follow the wait for them, before another thread reads what they wrote. */
#pragma once

#include "kernels/lanes.cuh"

/* Copies SIZE bytes, or without `real` writes that many zeros. Under 4 bytes, and before sm_80, it
 * is done at once.
 *
 * A copy may bypass the L1 cache if it is STRAIGHT: each cache line lands in one 128 bytes of
 * shared memory. Where lines are padded apart, bypassing it takes up to three times as long. */
template <int SIZE, bool STRAIGHT = false>
DEVICE void start_copy(void *to, const void *from, bool real = true)
{
    constexpr bool IN_BACKGROUND = __CUDA_ARCH__ >= 800;
    if constexpr (SIZE == 16 && STRAIGHT && IN_BACKGROUND)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                     "l"(from), "r"(real ? 16 : 0)
                     : "memory");
    else if constexpr (SIZE >= 4 && IN_BACKGROUND)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                     "l"(from), "n"(SIZE), "r"(real ? SIZE : 0)
                     : "memory");
    else
        *(Packed<char, SIZE> *)to = real ? *(const Packed<char, SIZE> *)from : Packed<char, SIZE>{};
}

/* Closes the group of copies that this thread has started since the last. */
DEVICE void close_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but the newest PENDING groups. */
template <int PENDING> DEVICE void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

DEVICE void await_all_copies()
{
    close_copies();
    await_copies<0>();
}
