/* The tiles and the products that attention is made of, forwards and backwards.
 *
 * A line is one head's vector at one step. A block owns some lines, 16 for each warp, and keeps
 * them in shared memory. The lines that they meet pass through a ring, a span at a time. A warp
 * takes the dot products of its own lines with a span's, which are its scores, turns those into
 * weights in its registers, and adds the span's lines up by those weights. */
#pragma once

#include "kernels/lines.cuh"

/* Heads have SIZE elements, a span has SPAN lines, and the ring has STAGES. With EXACT, each
 * product of floats is made of three in tf32, and keeps the digits of fp32. */
template <class T, bool EXACT_, int SIZE_, int WARPS_, int SPAN_, int STAGES_> struct HeadTiling {
    using Item = T;
    static constexpr bool EXACT = EXACT_;
    static constexpr int SIZE = SIZE_, WARPS = WARPS_, SPAN = SPAN_, STAGES = STAGES_;
    static constexpr int OWNED = 16 * WARPS, SQUARES = ceil_div(SIZE, 16);
    static constexpr int CHUNKS = SQUARES * sizeof(T);
    static constexpr bool BY_WARPGROUP =
        HAS_WARPGROUPS && sizeof(T) == 2 && CHUNKS % 8 == 0 && SPAN == 64 && WARPS % 4 == 0;

    using Scores = Tile<T, 1, SPAN / 16, false, false>;
    using Sums = Tile<T, 1, SQUARES, false, true>;
    using Owned = Lines<T, OWNED, SIZE, WARPS>;
    using Span = Lines<T, SPAN, SIZE, WARPS>;
    /* One stage serves only where there is one span. */
    using Spans = Pipeline<STAGES, STAGES == 1, BY_WARPGROUP>;

    /* The end of the owned lines that are multiplied together with this warp's. */
    static DEVICE int end_of_team()
    {
        if constexpr (BY_WARPGROUP)
            return WARPS == 4 ? 64 : (warpgroup_number() + 1) * 64;
        else
            return (threadIdx.x / 32 + 1) * 16;
    }
};

/* A block's shared memory: OWNS sets of owned lines, and then the ring. Each of its stages has two
 * sets of lines, and two numbers for each line. */
template <class H, int OWNS> struct HeadMemory {
    using Owned = typename H::Owned;
    using Span = typename H::Span;
    char *start = room_for_lines();

    DEVICE Owned owned(int which) const
    {
        return {start + which * Owned::BYTES};
    }

    DEVICE Span span(int stage, int which) const
    {
        return {owned(OWNS).start + (2 * stage + which) * Span::BYTES};
    }

    DEVICE float *numbers(int stage, int which) const
    {
        return (float *)span(H::STAGES, 0).start + (2 * stage + which) * H::SPAN;
    }
};

/* What rounding to tf32 takes from each float. */
DEVICE Fragment rounding_error(Fragment f)
{
    Fragment kept = rounded<float>(f);
#pragma unroll
    for (int i = 0; i < 4; i++)
        f.word[i] = __float_as_uint(__uint_as_float(f.word[i]) - __uint_as_float(kept.word[i]));
    return f;
}

/* Adds one step to a tile, from unrounded squares. */
template <class H, int SQUARES, class Sums, class Square>
DEVICE void add_step(Sums &sums, Fragment a, Square b_square)
{
    using T = typename H::Item;
    Fragment b[SQUARES];
#pragma unroll
    for (int j = 0; j < SQUARES; j++)
        b[j] = b_square(j);
    auto a_kept = [&](int) { return rounded<T>(a); };
    auto b_kept = [&](int j) { return rounded<T>(b[j]); };
    if constexpr (H::EXACT) {
        sums.add([&](int) { return rounding_error(a); }, b_kept);
        sums.add(a_kept, [&](int j) { return rounding_error(b[j]); });
    }
    sums.add(a_kept, b_kept);
}

