/* Flash attention (Dao, Fu, Ermon, Rudra and Ré, 2022): the softmax is taken a span of keys at a
 * time, so no score is ever stored. ir/attention.h describes the operands. */
#pragma once

#include "kernels/attention_dropout.cuh"
#include "kernels/scalar.cuh"

/* The sizes of one attention op. "Pairs" are the keys and the values, which lie side by side. "lse"
 * is the logarithm of each softmax's denominator. Without PADDED, every row has all its keys. A
 * weight is dropped if its 32 random bits are below DROPS. With STORES_MASKS, each head's lse is
 * followed by its dropout masks. */
template <class Tiling, int QUERIES_, int KEYS_, int HEADS_, int KEY_HEADS_, int KEY_START_,
          bool CAUSAL_, bool PADDED_, uint32_t DROPS_, bool STORES_MASKS_>
struct AttentionShape : Tiling {
    static constexpr int QUERIES = QUERIES_, KEYS = KEYS_, HEADS = HEADS_, KEY_HEADS = KEY_HEADS_;
    static constexpr int KEY_START = KEY_START_, GROUP = HEADS / KEY_HEADS;
    static constexpr bool CAUSAL = CAUSAL_, PADDED = PADDED_, STORES_MASKS = STORES_MASKS_;
    static constexpr uint32_t DROPS = DROPS_;
    static constexpr int WIDTH = HEADS * Tiling::SIZE, KEY_TO_VALUE = KEY_HEADS * Tiling::SIZE;
    static constexpr int PAIR_PITCH = KEY_START + 2 * KEY_TO_VALUE;
    static constexpr int QUERY_PITCH = KEY_START ? PAIR_PITCH : WIDTH;
    static constexpr int QUERY_BLOCKS = ceil_div(QUERIES, Tiling::OWNED);
    static constexpr int KEY_BLOCKS = ceil_div(KEYS, Tiling::OWNED);
    static constexpr int KEY_SPANS = ceil_div(KEYS, 64),
                         MASKED_QUERIES = ceil_div(QUERIES, 64) * 64;
    static constexpr int STATISTICS = QUERIES + (STORES_MASKS ? MASKED_QUERIES * KEY_SPANS * 2 : 0);
};

/* One head of one row of the batch, and where its lines are. */
template <class A> struct Head {
    int row, head;

    DEVICE size_t query(int i) const
    {
        return (size_t)(row * A::QUERIES + i) * A::QUERY_PITCH + head * A::SIZE;
    }

    DEVICE size_t key(int j) const
    {
        return (size_t)(row * A::KEYS + j) * A::PAIR_PITCH + A::KEY_START +
               head / A::GROUP * A::SIZE;
    }

    DEVICE size_t output(int i) const
    {
        return (size_t)(row * A::QUERIES + i) * A::WIDTH + head * A::SIZE;
    }

    DEVICE int statistic(int i) const
    {
        return (row * A::HEADS + head) * A::STATISTICS + i;
    }

    DEVICE uint32_t *masks(const float *lse) const
    {
        return (uint32_t *)lse + statistic(A::QUERIES);
    }
};

struct Weighting {
    float scale; /* of the scores */
    float boost; /* of the weights that dropout keeps */
};

DEVICE float minus_infinity()
{
    return __uint_as_float(0xff800000U);
}

/* Over the four lanes that hold one line. */
DEVICE float line_sum(float a)
{
    a += __shfl_xor_sync(~0U, a, 1);
    return a + __shfl_xor_sync(~0U, a, 2);
}

DEVICE float line_largest(float a)
{
    a = fmaxf(a, __shfl_xor_sync(~0U, a, 1));
    return fmaxf(a, __shfl_xor_sync(~0U, a, 2));
}

/* A row past the live ones has no keys, and so all its results are zeros. */
template <class A> DEVICE int count_keys(Context c, int row, const float *lengths)
{
    return !c.is_live(row) ? 0 : A::PADDED ? min((int)lengths[row], A::KEYS) : A::KEYS;
}

/* The spans of keys and values that the queries from `top` can see. */
template <class A, class Memory> struct KeySpans {
    Memory memory;
    const typename A::Item *keys;
    int top, length;

    DEVICE int count() const
    {
        return ceil_div(A::CAUSAL ? min(length, top + A::OWNED) : length, A::SPAN);
    }

    DEVICE void operator()(int i, int stage) const
    {
#pragma unroll
        for (int which = 0; which < 2; which++)
            memory.span(stage, which)
                .template fetch<A::PAIR_PITCH>(
                    keys + (i * A::SPAN * A::PAIR_PITCH + which * A::KEY_TO_VALUE),
                    length - i * A::SPAN);
    }

    DEVICE void start() const
    {
        A::Spans::start(count(), *this);
    }

    /* Calls `use(first_key, keys, values, refill)` for each that this warp needs. */
    template <class Use> DEVICE void each(Use use) const
    {
        A::Spans::each(count(), *this, [&](int i, int stage, auto refill) {
            if (!A::CAUSAL || i * A::SPAN < top + A::end_of_team())
                use(i * A::SPAN, memory.span(stage, 0), memory.span(stage, 1), refill);
            else
                refill();
        });
    }
};

