/* A resident block's convolutions and dense layers on tensor cores. Channels come in whole chunks
 * of 16 bytes, and there is one group. A warp takes a tile of DOWN by ACROSS squares, and hands its
 * sums to a Deferred epilogue. */
#pragma once

#include "kernels/filters.cuh"
#include "kernels/split_tiles.cuh"
#include "kernels/tile_rows.cuh"

/* y from x; or, BACKWARD, x's gradient from y's. A tile's rows are pixels, in the order that Rows
 * gives, and its columns are channels. Consecutive warps take the tiles across the result, and then
 * down. `image` is in shared memory. So is `w`, unless it streams through `rings` of STAGES.
 *
 * With several SPLITS, all of a block's warps call it once. The first TILES take a run of the taps,
 * the next TILES the next run, and so on. */
template <class C, class Rows, bool BACKWARD, int DOWN, int ACROSS, int LANES, int STAGES,
          int TILES = 0, int SPLITS = 1, class T, class Epilogue>
DEVICE void conv_tiles(unsigned thread, const T *image, const T *w, Epilogue epilogue,
                       void *rings = nullptr)
{
    using F = FilterShape<T, C, BACKWARD>;
    using A = TermsAlong<T, SIDE_A>;
    constexpr int PITCH = BACKWARD ? C::Y_PITCH : C::X_PITCH;
    constexpr unsigned COLUMNS = ceil_div(F::TO, 16 * ACROSS);
    /* If a tap has an odd number of chunks, two taps make a whole number of steps. */
    constexpr unsigned CHUNKS = F::FROM / CHUNK_TERMS<T>, TAPS = 1 + CHUNKS % 2;
    constexpr unsigned STEPS = TAPS * CHUNKS / 2;
    constexpr unsigned OWN_TAPS = ceil_div(C::TAPS, SPLITS);
    static_assert(SPLITS == 1 || (TAPS == 1 && STAGES == 0));
    unsigned warp = thread / 32, first_tap = 0;
    if constexpr (SPLITS > 1) {
        first_tap = warp / TILES * OWN_TAPS;
        warp %= TILES;
    }
    unsigned square = warp / COLUMNS * DOWN, left = warp % COLUMNS * 16 * ACROSS;

    constexpr bool SKIPS = Rows::MISSES_TAPS && STAGES > 0;
    uint32_t wanted = 0;
    if constexpr (SKIPS)
        wanted = __ballot_sync(~0U, thread % 32 < C::TAPS && !Rows::misses(square, thread % 32));
    Filters<T, C, BACKWARD, ACROSS, STAGES, SKIPS> filters(thread, left, wanted, w, (char *)rings);
    Tile<T, DOWN, ACROSS, false, BACKWARD, decltype(filters)::SCATTERED> tile;
    /* Code that runs once is slow to fetch, so only a short sum is unrolled. */
    constexpr int STEP_INSTRS = (DOWN + ACROSS) * (sizeof(T) == 4 ? 6 : 1) + 2 * DOWN * ACROSS;
    constexpr bool SHORT = SPLITS == 1 && F::STEPS * STEP_INSTRS <= 512;
#pragma unroll(SHORT ? ceil_div(C::TAPS, TAPS) : 1)
    for (unsigned tap = first_tap; tap < min(first_tap + OWN_TAPS, C::TAPS); tap += TAPS) {
        if (Rows::misses(square, tap) && Rows::misses(square, tap + TAPS - 1))
            continue;
        uint32_t pixels[DOWN][TAPS];
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
#pragma unroll
            for (unsigned t = 0; t < TAPS; t++) {
                int from;
                bool inside =
                    C::template reach<BACKWARD>(Rows::pixel(square + i, A::line()), tap + t, &from);
                pixels[i][t] = address_or_zeros(
                    inside && tap + t < C::TAPS,
                    shared_address(image) + from * (PITCH * (int)sizeof(T)) + 16 * A::chunk());
            }
        }
#pragma unroll(SHORT || STEPS <= 8 ? STEPS : STAGES ? 8 : 4)
        for (unsigned s = 0; s < STEPS; s++) {
            unsigned step = tap / TAPS * STEPS + s;
            if (C::TAPS % TAPS != 0 && step >= F::STEPS)
                break;
            bool in_second = 2 * s >= CHUNKS, straddles = 2 * s + 1 == CHUNKS;
            unsigned offset = 32 * s - (in_second ? 16 * CHUNKS : 0);
            filters.begin_step(SKIPS ? __popc(wanted & ~(~0U << tap)) * STEPS + s : step);
            tile.template add<F::TO>(
                [&](int i) {
                    uint32_t own = (in_second ? pixels[i][TAPS - 1] : pixels[i][0]) + offset;
                    return A::load(straddles && A::chunk() ? pixels[i][TAPS - 1] - 16 : own);
                },
                [&](int j) {
                    return filters.square(j, step, tap + in_second, offset / sizeof(T));
                });
        }
    }
    if constexpr (SPLITS > 1) {
        add_splits<TILES, SPLITS>(tile);
        if (first_tap)
            return;
    }
    Rows::template finish<LANES>(tile, square, left, epilogue);
}

