/* The gradient of a 2x2 max pool, made in shared memory. It is the gradient of each window's
 * maximum at the pixel that won, and zero at the other three. So only a quarter of it need ever be
 * in device memory.
 *
 * A thread copies one chunk of a window's gradient, and that chunk's winners, to where two of the
 * window's pixels will lie. Once its own copies have come, it overwrites them with all four. */
#pragma once

#include "kernels/tile.cuh"

/* A convolution's gradient takes `winners` as its third operand. If that is not nullptr, its dy is
 * the gradient by the pool's result. */
template <class Winners> inline constexpr bool UNPOOLS = true;
template <> inline constexpr bool UNPOOLS<decltype(nullptr)> = false;

/* TAKEN channels of TALL by WIDE pixels, from (top, left) on, of images that were HEIGHT by WIDTH
 * before the pool. They land PITCH apart, and those in no window become zeros. `left` is even.
 * If EVEN, so is `top`. */
template <class T, int HEIGHT, int WIDTH, int CHANNELS, int TALL, int WIDE, int TAKEN, int PITCH,
          bool EVEN>
struct Unpooled {
    static constexpr unsigned TERMS = CHUNK_TERMS<T>, CHUNKS = TAKEN / TERMS;
    static constexpr unsigned DOWN = (TALL + 1 + !EVEN) / 2, ALONG = WIDE / 2;
    using Words = Packed<uint32_t, 4>;

    T *to;
    int top, left;

    /* Calls `take(y, x, channel, place)` for each of this thread's chunks. The window's first pixel
     * is at (y, x) in the rectangle, and `place` is the first of its lines that lies in that. */
    template <class Take> DEVICE void each_chunk(Take take) const
    {
#pragma unroll 2
        for (unsigned chunk = threadIdx.x; chunk < DOWN * ALONG * CHUNKS; chunk += GRID_THREADS) {
            unsigned window = chunk / CHUNKS, channel = chunk % CHUNKS * TERMS;
            int y = window / ALONG * 2 - (EVEN ? 0 : top & 1), x = window % ALONG * 2;
            if (EVEN || y < TALL)
                take(y, x, channel, to + ((EVEN ? y : max(y, 0)) * WIDE + x) * PITCH + channel);
        }
    }

    /* The pointers are to the first channel that is taken. A sample that is not live gives zeros.
     */
    DEVICE void fetch(const T *gradients, const uint8_t *winners, unsigned row, bool is_live) const
    {
        each_chunk([&](int y, int x, unsigned channel, T *place) {
            unsigned down = (top + y) >> 1, along = (left + x) >> 1;
            bool real = is_live && down < HEIGHT / 2 && along < WIDTH / 2;
            unsigned at =
                real ? ((row * (HEIGHT / 2) + down) * (WIDTH / 2) + along) * CHANNELS + channel : 0;
            start_copy<16>(place, gradients + at, real);
            start_copy<TERMS>(place + PITCH, winners + at, real);
        });
    }

    /* Follows the wait for this thread's copies. A barrier must follow it in turn. */
    DEVICE void expand() const
    {
        each_chunk([&](int y, int, unsigned, T *place) {
            Words gradient = *(const Words *)place;
            Words selectors = selectors_of(*(const Packed<uint32_t, TERMS / 4> *)(place + PITCH));
#pragma unroll
            for (int tap = 0; tap < 4; tap++) {
                Words own;
#pragma unroll
                for (int k = 0; k < 4; k++)
                    own.item[k] =
                        gradient.item[k] & __byte_perm(0xffU << 8 * tap, 0, selectors.item[k]);
                int line = y + tap / 2;
                if ((EVEN || line >= 0) && ((EVEN && TALL % 2 == 0) || line < TALL))
                    put(place + ((EVEN ? tap / 2 : line - max(y, 0)) * WIDE + tap % 2) * PITCH,
                        own);
            }
        });
        /* A last column by itself is in no window. */
        if constexpr (WIDE % 2)
            for (unsigned chunk = threadIdx.x; chunk < TALL * CHUNKS; chunk += GRID_THREADS)
                put(to + (chunk / CHUNKS * WIDE + WIDE - 1) * PITCH + chunk % CHUNKS * TERMS,
                    Words{});
    }

    /* For each word of a chunk, the winner of each of its bytes, as __byte_perm takes them. */
    static DEVICE Words selectors_of(Packed<uint32_t, TERMS / 4> winners)
    {
        Words selectors;
#pragma unroll
        for (int k = 0; k < 4; k++)
            selectors.item[k] =
                0x11 * __byte_perm(winners.item[k * TERMS / 16], 0,
                                   sizeof(T) == 4 ? 0x4400 + 0x11 * k : 0x4410 + 0x22 * (k % 2));
        return selectors;
    }
};
