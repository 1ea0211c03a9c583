/* loss = log(sum(exp(logits))) - the mean of the logits under the smoothed label
 * gradient = dy * (softmax(logits) - the smoothed label)
 *
 * A block takes one position, whose logits are padded to whole packs of eight. Its threads stride
 * along the packs. The first KEPT packs stay in shared memory between the two passes, so that they
 * are read only once. The gradient may take the place of the logits. */
#pragma once

#include "kernels/context.cuh"
#include "kernels/scalar.cuh"

/* What a softmax needs to know of some logits. */
struct alignas(16) LogitSums {
    float largest = -1e30F;
    float total = 0; /* of exp(logit - largest) */
    float sum = 0;

    static DEVICE float weight(float logit, float largest)
    {
        return quick_exp(logit - largest);
    }

    DEVICE void raise(float other)
    {
        other = fmaxf(largest, other);
        total *= weight(largest, other);
        largest = other;
    }

    /* Only the first `count` are real. */
    template <int N> DEVICE void add(Lanes<N> logits, int count)
    {
        float most = logits[0];
#pragma unroll
        for (int i = 1; i < N; i++)
            most = i < count ? fmaxf(most, logits[i]) : most;
        raise(most);
#pragma unroll
        for (int i = 0; i < N; i++) {
            total += i < count ? weight(logits[i], largest) : 0;
            sum += i < count ? logits[i] : 0;
        }
    }

    DEVICE void join_warp()
    {
        float most = largest;
#pragma unroll
        for (int apart = 1; apart < 32; apart *= 2)
            most = fmaxf(most, __shfl_xor_sync(~0U, most, apart));
        raise(most);
#pragma unroll
        for (int apart = 1; apart < 32; apart *= 2) {
            total += __shfl_xor_sync(~0U, total, apart);
            sum += __shfl_xor_sync(~0U, sum, apart);
        }
    }

    template <int WARPS> DEVICE void join_block(LogitSums *by_warp)
    {
        join_warp();
        if (threadIdx.x % 32 == 0)
            by_warp[threadIdx.x / 32] = *this;
        __syncthreads();
        *this = threadIdx.x % 32 < WARPS ? by_warp[threadIdx.x % 32] : LogitSums{};
        join_warp();
    }
};

template <int CLASSES, int THREADS, int KEPT, class T> struct PositionLogits {
    static constexpr int LANES = 8, PACKS = ceil_div(CLASSES, LANES), BURST = 8 / sizeof(T);
    using Pack = Packed<T, LANES>;

    const Pack *packs;
    Pack *kept = (Pack *)shared_memory;

    /* Calls `use(pack, its logits, how many of them are real)` for this thread's packs. */
    template <class Read, class Use> static DEVICE void each(Read read, Use use)
    {
        constexpr int WHOLE = CLASSES / LANES;
#pragma unroll 1
        for (int first = threadIdx.x; first < WHOLE; first += BURST * THREADS) {
            Pack burst[BURST];
#pragma unroll
            for (int k = 0; k < BURST; k++)
                if (first + k * THREADS < WHOLE)
                    burst[k] = read(first + k * THREADS);
#pragma unroll
            for (int k = 0; k < BURST; k++)
                if (first + k * THREADS < WHOLE)
                    use(first + k * THREADS, burst[k], LANES);
        }
        if (WHOLE < PACKS && threadIdx.x == WHOLE % THREADS)
            use(WHOLE, read(WHOLE), CLASSES % LANES);
    }

    DEVICE LogitSums sums() const
    {
        LogitSums sums;
        each([&](int i) { return packs[i]; },
             [&](int i, Pack pack, int count) {
                 if (i < KEPT)
                     kept[i] = pack;
                 sums.add(load<LANES>(pack.item), count);
             });
        sums.join_block<THREADS / 32>((LogitSums *)(kept + KEPT));
        return sums;
    }

    template <class G>
    DEVICE void write_gradient(G *gradient, LogitSums sums, int label, float dy,
                               float smoothing) const
    {
        float factor = dy / sums.total, spread = dy * (smoothing / CLASSES);
        each([&](int i) { return i < KEPT ? kept[i] : packs[i]; },
             [&](int i, Pack pack, int count) {
                 Lanes<LANES> values = load<LANES>(pack.item);
#pragma unroll
                 for (int l = 0; l < LANES; l++) {
                     float weight = LogitSums::weight(values[l], sums.largest);
                     values[l] = l < count ? fmaf(weight, factor, -spread) : 0;
                 }
                 if (i == label / LANES)
#pragma unroll
                     for (int l = 0; l < LANES; l++)
                         values[l] -= i * LANES + l == label ? dy * (1 - smoothing) : 0;
                 store(gradient + i * LANES, values);
             });
    }
};

/* The caller launches a block of THREADS for each position, and gives a KEPT of 0 for no gradient.
 * Positions from `live` on get zeros. A label that is no class counts as the largest logit. */
template <int CLASSES, int THREADS, int KEPT, class T, class Gradient>
DEVICE void cross_entropy(int live, float smoothing, const T *logits, const float *labels,
                          const float *dy, float *loss, Gradient gradient)
{
    using Logits = PositionLogits<CLASSES, THREADS, KEPT, T>;
    int position = blockIdx.x;
    size_t first = (size_t)position * Logits::PACKS * Logits::LANES;
    if (position >= live) {
        loss[position] = 0;
        if constexpr (KEPT > 0)
            for (int i = threadIdx.x; i < Logits::PACKS; i += THREADS)
                store(gradient + first + i * Logits::LANES, Lanes<Logits::LANES>{});
        return;
    }
    float named = labels[position];
    int label = named >= 0 && named < CLASSES && named == floorf(named) ? (int)named : -1;
    float own = load<1>(logits + first + max(label, 0))[0];
    Logits row = {(const typename Logits::Pack *)(logits + first)};
    LogitSums sums = row.sums();
    if (threadIdx.x == 0) {
        float wanted = label < 0 ? 0 : (1 - smoothing) * (own - sums.largest);
        if (smoothing > 0)
            wanted += smoothing * (sums.sum / CLASSES - sums.largest);
        loss[position] = logf(sums.total) - wanted;
    }
    if constexpr (KEPT > 0)
        row.write_gradient(gradient + first, sums, label, dy[position], smoothing);
}
