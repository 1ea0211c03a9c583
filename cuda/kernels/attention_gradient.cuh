/* The gradients of attention. With P the weights, which are computed again from the scores and lse,
 *
 *     dS = P * (dy x values - delta)
 *     d_queries = scale * dS x keys,  d_keys = scale * dS' x queries,  d_values = P' x dy
 *
 * Some blocks own queries, and the others own keys. Both kinds compute dS, which makes seven
 * products where five would do. In return each sum has one owner, and so a fixed order. */
#pragma once

#include "kernels/attention.cuh"

/* `delta` is [queries, heads]. With FINDS_DELTA it is y instead, and each block takes the sums of
 * dy * y that it needs. That saves a launch where the queries are few. */
template <class A, bool FINDS_DELTA, class Delta> struct AttentionGradient {
    using T = typename A::Item;
    using Scores = typename A::Scores;
    using Sums = typename A::Sums;

    Weighting weighting;
    const T *queries, *pairs, *dy;
    const float *lse;
    const Delta *delta;
    Dropout<A> dropout;
    int length;
    HeadMemory<A, 2> memory;

    /* A query's sum of dy * y. The four lanes that hold its line must all call this together. */
    DEVICE float delta_of(Head<A> head, int query) const
    {
        if constexpr (FINDS_DELTA) {
            constexpr int LANES = CHUNK_TERMS<T>;
            float sum = 0;
#pragma unroll
            for (int first = 0; first < A::SIZE; first += 4 * LANES) {
                int column = first + threadIdx.x % 4 * LANES;
                size_t at = head.output(min(query, A::QUERIES - 1)) + min(column, A::SIZE - LANES);
                Lanes<LANES> a = load<LANES>(dy + at), b = load<LANES>(delta + at);
#pragma unroll
                for (int i = 0; i < LANES; i++)
                    sum = column < A::SIZE ? fmaf(a[i], b[i], sum) : sum;
            }
            return line_sum(query < A::QUERIES ? sum : 0);
        } else {
            return query < A::QUERIES ? delta[head.output(query) / A::SIZE] : 0;
        }
    }

    DEVICE float weight_of(float score, float lse) const
    {
        return quick_exp2(fmaf(score, weighting.scale * LOG2_E, -LOG2_E * lse));
    }

    DEVICE float d_score(float weight, bool kept, float d_weight, float delta) const
    {
        return weight * fmaf(kept ? d_weight : 0, weighting.boost, -delta);
    }

    /* d_queries for the queries from `top`, over all the keys that they see. */
    DEVICE void own_queries(Head<A> head, int top, T *d_queries) const
    {
        int count = A::QUERIES - top;
        memory.owned(0).template fetch<A::QUERY_PITCH>(queries + head.query(top), count);
        memory.owned(1).template fetch<A::WIDTH>(dy + head.output(top), count);
        KeySpans<A, HeadMemory<A, 2>> spans = {memory, pairs + head.key(0), top, length};
        spans.start();
        float lses[2], deltas[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int query = top + owned_line(half);
            lses[half] = query < A::QUERIES ? lse[head.statistic(query)] : 0;
            deltas[half] = delta_of(head, query);
        }
        Sums sums;
        spans.each([&](int first, auto keys, auto values, auto refill) {
            Scores weights, slopes;
            start_scores<A>(weights, memory.owned(0), keys);
            start_scores<A>(slopes, memory.owned(1), values);
            refill();
            uint32_t kept = A::STORES_MASKS ? head.masks(lse)[StoredMasks<A>::own_place(top, first)]
                                            : dropout.of_queries(head.head, top, first);
            await_products<A, 1>(weights);
            hide_keys<A>(weights, top, first, length);
            each_value(weights, [&](float &s, int half, int) { s = weight_of(s, lses[half]); });
            await_products<A>(slopes);
            each_value(slopes, [&](float &slope, int half, int i) {
                slope = d_score(weights.sum[0][i / 4][i % 4], kept >> i & 1, slope, deltas[half]);
            });
            start_mixing<A>(sums, slopes, keys);
            await_products<A>(sums);
        });
        each_value(sums, [&](float &sum, int, int) { sum *= weighting.scale; });
        store_lines<A, A::QUERY_PITCH>(d_queries + head.query(top), sums, count);
    }

    /* Queries past the last are zeros throughout, and so add nothing. */
    DEVICE void fetch_queries(Head<A> head, int first, int stage) const
    {
        int count = A::QUERIES - first;
        memory.span(stage, 0).template fetch<A::QUERY_PITCH>(queries + head.query(first), count);
        memory.span(stage, 1).template fetch<A::WIDTH>(dy + head.output(first), count);
        int line = threadIdx.x;
        if (line < A::SPAN)
            start_copy<4>(memory.numbers(stage, 0) + line, lse + head.statistic(first + line),
                          line < count);
        if constexpr (FINDS_DELTA) {
            float deltas[] = {delta_of(head, first + owned_line(0)),
                              delta_of(head, first + owned_line(1))};
#pragma unroll
            for (int half = 0; half < 2; half++)
                if (owned_line(half) < A::SPAN)
                    memory.numbers(stage, 1)[owned_line(half)] = deltas[half];
        } else if (line < A::SPAN) {
            start_copy<4>(memory.numbers(stage, 1) + line,
                          delta + head.output(first + line) / A::SIZE, line < count);
        }
    }

    /* Adds what one span of queries gives to the gradients of the owned keys and values. */
    template <class Refill>
    DEVICE void add_queries(Head<A> head, int top, int first, int stage, Refill refill,
                            Sums &d_keys, Sums &d_values) const
    {
        Scores weights, slopes;
        start_scores<A>(weights, memory.owned(0), memory.span(stage, 0));
        start_scores<A>(slopes, memory.owned(1), memory.span(stage, 1));
        refill();
        uint32_t kept = A::STORES_MASKS ? StoredMasks<A>::of_keys(head.masks(lse), first, top)
                                        : dropout.of_keys(head.head, first, top);
        await_products<A, 1>(weights);
        if (A::CAUSAL && first < top + A::OWNED)
            each_value(weights, [&](float &score, int half, int i) {
                int later = top + owned_line(half) - first - span_line(0);
                score = i / 4 * 8 + i % 2 < later ? minus_infinity() : score;
            });
        auto number = [&](int which, int i) {
            return load<2>(memory.numbers(stage, which) + span_line(i - i % 2))[i % 2];
        };
        each_value(weights, [&](float &s, int, int i) { s = weight_of(s, number(0, i)); });
        await_products<A>(slopes);
        each_value(weights, [&](float &weight, int, int i) {
            float &slope = slopes.sum[0][i / 4][i % 4];
            slope = d_score(weight, kept >> i & 1, slope, number(1, i));
            weight = kept >> i & 1 ? weight : 0;
        });
        start_mixing<A>(d_values, weights, memory.span(stage, 1));
        start_mixing<A>(d_keys, slopes, memory.span(stage, 0));
        await_products<A>(d_keys, d_values);
    }

    /* d_keys and d_values for the keys from `top`, over the queries of all the heads that use them,
     * of which `head` is the first. A padded key's scores reach only its own sums, so it is enough
     * to clear those at the end. */
    DEVICE void own_keys(Head<A> head, int top, T *d_pairs) const
    {
#pragma unroll
        for (int which = 0; which < 2; which++)
            memory.owned(which).template fetch<A::PAIR_PITCH>(
                pairs + head.key(top) + which * A::KEY_TO_VALUE, length - top);
        int start = A::CAUSAL ? top : 0;
        auto head_at = [&](unsigned i) { return Head<A>{head.row, head.head + int(i % A::GROUP)}; };
        auto first_at = [&](unsigned i) { return start + int(i / A::GROUP) * A::SPAN; };
        auto fetch = [&](int i, int stage) { fetch_queries(head_at(i), first_at(i), stage); };
        int spans = top < length ? ceil_div(A::QUERIES - start, A::SPAN) * A::GROUP : 0;
        Sums d_keys, d_values;
        A::Spans::start(spans, fetch);
        A::Spans::each(spans, fetch, [&](int i, int stage, auto refill) {
            add_queries(head_at(i), top, first_at(i), stage, refill, d_keys, d_values);
        });
        auto finish = [&](Sums &sums, float factor, T *to) {
            each_value(sums, [&](float &sum, int half, int) {
                sum = top + owned_line(half) < length ? sum * factor : 0;
            });
            store_lines<A, A::PAIR_PITCH>(to + head.key(top), sums, A::KEYS - top);
        };
        finish(d_keys, weighting.scale, d_pairs);
        finish(d_values, weighting.boost, d_pairs + A::KEY_TO_VALUE);
    }
};