/* One warp's tile of the filters' gradient, over one of the SPLITS of C's pixels. A tile's rows are
 * filters, and its columns are taps and channels. Consecutive warps take the tiles across, then
 * down, and then the next split.
 *
 * A step's terms are a patch of y's pixels that is WIDTH wide. Steps go along a band of patches, so
 * from one to the next a lane's addresses move by a constant. Each split is a run of bands. */
template <class T, class C, int SPLITS, int DOWN, int ACROSS, int WIDTH> struct FilterSums {
    using A = TermsAcross<T, SIDE_A, true>;
    using B = TermsAcross<T, SIDE_B, true>;
    using Y = typename C::Y;
    using X = typename C::X;
    static constexpr unsigned LENGTH = C::TAPS * C::IN, HEIGHT = STEP_TERMS<T> / WIDTH;
    static constexpr unsigned COLUMNS = ceil_div(LENGTH, 16 * ACROSS);
    static constexpr unsigned ROWS = ceil_div(C::OUT, 16 * DOWN), TILES = ROWS * COLUMNS;
    static constexpr unsigned PATCHES = ceil_div(X::OUT, WIDTH);
    static constexpr unsigned IMAGE_BANDS = ceil_div(Y::OUT, HEIGHT);
    static constexpr unsigned BANDS = C::IMAGES * IMAGE_BANDS,
                              SPLIT_BANDS = ceil_div(BANDS, SPLITS);
    static constexpr int X_BYTES = C::X_PITCH * sizeof(T), Y_BYTES = C::Y_PITCH * sizeof(T);
    static constexpr bool Y_EXACT = Y::OUT % HEIGHT == 0 && BANDS % SPLITS == 0,
                          X_EXACT = X::OUT % WIDTH == 0;

    unsigned split, top, left;
    Tile<T, DOWN, ACROSS, true, true> tile;

    DEVICE explicit FilterSums(unsigned warp)
        : split(SPLITS > 1 ? warp / COLUMNS / ROWS : 0), top(warp / COLUMNS % ROWS * 16 * DOWN),
          left(warp % COLUMNS * 16 * ACROSS)
    {
    }

    /* Both operands are in shared memory. */
    DEVICE void add(const T *x, const T *dy)
    {
        /* This lane's place in the first patch. Its second term, if any, follows the first. */
        constexpr int NEXT_Y = WIDTH == 1, NEXT_X = WIDTH > 1;
        unsigned dy_y = A::term(0) / WIDTH, dy_x = A::term(0) % WIDTH;
        uint32_t gradients[DOWN], inputs[ACROSS];
        int x_y[ACROSS], x_x[ACROSS];
#pragma unroll
        for (int i = 0; i < DOWN; i++)
            gradients[i] = anchor(dy, (dy_y * X::OUT + dy_x) * C::Y_PITCH +
                                          A::template column_within<C::OUT>(top + 16 * i));
#pragma unroll
        for (int j = 0; j < ACROSS; j++) {
            unsigned n = B::template column_within<LENGTH>(left + 16 * j);
            x_y[j] = B::term(0) / WIDTH * Y::STRIDE + Y::shift(n / C::IN / X::SIZE);
            x_x[j] = B::term(0) % WIDTH * X::STRIDE + X::shift(n / C::IN % X::SIZE);
            inputs[j] = anchor(x, (x_y[j] * (int)X::IN + x_x[j]) * (int)C::X_PITCH + n % C::IN);
        }

        constexpr unsigned UNROLLED = SPLIT_BANDS * PATCHES <= 4 ? SPLIT_BANDS
                                      : PATCHES == 1             ? 2
                                                                 : 1;
#pragma unroll UNROLLED
        for (unsigned turn = 0; turn < SPLIT_BANDS; turn++) {
            unsigned band = split * SPLIT_BANDS + turn,
                     image = C::IMAGES > 1 ? band / IMAGE_BANDS : 0;
            /* A band past the last lies below its image. */
            unsigned y = BANDS % SPLITS == 0 || band < BANDS ? (band - image * IMAGE_BANDS) * HEIGHT
                                                             : Y::IN + Y::OUT + Y::PADDING;
#pragma unroll(PATCHES <= 4 ? PATCHES : 2)
            for (unsigned at = 0; at < PATCHES * WIDTH; at += WIDTH) {
                auto gradient = [&](int i) {
                    return A::load([&](int r) {
                        unsigned down = y + r * NEXT_Y, along = at + r * NEXT_X;
                        bool inside =
                            (Y_EXACT || down + dy_y < Y::OUT) &&
                            (along + WIDTH - r * NEXT_X <= X::OUT || along + dy_x < X::OUT);
                        return address_or_zeros(
                            inside,
                            gradients[i] + ((image * Y::OUT + down) * X::OUT + along) * Y_BYTES);
                    });
                };
                auto input = [&](int j) {
                    return B::load([&](int r) {
                        unsigned down = (y + r * NEXT_Y) * Y::STRIDE,
                                 along = (at + r * NEXT_X) * X::STRIDE;
                        bool inside = ((Y_EXACT && !Y::PADDING) || down + x_y[j] < Y::IN) &&
                                      ((X_EXACT && !X::PADDING) || along + x_x[j] < X::IN);
                        return address_or_zeros(
                            inside, inputs[j] + ((image * Y::IN + down) * X::IN + along) * X_BYTES);
                    });
                };
                tile.add(gradient, input);
            }
        }
    }

    /* `place(m, n)` is the epilogue's element for element n of filter m. */
    template <class Place, class Epilogue> DEVICE void finish(Place place, Epilogue epilogue)
    {
        auto at_weight = [=](auto half) {
            return [=](unsigned m, unsigned n, Lanes<4> *values) { half(0, place(m, n), values); };
        };
        tile.template finish<C::OUT, LENGTH, 4>(
            top, left,
            deferred<Epilogue::RESULTS>(at_weight(epilogue.element), at_weight(epilogue.keep)));
    }
};

/* The filters' gradient over all a resident block's pixels, as SPLITS partial sums. */
template <class C, int SPLITS, int DOWN, int ACROSS, int WIDTH, class T, class Epilogue>
DEVICE void conv_filter_tiles(unsigned thread, const T *x, const T *dy, Epilogue epilogue)
{
    using Sums = FilterSums<T, C, SPLITS, DOWN, ACROSS, WIDTH>;
    Sums sums(thread / 32);
    sums.add(x, dy);
    sums.finish(
        [&](unsigned m, unsigned n) { return (sums.split * C::OUT + m) * Sums::LENGTH + n; },
        epilogue);
}
