/* Convolutions in a fused launch. A block takes a band of one image's lines and a slice of the
 * result's channels. It copies what they need to shared memory, and runs conv_tiles.cuh on that. */
#pragma once

#include "kernels/conv_tiles.cuh"

/* C is one block's convolution, of images that whole are X_LINES and Y_LINES high. The band of the
 * image that is read starts LEAD lines early. The operands lie at FIRST and SECOND in shared
 * memory, with zeros before them. */
template <class C_, int X_LINES_, int Y_LINES_, int BANDS_, int SLICES_, int LEAD_, int FIRST,
          int SECOND, int WARPS>
struct Bands {
    using C = C_;
    static constexpr int X_LINES = X_LINES_, Y_LINES = Y_LINES_, BANDS = BANDS_, SLICES = SLICES_,
                         LEAD = LEAD_;
    int row, band, slice;
    bool is_live;

    DEVICE Bands(unsigned thread, int live)
        : row(thread / GRID_THREADS / SLICES / BANDS), band(thread / GRID_THREADS / SLICES % BANDS),
          slice(thread / GRID_THREADS % SLICES), is_live(row < live)
    {
        for (int i = threadIdx.x; i < FIRST / 4; i += GRID_THREADS)
            ((float *)shared_memory)[i] = 0;
    }

    template <class T> static DEVICE T *operand(int number)
    {
        return (T *)(shared_memory + (number ? SECOND : FIRST));
    }

    /* Starts to copy TAKEN elements of each of COUNT lines that lie FROM_PITCH apart, from line
     * `first` on. Each GROUP of them lands side by side, and the groups TO_PITCH apart. Lines
     * outside 0 .. `stop` become zeros. */
    template <int COUNT, int TAKEN, int FROM_PITCH, int GROUP, int TO_PITCH, class T>
    static DEVICE void fetch(T *to, const T *from, int first, unsigned stop)
    {
        constexpr unsigned PIECES = TAKEN / CHUNK_TERMS<T>;
#pragma unroll 2
        for (unsigned piece = threadIdx.x; piece < COUNT * PIECES; piece += GRID_THREADS) {
            unsigned line = piece / PIECES, along = piece % PIECES * CHUNK_TERMS<T>;
            bool real = line + first < stop;
            start_copy<16>(to + line / GROUP * TO_PITCH + line % GROUP * TAKEN + along,
                           from + (real ? (line + first) * FROM_PITCH + along : 0), real);
        }
    }

    /* The band of LINES from `top` of this block's image, which is HEIGHT by WIDTH. */
    template <int HEIGHT, int WIDTH, int LINES, int TAKEN, int CHANNELS, int PITCH, class T>
    DEVICE void fetch_band(T *to, const T *images, int top) const
    {
        fetch<LINES * WIDTH, TAKEN, CHANNELS, 1, PITCH>(to,
                                                        images + row * (HEIGHT * WIDTH * CHANNELS),
                                                        top * WIDTH, is_live ? HEIGHT * WIDTH : 0);
    }

    template <class T> DEVICE void fetch_x(const T *x) const
    {
        fetch_band<X_LINES, C::X::IN, C::Y::IN, C::IN, C::IN, C::X_PITCH>(
            operand<T>(0), x, band * (int)(C::Y::OUT * C::Y::STRIDE) - LEAD);
    }

    /* Waits for the copies, and runs `tile(thread)` for each of the WARPS tiles. */
    template <class Tile> static DEVICE void each_tile(Tile tile)
    {
        await_all_copies();
        __syncthreads();
#pragma unroll 1
        for (unsigned thread = threadIdx.x; thread < 32 * WARPS; thread += GRID_THREADS)
            tile(thread);
    }
};

/* y from x; or, BACKWARD, x's gradient from y's. */
template <class B, class Rows, bool BACKWARD, int DOWN, int ACROSS, int LANES, class T,
          class Epilogue>
