/* A convolution with one filter for each channel, in a fused launch. A thread takes LANES channels
 * of a run of RUN neighbouring pixels, so each pixel that it loads serves a whole line of taps.
 * Neighbouring threads take neighbouring channels. The filters lie as [height, width, channels]. */
#pragma once

#include "kernels/conv_shape.cuh"
#include "kernels/tile.cuh"

/* The pixels of the other image that the taps of a run meet along axis X: those of x, or BACKWARD
 * those of y. A run starts at a multiple of RUN, which BACKWARD is a multiple of the stride. */
template <class X, bool BACKWARD, int RUN, int CHANNELS, int LANES> struct TapLine {
    static constexpr int STRIDE = X::STRIDE, PADDING = X::PADDING, SIZE = X::SIZE;
    /* The pixels that are met before the one under the run's start, and all of them. */
    static constexpr int LEAD = BACKWARD ? ceil_div(SIZE - 1, STRIDE) : PADDING;
    static constexpr int COUNT =
        BACKWARD ? LEAD + (RUN - 1 + PADDING) / STRIDE + 1 : (RUN - 1) * STRIDE + SIZE;
    static constexpr unsigned WIDTH = BACKWARD ? X::OUT : X::IN;

    Lanes<LANES> pixels[COUNT];

    /* `line` points at the thread's channels of its first pixel. */
    template <class T> DEVICE TapLine(const T *line, int start)
    {
        int first = (BACKWARD ? start / STRIDE : start * STRIDE) - LEAD;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            pixels[i] =
                load_if<LANES>((unsigned)(first + i) < WIDTH, line + (first + i) * CHANNELS);
    }

    /* Calls `meet(pixel, values)` for each pixel of the run that meets something at the tap. */
    template <class Meet> DEVICE void each(int tap, Meet meet)
    {
#pragma unroll
        for (int pixel = 0; pixel < RUN; pixel++) {
            int spread = pixel + PADDING - tap + LEAD * STRIDE;
            if (!BACKWARD || spread % STRIDE == 0)
                meet(pixel, pixels[BACKWARD ? spread / STRIDE : pixel * STRIDE + tap]);
        }
    }
};

template <int N> DEVICE void add_products(Lanes<N> &sums, Lanes<N> a, Lanes<N> b)
{
#pragma unroll
    for (int l = 0; l < N; l++)
        sums[l] += a[l] * b[l];
}

/* y from x; or, BACKWARD, x's gradient from y's. C has the whole batch's images. The caller runs a
 * thread for each group of channels of each run of each line, in that order. */
template <class C, bool BACKWARD, int RUN, int LANES, class T, class Epilogue>
DEVICE void depthwise(unsigned thread, const T *images, const T *w, Epilogue epilogue)
{
    using Y = typename C::Y;
    using X = typename C::X;
    using Line = TapLine<X, BACKWARD, RUN, C::IN, LANES>;
    constexpr unsigned HEIGHT = BACKWARD ? Y::IN : Y::OUT, WIDTH = BACKWARD ? X::IN : X::OUT;
    constexpr unsigned OTHER_HEIGHT = BACKWARD ? Y::OUT : Y::IN;
    constexpr unsigned GROUPS = C::IN / LANES, RUNS = ceil_div(WIDTH, RUN);
    unsigned channel = thread % GROUPS * LANES, start = thread / GROUPS % RUNS * RUN;
    unsigned y = thread / GROUPS / RUNS % HEIGHT, row = thread / GROUPS / RUNS / HEIGHT;
    if (row >= C::IMAGES)
        return;

    Lanes<LANES> sums[RUN][Epilogue::RESULTS] = {};
#pragma unroll 1
    for (int down = 0; down < Y::SIZE; down++) {
        int other;
        if (!Y::template reach<BACKWARD>(y, down, &other))
            continue;
        Line line(images + ((row * OTHER_HEIGHT + other) * (Line::WIDTH * C::IN) + channel), start);
#pragma unroll
        for (int tap = 0; tap < X::SIZE; tap++) {
            Lanes<LANES> weights = load<LANES>(w + (down * X::SIZE + tap) * C::IN + channel);
            line.each(tap, [&](int pixel, Lanes<LANES> values) {
                add_products(sums[pixel][0], values, weights);
            });
        }
    }

    auto place = [&](unsigned x) { return (y * WIDTH + x) * C::IN + channel; };
#pragma unroll
    for (int pixel = 0; pixel < RUN; pixel++)
        epilogue.element(row, place(WIDTH % RUN ? min(start + pixel, WIDTH - 1) : start + pixel),
                         sums[pixel]);
#pragma unroll
    for (int pixel = 0; pixel < RUN; pixel++)
        if (WIDTH % RUN == 0 || start + pixel < WIDTH)
            epilogue.keep(row, place(start + pixel), sums[pixel]);
}

/* The filters' gradient, as a partial sum for each SHARE consecutive runs of the batch's y. The
 * caller runs a thread for each group of channels of each line of taps of each such sum. */
template <class C, int SHARE, int RUN, int LANES, class T, class Epilogue>
DEVICE void depthwise_gradient(unsigned thread, int live, const T *x, const T *dy,
                               Epilogue epilogue)
{
    using Y = typename C::Y;
    using X = typename C::X;
    constexpr unsigned GROUPS = C::IN / LANES, RUNS = ceil_div(X::OUT, RUN);
    unsigned channel = thread % GROUPS * LANES, down = thread / GROUPS % Y::SIZE;
    unsigned partial = thread / GROUPS / Y::SIZE;
    if (partial * SHARE >= C::IMAGES * Y::OUT * RUNS)
        return;

    Lanes<LANES> sums[X::SIZE][Epilogue::RESULTS] = {};
    unsigned stop = min((partial + 1) * SHARE, live * Y::OUT * RUNS);
#pragma unroll 1
    for (unsigned run = partial * SHARE; run < stop; run++) {
        unsigned start = run % RUNS * RUN, row = run / RUNS / Y::OUT;
        int other;
        if (!Y::template reach<false>(run / RUNS % Y::OUT, down, &other))
            continue;
        TapLine<X, false, RUN, C::IN, LANES> line(
            x + ((row * Y::IN + other) * (X::IN * C::IN) + channel), start);
        const T *first = dy + ((run / RUNS * X::OUT + start) * C::IN + channel);
        Lanes<LANES> gradients[RUN];
#pragma unroll
        for (int pixel = 0; pixel < RUN; pixel++)
            gradients[pixel] =
                load_if<LANES>(X::OUT % RUN == 0 || start + pixel < X::OUT, first + pixel * C::IN);
#pragma unroll
        for (int tap = 0; tap < X::SIZE; tap++)
            line.each(tap, [&](int pixel, Lanes<LANES> values) {
                add_products(sums[tap][0], values, gradients[pixel]);
            });
    }

#pragma unroll
    for (int tap = 0; tap < X::SIZE; tap++) {
        unsigned place = ((partial * Y::SIZE + down) * X::SIZE + tap) * C::IN + channel;
        epilogue.element(0, place, sums[tap]);
        epilogue.keep(0, place, sums[tap]);
    }
}