/* The gradients above. For each key head of each row, the caller launches KEY_BLOCKS blocks that
 * own keys, and then QUERY_BLOCKS for each head that uses them. Of each kind, the longest go first.
 * In self-attention all three gradients go to `d_queries`. Otherwise `d_pairs` may be null. */
template <class A, bool FINDS_DELTA, class Delta>
DEVICE void attend_backwards(Context c, Weighting weighting, uint32_t stream,
                             const typename A::Item *queries, const typename A::Item *pairs,
                             const float *lengths, const typename A::Item *dy, const float *lse,
                             const Delta *delta, typename A::Item *d_queries,
                             typename A::Item *d_pairs = nullptr)
{
    constexpr int BLOCKS = A::KEY_BLOCKS + A::GROUP * A::QUERY_BLOCKS;
    int number = blockIdx.x / BLOCKS, block = blockIdx.x % BLOCKS;
    Head<A> head = {number / A::KEY_HEADS, number % A::KEY_HEADS * A::GROUP};
    AttentionGradient<A, FINDS_DELTA, Delta> gradient = {weighting,
                                                         queries,
                                                         pairs,
                                                         dy,
                                                         lse,
                                                         delta,
                                                         {c, stream, head.row},
                                                         count_keys<A>(c, head.row, lengths)};
    if (block >= A::KEY_BLOCKS) {
        block = BLOCKS - 1 - block;
        head.head += block % A::GROUP;
        gradient.own_queries(head, block / A::GROUP * A::OWNED, d_queries);
    } else if (A::KEY_START || d_pairs) {
        gradient.own_keys(head, block * A::OWNED, A::KEY_START ? d_queries : d_pairs);
    }
}
