/* A resident block's convolution in fp32 arithmetic, for any channels and groups. A thread makes
 * LANES neighbouring results, and reads its terms a few at a time. */
#pragma once

#include "kernels/conv_shape.cuh"

/* y from x; or, BACKWARD, x's gradient from y's. Neighbouring threads take neighbouring pixels, so
 * a warp reads each weight once. */
template <class C, bool BACKWARD, int LANES, class T, class Element>
DEVICE void conv_scalar(unsigned thread, const T *image, const T *w, Element element)
{
    constexpr unsigned PIXELS = BACKWARD ? C::X_PIXELS : C::Y_PIXELS,
                       TO = BACKWARD ? C::IN : C::OUT;
    constexpr unsigned GROUP_FROM = BACKWARD ? C::GROUP_OUT : C::GROUP_IN;
    constexpr unsigned GROUP_TO = BACKWARD ? C::GROUP_IN : C::GROUP_OUT;
    constexpr int DEPTH = widest(GROUP_FROM, 4);
    unsigned pixel = thread % PIXELS, to = thread / PIXELS * LANES;
    if (to >= TO)
        return;
    unsigned base = to / GROUP_TO * GROUP_FROM;

    Lanes<LANES> sums = {};
#pragma unroll(GROUP_FROM <= 4 && C::TAPS <= 25 ? C::TAPS : 1)
    for (unsigned tap = 0; tap < C::TAPS; tap++) {
        int from;
        if (!C::template reach<BACKWARD>(pixel, tap, &from))
            continue;
        const T *source = image + from * (BACKWARD ? C::Y_PITCH : C::X_PITCH) + base;
        const T *taps = w + tap * C::GROUP_IN;
        /* The weight of term k + d in result i. The compiler merges repeats of a wide load. */
        auto weight = [&](unsigned k, int d, int i) {
            if constexpr (BACKWARD)
                return load<LANES>(taps + (base + k + d) * C::W_PITCH + to % GROUP_TO)[i];
            else
                return load<DEPTH>(taps + (to + i) * C::W_PITCH + k)[d];
        };
#pragma unroll 4
        for (unsigned k = 0; k < GROUP_FROM; k += DEPTH) {
            Lanes<DEPTH> terms = load<DEPTH>(source + k);
#pragma unroll
            for (int i = 0; i < LANES; i++)
#pragma unroll
                for (int d = 0; d < DEPTH; d++)
                    sums[i] += terms[d] * weight(k, d, i);
        }
    }
    deliver_pixel<C::IMAGES, PIXELS, TO>(element, pixel, to, &sums);
}

/* The filters' gradient, as SPLITS partial sums over the pixels. A thread takes LANES channels of
 * one tap of DEPTH filters. */
template <class C, int SPLITS, int LANES, int DEPTH, class T, class Element>
DEVICE void conv_filter_scalar(unsigned thread, const T *x, const T *dy, Element element)
{
    constexpr unsigned LENGTH = C::TAPS * C::GROUP_IN, COLUMNS = LENGTH / LANES;
    unsigned n = thread % COLUMNS * LANES;
    unsigned filter = thread / COLUMNS * DEPTH % C::OUT, split = thread / COLUMNS * DEPTH / C::OUT;
    if (split >= SPLITS)
        return;
    unsigned channel = filter / C::GROUP_OUT * C::GROUP_IN + n % C::GROUP_IN;

    Lanes<LANES> sums[DEPTH] = {};
#pragma unroll 4
    for (unsigned pixel = split; pixel < C::Y_PIXELS; pixel += SPLITS) {
        int from;
        if (!C::template reach<false>(pixel, n / C::GROUP_IN, &from))
            continue;
        Lanes<LANES> inputs = load<LANES>(x + from * C::X_PITCH + channel);
        Lanes<DEPTH> gradients = load<DEPTH>(dy + pixel * C::Y_PITCH + filter);
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
#pragma unroll
            for (int i = 0; i < LANES; i++)
                sums[d][i] += gradients[d] * inputs[i];
    }
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
        element(0, (split * C::OUT + filter + d) * LENGTH + n, &sums[d]);
}
