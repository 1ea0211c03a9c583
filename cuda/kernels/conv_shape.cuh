/* The geometry of a convolution of some images: a resident block's samples, a band or a panel of
 * one sample, or a whole batch. A dense layer is a convolution too, of size 1x1. */
#pragma once

#include "kernels/lanes.cuh"

/* One spatial axis. */
template <int IN_, int OUT_, int SIZE_, int STRIDE_, int PADDING_, int DILATION> struct Axis {
    static constexpr unsigned IN = IN_, OUT = OUT_, SIZE = SIZE_, STRIDE = STRIDE_,
                              PADDING = PADDING_;
    static constexpr bool KEEPS_SIZE = IN == OUT && STRIDE == 1;

    static DEVICE int shift(int tap)
    {
        return tap * DILATION - PADDING_;
    }

    /* Where a tap of output `at` reads; or, BACKWARD, which output's tap reads input `at`. */
    template <bool BACKWARD> static DEVICE bool reach(int at, int tap, int *other)
    {
        if constexpr (BACKWARD) {
            constexpr bool ALWAYS = KEEPS_SIZE && SIZE == 1;
            int spread = at - shift(tap);
            *other = STRIDE == 1 ? spread : (unsigned)spread / STRIDE;
            return ALWAYS || ((unsigned)spread < OUT * STRIDE && (unsigned)spread % STRIDE == 0);
        } else {
            constexpr bool ALWAYS = PADDING == 0;
            *other = at * STRIDE + shift(tap);
            return ALWAYS || (unsigned)*other < IN;
        }
    }
};

/* Pixels are numbered through all of the block's IMAGES. A pitch is the distance, in elements,
 * between pixels of x or y, or between the filters of w. */
template <int IMAGES_, class Y_, class X_, int IN_, int OUT_, int GROUPS, int X_PITCH_,
          int W_PITCH_, int Y_PITCH_>
struct Conv {
    using Y = Y_;
    using X = X_;
    static constexpr unsigned IMAGES = IMAGES_, IN = IN_, OUT = OUT_, GROUP_IN = IN / GROUPS,
                              GROUP_OUT = OUT / GROUPS;
    static constexpr unsigned X_PITCH = X_PITCH_, W_PITCH = W_PITCH_, Y_PITCH = Y_PITCH_;
    static constexpr unsigned X_PIXELS = IMAGES * Y::IN * X::IN,
                              Y_PIXELS = IMAGES * Y::OUT * X::OUT;
    static constexpr unsigned TAPS = Y::SIZE * X::SIZE;

    /* The pixel of x that a pixel of y meets at a tap, or BACKWARD the reverse; false if none. */
    template <bool BACKWARD> static DEVICE bool reach(unsigned pixel, unsigned tap, int *other)
    {
        constexpr unsigned WIDTH = BACKWARD ? X::IN : X::OUT, HEIGHT = BACKWARD ? Y::IN : Y::OUT;
        constexpr int OTHER_WIDTH = BACKWARD ? X::OUT : X::IN,
                      OTHER_HEIGHT = BACKWARD ? Y::OUT : Y::IN;
        int image = IMAGES > 1 ? pixel / (WIDTH * HEIGHT) : 0, y, x;
        bool inside =
            Y::template reach<BACKWARD>(pixel / WIDTH - image * HEIGHT, tap / X::SIZE, &y);
        inside &= X::template reach<BACKWARD>(pixel % WIDTH, tap % X::SIZE, &x);
        *other = (image * OTHER_HEIGHT + y) * OTHER_WIDTH + x;
        if constexpr (X::KEEPS_SIZE && Y::KEEPS_SIZE) /* The same, with no division in it. */
            *other = pixel + (BACKWARD ? -1 : 1) *
                                 (Y::shift(tap / X::SIZE) * OTHER_WIDTH + X::shift(tap % X::SIZE));
        return inside;
    }
};

/* Hands over the results from `channel` on of a pixel, which is numbered through all ROWS. */
template <int ROWS, int PIXELS, int CHANNELS, class Element, class Values>
DEVICE void deliver_pixel(Element element, unsigned pixel, unsigned channel, Values *values)
{
    if constexpr (ROWS == 1)
        element(0, pixel * CHANNELS + channel, values);
    else
        element(pixel / (PIXELS / ROWS), pixel % (PIXELS / ROWS) * CHANNELS + channel, values);
}