DEVICE void conv_bands(unsigned thread, int live, const T *image, const T *w, Epilogue epilogue)
{
    using C = typename B::C;
    constexpr unsigned SLICE = BACKWARD ? C::IN : C::OUT, LENGTH = C::TAPS * C::IN;
    B b(thread, live);
    T *filters = B::template operand<T>(1);
    if constexpr (BACKWARD) {
        b.template fetch_band<B::Y_LINES, C::X::OUT, C::Y::OUT, C::OUT, C::OUT, C::Y_PITCH>(
            B::template operand<T>(0), image, b.band * (int)(C::Y::IN / C::Y::STRIDE) - B::LEAD);
        B::template fetch<C::OUT * C::TAPS, SLICE, SLICE * B::SLICES, C::TAPS, C::W_PITCH>(
            filters, w + b.slice * SLICE, 0, C::OUT * C::TAPS);
    } else {
        b.fetch_x(image);
        B::template fetch<SLICE, LENGTH, LENGTH, 1, C::W_PITCH>(
            filters, w + b.slice * (SLICE * LENGTH), 0, SLICE);
    }

    /* The last band may reach past the image. */
    constexpr unsigned WIDTH = BACKWARD ? C::X::IN : C::X::OUT;
    constexpr unsigned OWN = Rows::results(BACKWARD ? C::Y::IN : C::Y::OUT, WIDTH);
    constexpr unsigned ALL = Rows::results(BACKWARD ? B::X_LINES : B::Y_LINES, WIDTH);
    constexpr bool WHOLE = OWN * B::BANDS == ALL;
    auto place = [&](unsigned pixel, unsigned i) {
        return (pixel * B::SLICES + b.slice) * SLICE + i % SLICE;
    };
    auto element = [&](int, unsigned i, auto *values) {
        unsigned pixel = b.band * OWN + i / SLICE;
        epilogue.element(b.row, place(WHOLE ? pixel : min(pixel, ALL - 1), i), values);
    };
    auto keep = [&](int, unsigned i, auto *values) {
        unsigned pixel = b.band * OWN + i / SLICE;
        if (WHOLE || pixel < ALL)
            epilogue.keep(b.row, place(pixel, i), values);
    };
    B::each_tile([&](unsigned thread) {
        conv_tiles<C, Rows, BACKWARD, DOWN, ACROSS, LANES, 0>(
            thread, B::template operand<T>(0), filters, deferred<Epilogue::RESULTS>(element, keep));
    });
}

/* The filters' gradient over each band, as SPLITS shares. */
template <class B, int SPLITS, int DOWN, int ACROSS, int WIDTH, class T, class Epilogue>
DEVICE void conv_filter_bands(unsigned thread, int live, const T *x, const T *dy, Epilogue epilogue)
{
    using C = typename B::C;
    constexpr unsigned OWN = C::OUT * C::TAPS * C::IN;
    B b(thread, live);
    b.fetch_x(x);
    b.template fetch_band<B::Y_LINES, C::X::OUT, C::Y::OUT, C::OUT, C::OUT * B::SLICES, C::Y_PITCH>(
        B::template operand<T>(1), dy + b.slice * C::OUT, b.band * C::Y::OUT);
    auto in_row = [&](auto half) {
        return [&b, half](int, unsigned i, auto *values) {
            unsigned share = b.band * SPLITS + (SPLITS > 1 ? i / OWN : 0);
            half(b.row, (share * B::SLICES + b.slice) * OWN + (SPLITS > 1 ? i % OWN : i), values);
        };
    };
    B::each_tile([&](unsigned thread) {
        conv_filter_tiles<C, SPLITS, DOWN, ACROSS, WIDTH>(
            thread, B::template operand<T>(0), B::template operand<T>(1),
            deferred<Epilogue::RESULTS>(in_row(epilogue.element), in_row(epilogue.keep)));
    });
}