/* Starts on the dot products of this warp's owned lines with those of a span. `scores` is new. */
template <class H>
DEVICE void start_scores(typename H::Scores &scores, typename H::Owned owned, typename H::Span span)
{
    if constexpr (H::BY_WARPGROUP) {
        unsigned first = H::end_of_team() - 64;
        warpgroup_begin();
        warpgroup_multiply<false, false>(scores.sum[0], owned.operand(first, 0),
                                         span.operand(0, 0));
#pragma unroll
        for (int chunk = 2; chunk < H::CHUNKS; chunk += 2)
            warpgroup_multiply<true, false>(scores.sum[0], owned.operand(first, chunk),
                                            span.operand(0, chunk));
        warpgroup_commit();
    } else {
#pragma unroll
        for (int step = 0; step < H::CHUNKS / 2; step++)
            add_step<H, H::SPAN / 16>(
                scores, owned.template along<SIDE_A>(threadIdx.x / 32 * 16, 0, step),
                [&](int j) { return span.template along<SIDE_B>(0, 16 * j, step); });
    }
}

/* One step of a lane's weights, as the left operand of a product. */
template <class T, class Scores> DEVICE Fragment as_operand(const Scores &weights, int step)
{
    Fragment f;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if constexpr (sizeof(T) == 4) {
            f.word[i] = __float_as_uint(weights.sum[0][step][i % 2 * 2 + i / 2]);
        } else {
            const float *pair = weights.sum[0][2 * step + i / 2] + i % 2 * 2;
            asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(f.word[i]) : "f"(pair[1]), "f"(pair[0]));
        }
    }
    return f;
}

/* Starts to add a span's lines to each of this warp's sums, by that one's weights. */
template <class H>
DEVICE void start_mixing(typename H::Sums &sums, const typename H::Scores &weights,
                         typename H::Span span)
{
    using T = typename H::Item;
    constexpr int STEPS = H::SPAN / STEP_TERMS<T>;
    if constexpr (H::BY_WARPGROUP) {
        Fragment a[STEPS];
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            pin_fragment(a[step] = as_operand<T>(weights, step));
        pin_sums(sums.sum[0]);
        warpgroup_begin();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
#pragma unroll
            for (int chunk = 0; chunk < H::CHUNKS; chunk += 8)
                warpgroup_multiply(sums.sum[0] + chunk, a[step], span.operand(16 * step, chunk));
        warpgroup_commit();
    } else {
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            add_step<H, H::SQUARES>(sums, as_operand<T>(weights, step), [&](int j) {
                return span.template across<SIDE_B, true>(0, step, j);
            });
    }
}

/* Waits for all but the last PENDING products that were started. `tiles` are those they give. */
template <class H, int PENDING = 0, class... Tiles> DEVICE void await_products(Tiles &...tiles)
{
    if constexpr (H::BY_WARPGROUP) {
        warpgroup_await<PENDING>();
        (pin_sums(tiles.sum[0]), ...);
    }
}

/* The owned line of this lane's upper or lower half of a tile. */
DEVICE int owned_line(int half)
{
    return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + 8 * half;
}

/* The span's line that a lane's score i is of. */
DEVICE int span_line(int i)
{
    return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
}

/* Calls `visit(value, half, i)` for each number that this lane holds of a tile. */
template <class Sums, class Visit> DEVICE void each_value(Sums &tile, Visit visit)
{
#pragma unroll
    for (int i = 0; i < sizeof tile.sum / sizeof(float); i++)
        visit(tile.sum[0][i / 4][i % 4], i % 4 / 2, i);
}

/* Stores the sums of the first `count` owned lines, PITCH elements apart. */
template <class H, int PITCH>
DEVICE void store_lines(typename H::Item *to, typename H::Sums &sums, int count)
{
    sums.template each<H::OWNED, H::SIZE, 4>(threadIdx.x / 32 * 16, 0,
                                             [&](int line, unsigned column, Lanes<4> values) {
                                                 if (line < count)
                                                     store(to + line * PITCH + column, values);
                                             });
}
