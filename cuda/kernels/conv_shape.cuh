/* The geometry of one sample's convolution, whose operands are in shared memory. */
#pragma once

#include "kernels/lanes.cuh"

/* One spatial axis. */
template <int IN_, int OUT_, int SIZE_, int STRIDE, int PADDING, int DILATION> struct Axis {
    static constexpr unsigned IN = IN_, OUT = OUT_, SIZE = SIZE_;
    static constexpr bool KEEPS_SIZE = IN == OUT && STRIDE == 1;

    static DEVICE int shift(int tap)
    {
        return tap * DILATION - PADDING;
    }

    /* Where a tap of output `at` reads; or, BACKWARD, which output's tap reads input `at`. */
    template <bool BACKWARD> static DEVICE bool reach(int at, int tap, int *other)
    {
        if constexpr (BACKWARD) {
            unsigned spread = at - shift(tap);
            *other = spread / STRIDE;
            return spread < OUT * STRIDE && spread % STRIDE == 0;
        } else {
            constexpr bool ALWAYS = PADDING == 0;
            *other = at * STRIDE + shift(tap);
            return ALWAYS || (unsigned)*other < IN;
        }
    }
};

/* A pitch is the distance, in elements, between pixels of x or y, or between the filters of w. */
template <class Y, class X, int IN_, int OUT_, int GROUPS, int X_PITCH_, int W_PITCH_, int Y_PITCH_>
struct Conv {
    static constexpr unsigned IN = IN_, OUT = OUT_, GROUP_IN = IN / GROUPS,
                              GROUP_OUT = OUT / GROUPS;
    static constexpr unsigned X_PITCH = X_PITCH_, W_PITCH = W_PITCH_, Y_PITCH = Y_PITCH_;
    static constexpr unsigned X_PIXELS = Y::IN * X::IN, Y_PIXELS = Y::OUT * X::OUT;
    static constexpr unsigned TAPS = Y::SIZE * X::SIZE;

    /* The pixel of x that a pixel of y meets at a tap, or BACKWARD the reverse; false if none. */
    template <bool BACKWARD> static DEVICE bool reach(unsigned pixel, unsigned tap, int *other)
    {
        constexpr unsigned FROM = BACKWARD ? X::IN : X::OUT, TO = BACKWARD ? X::OUT : X::IN;
        int y, x;
        bool inside = Y::template reach<BACKWARD>(pixel / FROM, tap / X::SIZE, &y);
        inside &= X::template reach<BACKWARD>(pixel % FROM, tap % X::SIZE, &x);
        *other = y * TO + x;
        if constexpr (X::KEEPS_SIZE && Y::KEEPS_SIZE) /* The same, with no division in it. */
            *other = pixel + (BACKWARD ? -1 : 1) *
                                 (Y::shift(tap / X::SIZE) * (int)TO + X::shift(tap % X::SIZE));
        return inside;
    }
};