/* Gives a score of minus infinity to keys that are padding, or that come after a causal query. Most
 * spans have none. */
template <class A>
DEVICE void hide_keys(typename A::Scores &scores, int top, int first_key, int length)
{
    int seen_by_all = A::CAUSAL ? min(length, top + (int)threadIdx.x / 32 * 16 + 1) : length;
    if (first_key + A::SPAN <= seen_by_all)
        return;
    each_value(scores, [&](float &score, int half, int i) {
        int seen = A::CAUSAL ? min(length, top + owned_line(half) + 1) : length;
        score = i / 4 * 8 + i % 2 < seen - first_key - span_line(0) ? score : minus_infinity();
    });
}

/* A softmax so far, for each of a lane's two queries. Scores are in units that suit exp2. */
struct RunningSoftmax {
    float largest[2] = {minus_infinity(), minus_infinity()};
    float total[2] = {}; /* this lane's part */

    /* Turns scores into weights relative to the largest so far, and shrinks `sums` to match. */
    template <class Scores, class Sums> DEVICE void add(Scores &scores, float scale, Sums &sums)
    {
        float most[2] = {minus_infinity(), minus_infinity()}, shrink[2];
        each_value(scores,
                   [&](float score, int half, int) { most[half] = fmaxf(most[half], score); });
#pragma unroll
        for (int half = 0; half < 2; half++) {
            most[half] = fmaxf(largest[half], line_largest(most[half]) * scale);
            shrink[half] = quick_exp2(largest[half] - most[half]);
            largest[half] = most[half];
            total[half] *= shrink[half];
        }
        each_value(scores, [&](float &score, int half, int) {
            score = quick_exp2(fmaf(score, scale, -largest[half]));
            total[half] += score;
        });
        each_value(sums, [&](float &sum, int half, int) { sum *= shrink[half]; });
    }
};

/* y = softmax(scale * queries x keys) x values. `lse`, unless it is null, gets the logarithm of
 * each softmax's denominator.
 *
 * A block owns some queries of one head, 16 for each warp. A head's blocks are neighbours, so that
 * they find its keys in the cache. The last queries go first, since under a causal mask they take
 * longest. The caller launches QUERY_BLOCKS blocks for each head of each row, with the shared
 * memory of a HeadMemory. */
template <class A>
DEVICE void attend(Context c, Weighting weighting, uint32_t stream, const typename A::Item *queries,
                   const typename A::Item *pairs, const float *lengths, typename A::Item *y,
                   float *lse)
{
    int top = (A::QUERY_BLOCKS - 1 - blockIdx.x % A::QUERY_BLOCKS) * A::OWNED;
    int number = blockIdx.x / A::QUERY_BLOCKS;
    Head<A> head = {number / A::HEADS, number % A::HEADS};
    HeadMemory<A, 1> memory;
    memory.owned(0).template fetch<A::QUERY_PITCH>(queries + head.query(top), A::QUERIES - top);
    int length = count_keys<A>(c, head.row, lengths);
    KeySpans<A, HeadMemory<A, 1>> spans = {memory, pairs + head.key(0), top, length};
    spans.start();
    Dropout<A> dropout(c, stream, head.row);

    RunningSoftmax softmax;
    typename A::Sums sums;
    spans.each([&](int first, auto keys, auto values, auto refill) {
        typename A::Scores scores;
        start_scores<A>(scores, memory.owned(0), keys);
        refill();
        uint32_t kept = dropout.of_queries(head.head, top, first);
        if (A::STORES_MASKS && lse && top + owned_line(0) < A::MASKED_QUERIES)
            head.masks(lse)[StoredMasks<A>::own_place(top, first)] = kept;
        await_products<A>(scores);
        hide_keys<A>(scores, top, first, length);
        softmax.add(scores, weighting.scale * LOG2_E, sums);
        each_value(scores, [&](float &weight, int, int i) { weight = kept >> i & 1 ? weight : 0; });
        start_mixing<A>(sums, scores, values);
        await_products<A>(sums);
    });

    float factor[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        float total = line_sum(softmax.total[half]);
        factor[half] = length ? __fdividef(weighting.boost, total) : 0;
        int query = top + owned_line(half);
        if (lse && threadIdx.x % 4 == 0 && query < A::QUERIES)
            lse[head.statistic(query)] =
                length ? (softmax.largest[half] + __log2f(total)) * (1 / LOG2_E) : 0;
    }
    each_value(sums, [&](float &sum, int half, int) { sum *= factor[half]; });
    store_lines<A, A::WIDTH>(y + head.output(top), sums, A::QUERIES - top);
}
