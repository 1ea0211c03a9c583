/* What the rows of a convolution's tile stand for, and how their sums reach the epilogue. Each kind
 * covers the pixels of ROWS samples, and the result has CHANNELS. */
#pragma once

#include "kernels/conv_shape.cuh"
#include "kernels/scalar.cuh"
#include "kernels/tile.cuh"

struct EveryTap {
    static constexpr bool MISSES_TAPS = false;

    /* Whether a tap adds nothing to any pixel of the tile that starts at a square. */
    static DEVICE bool misses(unsigned, unsigned)
    {
        return false;
    }
};

/* Each row is a pixel. */
template <int ROWS, int PIXELS, int CHANNELS> struct PixelRows : EveryTap {
    /* The pixels that the epilogue gets, of an image of this size. */
    static constexpr DEVICE unsigned results(unsigned height, unsigned width)
    {
        return height * width;
    }

    /* The pixel in a line of a square. Rows past the last repeat it. */
    static DEVICE unsigned pixel(unsigned square, unsigned line)
    {
        return min(16 * square + line, PIXELS - 1);
    }

    template <int LANES, class Tile, class Epilogue>
    static DEVICE void finish(Tile &tile, unsigned square, unsigned left, Epilogue epilogue)
    {
        auto at_pixel = [](auto half) {
            return [=](unsigned m, unsigned n, Lanes<LANES> *values) {
                deliver_pixel<ROWS, PIXELS, CHANNELS>(half, m, n, values);
            };
        };
        tile.template finish<PIXELS, CHANNELS, LANES>(
            16 * square, left,
            deferred<Epilogue::RESULTS>(at_pixel(epilogue.element), at_pixel(epilogue.keep)));
    }
};

/* For the gradient of x under a stride. Which taps reach a pixel depends on its remainders by the
 * stride, so each tile takes pixels with the same ones, and skips the other taps. Each pair of
 * remainders has SQUARES. */
template <class C, int ROWS, int SQUARES> struct StridedRows {
    using Y = typename C::Y;
    using X = typename C::X;
    static constexpr unsigned DOWN = ceil_div(Y::IN, Y::STRIDE), ALONG = ceil_div(X::IN, X::STRIDE);
    static constexpr unsigned EACH = C::IMAGES * DOWN * ALONG;
    static constexpr bool MISSES_TAPS = true;

    static constexpr DEVICE unsigned results(unsigned height, unsigned width)
    {
        return height * width;
    }

    static DEVICE bool misses(unsigned square, unsigned tap)
    {
        int y = square / SQUARES / X::STRIDE, x = square / SQUARES % X::STRIDE;
        return (y - Y::shift(tap / X::SIZE)) % (int)Y::STRIDE ||
               (x - X::shift(tap % X::SIZE)) % (int)X::STRIDE;
    }

    /* Pixel m of those with the square's remainders. False if it lies past the image's edge. */
    static DEVICE bool locate(unsigned square, unsigned m, unsigned *pixel)
    {
        unsigned y = m / ALONG % DOWN * Y::STRIDE + square / SQUARES / X::STRIDE;
        unsigned x = m % ALONG * X::STRIDE + square / SQUARES % X::STRIDE;
        *pixel = (m / (ALONG * DOWN) * Y::IN + min(y, Y::IN - 1)) * X::IN + min(x, X::IN - 1);
        return y < Y::IN && x < X::IN;
    }

    static DEVICE unsigned pixel(unsigned square, unsigned line)
    {
        unsigned pixel;
        locate(square, min(square % SQUARES * 16 + line, EACH - 1), &pixel);
        return pixel;
    }

    template <int LANES, class Tile, class Epilogue>
    static DEVICE void finish(Tile &tile, unsigned square, unsigned left, Epilogue epilogue)
    {
        auto at_pixel = [=](auto half, bool always) {
            return [=](unsigned m, unsigned n, Lanes<LANES> *values) {
                unsigned pixel;
                if (locate(square, m, &pixel) || always)
                    deliver_pixel<ROWS, C::X_PIXELS, C::IN>(half, pixel, n, values);
            };
        };
        tile.template finish<EACH, C::IN, LANES>(
            square % SQUARES * 16, left,
            deferred<Epilogue::RESULTS>(at_pixel(epilogue.element, true),
                                        at_pixel(epilogue.keep, false)));
    }
};

