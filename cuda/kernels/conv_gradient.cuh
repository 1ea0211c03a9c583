/* The gradient of a convolution's filters, in a fused launch. A block takes a slab of the filters
 * and of their channels, and keeps its sums in registers while panels of the images stream through
 * shared memory. A panel is a rectangle of one sample's y, with the pixels of x under it. It
 * arrives with its padding, so the loop over its pixels tests no bounds. */
#pragma once

#include "kernels/conv_tiles.cuh"
#include "kernels/lines.cuh"
#include "kernels/unpool.cuh"

/* Whole is the convolution of one sample, and C that of one panel and slab. The panels of the batch
 * are dealt out among GROUPS of blocks, and pass through a ring of STAGES. */
template <class Whole, class C_, int GROUPS, int STAGES_> struct Panels {
    using C = C_;
    using Y = typename Whole::Y;
    using X = typename Whole::X;
    static constexpr int STAGES = STAGES_;
    static constexpr unsigned ALONG = ceil_div(X::OUT, C::X::OUT);
    static constexpr unsigned EACH = ceil_div(Y::OUT, C::Y::OUT) * ALONG; /* of a sample */
    static constexpr unsigned IN_SLABS = Whole::IN / C::IN, OUT_SLABS = Whole::OUT / C::OUT;
    static constexpr unsigned X_ELEMENTS = C::X_PIXELS * C::X_PITCH;
    static constexpr unsigned STAGE_ELEMENTS = X_ELEMENTS + C::Y_PIXELS * C::Y_PITCH;

    unsigned group, first_in, first_out;

    DEVICE explicit Panels(unsigned block)
        : group(block / IN_SLABS / OUT_SLABS), first_in(block % IN_SLABS * C::IN),
          first_out(block / IN_SLABS % OUT_SLABS * C::OUT)
    {
    }

    /* The panels of the live rows that fall to this block. */
    DEVICE int count(int live) const
    {
        return (live * EACH + GROUPS - 1 - group) / GROUPS;
    }

    template <class T> static DEVICE T *x_in(int stage)
    {
        return (T *)shared_memory + stage * STAGE_ELEMENTS;
    }

    template <class T> static DEVICE T *dy_in(int stage)
    {
        return x_in<T>(stage) + X_ELEMENTS;
    }

    /* Starts to copy TAKEN channels of TALL by WIDE pixels from (top, left) on, of an image that is
     * HEIGHT by WIDTH. They land PITCH apart, and those outside the image become zeros. */
    template <int HEIGHT, int WIDTH, int CHANNELS, int TALL, int WIDE, int TAKEN, int PITCH,
              class T>
    static DEVICE void copy(T *to, const T *images, unsigned row, int top, int left)
    {
        constexpr unsigned CHUNKS = TAKEN / CHUNK_TERMS<T>;
#pragma unroll 2
        for (unsigned chunk = threadIdx.x; chunk < TALL * WIDE * CHUNKS; chunk += GRID_THREADS) {
            unsigned pixel = chunk / CHUNKS, channel = chunk % CHUNKS * CHUNK_TERMS<T>;
            unsigned y = top + pixel / WIDE, x = left + pixel % WIDE;
            bool real = y < HEIGHT && x < WIDTH;
            unsigned at = ((row * HEIGHT + y) * WIDTH + x) * CHANNELS + channel;
            start_copy<16>(to + pixel * PITCH + channel, images + (real ? at : 0), real);
        }
    }

    /* Where the block's panel of that number starts in y. */
    struct Corner {
        unsigned row;
        int top, left;
    };

    DEVICE Corner corner(int number) const
    {
        unsigned panel = number * GROUPS + group;
        return {panel / EACH, int(panel % EACH / ALONG * C::Y::OUT),
                int(panel % ALONG * C::X::OUT)};
    }

    template <class T> static DEVICE auto unpooled(Corner at, int stage)
    {
        return Unpooled<T, Y::OUT, X::OUT, Whole::OUT, C::Y::OUT, C::X::OUT, C::OUT, C::Y_PITCH,
                        C::Y::OUT % 2 == 0>{dy_in<T>(stage), at.top, at.left};
    }

    template <class T, class Winners>
    DEVICE void fetch(const T *x, const T *dy, Winners winners, int number, int stage) const
    {
        Corner at = corner(number);
        copy<Y::IN, X::IN, Whole::IN, C::Y::IN, C::X::IN, C::IN, C::X_PITCH>(
            x_in<T>(stage), x + first_in, at.row, at.top * (int)Y::STRIDE + Y::shift(0),
            at.left * (int)X::STRIDE + X::shift(0));
        if constexpr (UNPOOLS<Winners>)
            unpooled<T>(at, stage).fetch(dy + first_out, winners + first_out, at.row, true);
        else
            copy<Y::OUT, X::OUT, Whole::OUT, C::Y::OUT, C::X::OUT, C::OUT, C::Y_PITCH>(
                dy_in<T>(stage), dy + first_out, at.row, at.top, at.left);
    }

    /* Where element n of the slab's filter m lies among the partial sums of all the groups. */
    DEVICE unsigned place(unsigned m, unsigned n) const
    {
        unsigned filter = group * Whole::OUT + first_out + m;
        return (filter * C::TAPS + n / C::IN) * Whole::IN + first_in + n % C::IN;
    }
};

/* Leaves one partial sum for each group, which the caller adds up. It runs a block for each slab of
 * each group. A warp has one tile of DOWN by ACROSS squares, over one of the SPLITS of each panel.
 * For `winners`, see unpool.cuh. */
template <class P, int SPLITS, int DOWN, int ACROSS, int WIDTH, class T, class Winners,
          class Epilogue>
DEVICE void conv_gradient(unsigned thread, int live, const T *x, const T *dy, Winners winners,
                          Epilogue epilogue)
{
    using Sums = FilterSums<T, typename P::C, SPLITS, DOWN, ACROSS, WIDTH>;
    using Ring = Pipeline<P::STAGES, false, false>;
    static_assert(32 * Sums::TILES * SPLITS <= GRID_THREADS);
    P panels(thread / GRID_THREADS);
    Sums sums(threadIdx.x / 32);
    auto fetch = [&](int number, int stage) { panels.fetch(x, dy, winners, number, stage); };
    auto prepare = [&](int number, int stage) {
        if constexpr (UNPOOLS<Winners>)
            P::template unpooled<T>(panels.corner(number), stage).expand();
    };
    wait_for_predecessor();
    Ring::start(panels.count(live), fetch);
    Ring::each(panels.count(live), fetch, prepare, [&](int, int stage, auto refill) {
        refill();
        if (threadIdx.x < 32 * Sums::TILES * SPLITS)
            sums.add(P::template x_in<T>(stage), P::template dy_in<T>(stage));
    });
    if constexpr (SPLITS > 1)
        add_splits<Sums::TILES, SPLITS>(sums.tile);
    if (threadIdx.x < 32 * Sums::TILES)
        sums.finish([&](unsigned m, unsigned n) { return panels.place(m, n); }, epilogue);
}
