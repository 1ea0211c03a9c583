/* One sample's convolution on tensor cores. Channels come in eights and there is one group. A warp
 * takes a tile of DOWN by ACROSS squares, and hands its sums to `element` in pairs. Whatever lies
 * outside an image is read from 16 zero bytes at the start of shared memory. */
#pragma once

#include "kernels/conv_shape.cuh"
#include "kernels/tile.cuh"

DEVICE uint32_t row_or_zeros(bool inside, const bf16 *base, int offset)
{
    return inside ? shared_address(base) + 2 * offset : shared_address(shared_memory);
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

    Tile<DOWN, ACROSS> tile;
#pragma unroll(STEPS <= 40 ? STEPS : 2)
    for (int step = 0; step < STEPS; step++) {
        auto pixels = [&](int i) {
            Chunk k = chunk_at<C::TAPS, FROM>(step, a.half);
            int from;
            bool inside =
                C::template reach<BACKWARD>(min(top + 16 * i + a.line, PIXELS - 1), k.tap, &from);
            return row_or_zeros(inside && k.real, image, from * PITCH + k.channel);
        };
        /* Columns past the last are computed from a repeat of it, and dropped. */
        auto weights = [&](int j) {
            Chunk k = chunk_at<C::TAPS, FROM>(step, BACKWARD ? b.line / 8 : b.half);
            unsigned filter =
                BACKWARD ? k.channel + b.line % 8 : min(left + 16 * j + b.line, TO - 1);
            unsigned within = BACKWARD ? k.tap * TO + min(left + 16 * j + 8 * b.half, TO - 8)
                                       : 16 * step + 8 * b.half;
            return row_or_zeros(k.real, w, filter * C::W_PITCH + within);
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

    Tile<DOWN, ACROSS> tile;
#pragma unroll(STEPS <= 20 ? STEPS : 4)
    for (int step = 0; step < STEPS; step++) {
        unsigned first = 16 * (split * STEPS + step);
        auto gradients = [&](int i) {
            unsigned filter = min(top + 16 * i + 8 * a.half, C::OUT - 8);
            return row_or_zeros(first + a.line < C::Y_PIXELS, dy,
                                (first + a.line) * C::Y_PITCH + filter);
        };
        auto inputs = [&](int j) {
            unsigned n = min(left + 16 * j + 8 * b.half, LENGTH - 8);
            int from;
            bool inside = C::template reach<false>(first + b.line, n / C::IN, &from);
            return row_or_zeros(inside && first + b.line < C::Y_PIXELS, x,
                                from * C::X_PITCH + n % C::IN);
        };
        tile.template add<true, true>(gradients, inputs);
    }
    tile.template each_pair<C::OUT, LENGTH>(top, left, [&](unsigned m, unsigned n, Lanes<2> pair) {
        element(0, (split * C::OUT + m) * LENGTH + n, &pair);
    });
}