/* Images of HEIGHT by WIDTH go through a max pool whose windows of TALL by WIDE just touch. Each
 * half of a square has one tap of eight windows, so a lane ends up with whole windows. The epilogue
 * gets each one's maximum, and then the first tap that has it. */
template <int ROWS, int HEIGHT, int WIDTH, int CHANNELS, int TALL, int WIDE>
struct PooledRows : EveryTap {
    static constexpr unsigned TAPS = TALL * WIDE, DOWN = HEIGHT / TALL, ALONG = WIDTH / WIDE;
    static constexpr unsigned WINDOWS = ROWS * DOWN * ALONG;

    static constexpr DEVICE unsigned results(unsigned height, unsigned width)
    {
        return height / TALL * (width / WIDE);
    }

    /* One tap of eight windows is every other pixel, which would fall on half of the banks. So four
     * of the windows swap their two columns. */
    static DEVICE bool swaps(unsigned window)
    {
        return WIDE == 2 && window & 4;
    }

    static DEVICE unsigned pixel(unsigned square, unsigned line)
    {
        unsigned half = 2 * square + line / 8, tap = half % TAPS ^ swaps(line);
        unsigned window = min(half / TAPS * 8 + line % 8, WINDOWS - 1);
        unsigned band = window / ALONG, y = band * TALL + tap / WIDE;
        if constexpr (ROWS > 1)
            y += band / DOWN * (HEIGHT % TALL);
        return y * WIDTH + window % ALONG * WIDE + tap % WIDE;
    }

    /* `sums` are a window's, in the order of the halves. */
    static DEVICE void pool(const float *sums, bool swapped, float *largest, float *winner)
    {
#pragma unroll
        for (int tap = 0; tap < TAPS; tap += 2) {
            float a = sums[tap], b = sums[tap + 1], pair = op_max(a, b);
            float first = (swapped ? b : a) < pair ? tap + 1 : tap;
            *winner = tap == 0 || *largest < pair ? first : *winner;
            *largest = tap == 0 ? pair : op_max(*largest, pair);
        }
    }

    template <int LANES, class Tile, class Epilogue>
    static DEVICE void finish(Tile &tile, unsigned square, unsigned left, Epilogue epilogue)
    {
        static_assert(LANES == 2);
        constexpr int GROUPS = 2 * Tile::SQUARES_DOWN / TAPS;
        constexpr int PAIRS = ceil_div(
            CHANNELS < 16 * Tile::SQUARES_ACROSS ? CHANNELS : 16 * Tile::SQUARES_ACROSS, 8);
        constexpr bool WHOLE = CHANNELS % (8 * PAIRS) == 0;
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            unsigned window = (2 * square / TAPS + group) * 8 + threadIdx.x % 32 / 4;
            unsigned n = left + threadIdx.x % 4 * 2;
            Lanes<2> values[PAIRS][Epilogue::RESULTS + 1];
#pragma unroll
            for (int j = 0; j < PAIRS; j++) {
#pragma unroll
                for (int l = 0; l < 2; l++) {
                    float sums[TAPS];
#pragma unroll
                    for (int tap = 0, half = group * TAPS; tap < TAPS; tap++, half++)
                        sums[tap] = tile.sum[half / 2][j][half % 2 * 2 + l];
                    pool(sums, swaps(window), &values[j][0][l], &values[j][1][l]);
                }
                deliver_pixel<ROWS, WINDOWS, CHANNELS>(
                    epilogue.element, min(window, WINDOWS - 1),
                    WHOLE ? n + 8 * j : min(n + 8 * j, CHANNELS - 2), values[j]);
            }
#pragma unroll
            for (int j = 0; j < PAIRS; j++)
                if (window < WINDOWS && (WHOLE || n + 8 * j < CHANNELS))
                    deliver_pixel<ROWS, WINDOWS, CHANNELS>(epilogue.keep, window, n + 8 * j,
                                                           values[j]);
        }
    }
};
