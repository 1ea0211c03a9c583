/* Convolutions in a fused launch. A block takes a band of one image's lines and a slab of the
 * result's channels. It copies what they need to shared memory, and runs conv_tiles.cuh on that. */
#pragma once

#include "kernels/conv_tiles.cuh"
#include "kernels/unpool.cuh"

/* One block's band and slab. C is the convolution that it computes, and the whole images are
 * X_LINES and Y_LINES high. It reads LEAD lines above its band. Its two operands lie at the offsets
 * FIRST and SECOND in shared memory, with zeros before them. It has TILES, each of whose sums is
 * shared by SPLITS warps. */
template <class C_, int X_LINES_, int Y_LINES_, int BANDS_, int SLABS_, int LEAD_, int FIRST,
          int SECOND, int TILES_, int SPLITS_>
struct Bands {
    using C = C_;
    static constexpr int X_LINES = X_LINES_, Y_LINES = Y_LINES_, BANDS = BANDS_, SLABS = SLABS_,
                         LEAD = LEAD_, TILES = TILES_, SPLITS = SPLITS_;
    int row, band, slab;
    bool is_live;

    DEVICE Bands(unsigned thread, int live)
        : row(thread / GRID_THREADS / SLABS / BANDS), band(thread / GRID_THREADS / SLABS % BANDS),
          slab(thread / GRID_THREADS % SLABS), is_live(row < live)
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
        constexpr unsigned CHUNKS = TAKEN / CHUNK_TERMS<T>;
#pragma unroll 2
        for (unsigned chunk = threadIdx.x; chunk < COUNT * CHUNKS; chunk += GRID_THREADS) {
            unsigned line = chunk / CHUNKS, along = chunk % CHUNKS * CHUNK_TERMS<T>;
            bool real = line + first < stop;
            start_copy<16>(to + line / GROUP * TO_PITCH + line % GROUP * TAKEN + along,
                           from + (real ? (line + first) * FROM_PITCH + along : 0), real);
        }
    }

    /* The band of LINES from `top` of this block's image, which is HEIGHT by WIDTH. */
    template <int HEIGHT, int WIDTH, int LINES, int CHANNELS, int PITCH, class T>
    DEVICE void fetch_band(const T *images, int top) const
    {
        fetch<LINES * WIDTH, CHANNELS, CHANNELS, 1, PITCH>(
            operand<T>(0), images + row * (HEIGHT * WIDTH * CHANNELS), top * WIDTH,
            is_live ? HEIGHT * WIDTH : 0);
    }

    /* Waits for the copies, and runs `tile(thread)` for each tile, or with splits for each warp. */
    template <class Tile> static DEVICE void each_tile(Tile tile)
    {
        await_all_copies();
        __syncthreads();
#pragma unroll 1
        for (unsigned thread = threadIdx.x; thread < (SPLITS > 1 ? GRID_THREADS : 32 * TILES);
             thread += GRID_THREADS)
            tile(thread);
    }
};

/* y from x; or, BACKWARD, x's gradient from y's. The caller runs a block for each slab of each band
 * of each row, in that order. For `winners`, see unpool.cuh. With EARLY, the filters are fetched
 * before the wait for the launch before, which must then not write them. */
template <class B, class Rows, bool BACKWARD, int DOWN, int ACROSS, int LANES, bool EARLY, class T,
          class Winners, class Epilogue>
DEVICE void conv_bands(unsigned thread, int live, const T *image, const T *w, Winners winners,
                       Epilogue epilogue)
{
    using C = typename B::C;
    constexpr unsigned SLAB = BACKWARD ? C::IN : C::OUT, LENGTH = C::TAPS * C::IN;
    B b(thread, live);
    T *filters = B::template operand<T>(1);
    if constexpr (!EARLY)
        wait_for_predecessor();
    if constexpr (BACKWARD)
        B::template fetch<C::OUT * C::TAPS, SLAB, SLAB * B::SLABS, C::TAPS, C::W_PITCH>(
            filters, w + b.slab * SLAB, 0, C::OUT * C::TAPS);
    else
        B::template fetch<SLAB, LENGTH, LENGTH, 1, C::W_PITCH>(
            filters, w + b.slab * (SLAB * LENGTH), 0, SLAB);
    if constexpr (EARLY)
        wait_for_predecessor();

    constexpr int LINES = BACKWARD ? C::Y::IN / C::Y::STRIDE : C::Y::OUT * C::Y::STRIDE;
    int top = b.band * LINES - B::LEAD;
    if constexpr (UNPOOLS<Winners>) {
        Unpooled<T, B::Y_LINES, C::X::OUT, C::OUT, C::Y::OUT, C::X::OUT, C::OUT, C::Y_PITCH,
                 LINES % 2 == 0 &&B::LEAD % 2 == 0>
            dy = {B::template operand<T>(0), top, 0};
        dy.fetch(image, winners, b.row, b.is_live);
        await_all_copies();
        dy.expand();
    } else if constexpr (BACKWARD) {
        b.template fetch_band<B::Y_LINES, C::X::OUT, C::Y::OUT, C::OUT, C::Y_PITCH>(image, top);
    } else {
        b.template fetch_band<B::X_LINES, C::X::IN, C::Y::IN, C::IN, C::X_PITCH>(image, top);
    }

    /* The last band may reach past the image. */
    constexpr unsigned WIDTH = BACKWARD ? C::X::IN : C::X::OUT;
    constexpr unsigned OWN = Rows::results(BACKWARD ? C::Y::IN : C::Y::OUT, WIDTH);
    constexpr unsigned ALL = Rows::results(BACKWARD ? B::X_LINES : B::Y_LINES, WIDTH);
    constexpr bool WHOLE = OWN * B::BANDS == ALL;
    auto place = [&](unsigned pixel, unsigned i) {
        return (pixel * B::SLABS + b.slab) * SLAB + i % SLAB;
    };
    auto element = [&](int, unsigned i, auto *values) {
        unsigned pixel = b.band * OWN + i / SLAB;
        epilogue.element(b.row, place(WHOLE ? pixel : min(pixel, ALL - 1), i), values);
    };
    auto keep = [&](int, unsigned i, auto *values) {
        unsigned pixel = b.band * OWN + i / SLAB;
        if (WHOLE || pixel < ALL)
            epilogue.keep(b.row, place(pixel, i), values);
    };
    B::each_tile([&](unsigned thread) {
        conv_tiles<C, Rows, BACKWARD, DOWN, ACROSS, LANES, 0, B::TILES, B::SPLITS>(
            thread, B::template operand<T>(0), filters, deferred<Epilogue::RESULTS>(element, keep));
    });
}
