/* One sample's convolution on tensor cores. Channels come in eights and there is one group. A warp
 * takes a tile of DOWN by ACROSS squares, and hands its sums to `element` in pairs or fours.
 * Whatever lies outside an image is read from 128 zero bytes at the start of shared memory. */
#pragma once

#include "kernels/conv_shape.cuh"
#include "kernels/tile.cuh"

/* The address of an element. Its origin is hidden from the optimizer, which would else take it
 * apart again at each use, and not leave a constant offset from it to the load instruction. */
DEVICE uint32_t anchor(const bf16 *base, int offset)
{
    uint32_t address = shared_address(base) + 2 * offset;
    asm("" : "+r"(address));
    return address;
}

/* The zeros come from the banks that the row would have used, so that they cause no conflict. */
DEVICE uint32_t row_or_zeros(bool inside, uint32_t address)
{
    return inside ? address : shared_address(shared_memory) | (address & 0x70);
}

/* The terms of a sum run over taps and then channels, in chunks of 8. A step takes two chunks. */
struct Chunk {
    unsigned tap, channel;
    bool real;
};

template <int TAPS, int CHANNELS> DEVICE Chunk chunk_at(unsigned step, unsigned half)
{
    /* Written as a choice between constants, so that an unrolled step does no division. */
    unsigned first = 16 * step, second = first + 8;
    return {half ? second / CHANNELS : first / CHANNELS,
            half ? second % CHANNELS : first % CHANNELS, second < TAPS * CHANNELS || !half};
}

/* y from x; or, BACKWARD, x's gradient from y's. Tile rows are pixels, and columns channels. */
template <class C, bool BACKWARD, int DOWN, int ACROSS, class Element>
DEVICE void conv_tiles(unsigned thread, const bf16 *image, const bf16 *w, Element element)
{
    constexpr unsigned PIXELS = BACKWARD ? C::X_PIXELS : C::Y_PIXELS;
    constexpr unsigned FROM = BACKWARD ? C::OUT : C::IN, TO = BACKWARD ? C::IN : C::OUT;
    constexpr unsigned PITCH = BACKWARD ? C::Y_PITCH : C::X_PITCH;
    constexpr unsigned COLUMNS = ceil_div(TO, 16 * ACROSS);
    constexpr int STEPS = ceil_div(C::TAPS * FROM, 16);
    unsigned top = thread / 32 / COLUMNS * 16 * DOWN, left = thread / 32 % COLUMNS * 16 * ACROSS;
    Corner a = lines_first(), b = BACKWARD ? lines_first() : halves_first();

    /* Columns past the last are computed from a repeat of it, and dropped. */
    uint32_t filters[ACROSS];
#pragma unroll
    for (int j = 0; j < ACROSS; j++)
        filters[j] = anchor(w, BACKWARD ? b.line % (FROM % 16 ? 8 : 16) * C::W_PITCH +
                                              min(left + 16 * j + 8 * b.half, TO - 8)
                                        : min(left + 16 * j + b.line, TO - 1) * C::W_PITCH +
                                              (FROM % 16 ? 0 : 8 * b.half));

    Tile<DOWN, ACROSS> tile;
#pragma unroll(STEPS <= 40 ? STEPS : 2)
    for (int step = 0; step < STEPS; step++) {
        auto pixels = [&](int i) {
            Chunk k = chunk_at<C::TAPS, FROM>(step, a.half);
            int from;
            bool inside =
                C::template reach<BACKWARD>(min(top + 16 * i + a.line, PIXELS - 1), k.tap, &from);
            return row_or_zeros(inside && k.real,
                                shared_address(image) + 2 * (from * PITCH + k.channel));
        };
        auto weights = [&](int j) {
            Chunk k = chunk_at<C::TAPS, FROM>(step, BACKWARD ? b.line / 8 : b.half);
            /* Both chunks are of one tap, and the anchor knows which is whose. */
            if constexpr (FROM % 16 == 0)
                k = chunk_at<C::TAPS, FROM>(step, 0);
            unsigned offset =
                BACKWARD ? k.channel * C::W_PITCH + k.tap * TO : k.tap * FROM + k.channel;
            return row_or_zeros(k.real, filters[j] + 2 * offset);
        };
        tile.template add<false, BACKWARD>(pixels, weights);
    }
    tile.template each_pair<PIXELS, TO>(
        top, left, [&](unsigned m, unsigned n, Lanes<2> pair) { element(0, m * TO + n, &pair); });
}

/* The filters' gradient, as SPLITS shares that each cover a run of pixels. Tile rows are filters,
 * and columns are taps and channels. */
template <class C, int SPLITS, int DOWN, int ACROSS, class Element>
DEVICE void conv_filter_tiles(unsigned thread, const bf16 *x, const bf16 *dy, Element element)
{
    constexpr unsigned LENGTH = C::TAPS * C::IN;
    constexpr unsigned COLUMNS = ceil_div(LENGTH, 16 * ACROSS), ROWS = ceil_div(C::OUT, 16 * DOWN);
    constexpr int STEPS = ceil_div(C::Y_PIXELS, 16 * SPLITS);
    unsigned warp = thread / 32, split = SPLITS > 1 ? warp / COLUMNS / ROWS : 0;
    unsigned top = warp / COLUMNS % ROWS * 16 * DOWN, left = warp % COLUMNS * 16 * ACROSS;
    Corner a = halves_first(), b = lines_first();

    unsigned start = 16 * STEPS * split;
    uint32_t filters[DOWN];
#pragma unroll
    for (int i = 0; i < DOWN; i++)
        filters[i] =
            anchor(dy, (start + a.line) * C::Y_PITCH + min(top + 16 * i + 8 * a.half, C::OUT - 8));

    Tile<DOWN, ACROSS> tile;
#pragma unroll(STEPS <= 4 ? STEPS : 2)
    for (int step = 0; step < STEPS; step++) {
        unsigned first = start + 16 * step;
        auto gradients = [&](int i) {
            return row_or_zeros(first + a.line < C::Y_PIXELS,
                                filters[i] + 2 * 16 * step * C::Y_PITCH);
        };
        auto inputs = [&](int j) {
            unsigned n = min(left + 16 * j + 8 * b.half, LENGTH - 8);
            int from;
            bool inside = C::template reach<false>(first + b.line, n / C::IN, &from);
            return row_or_zeros(inside && first + b.line < C::Y_PIXELS,
                                shared_address(x) + 2 * (from * C::X_PITCH + n % C::IN));
        };
        tile.template add<true, true>(gradients, inputs);
    }
    tile.template each_quad<C::OUT, LENGTH>(top, left, [&](unsigned m, unsigned n, Lanes<4> quad) {
        element(0, (split * C::OUT + m) * LENGTH + n, &quad);
    });
}
