/* gradient[e, :] = the sum of dy[i, :] over the lookups i with rows[i] == e
 *
 * The entries are dealt out among GROUPS, which are seldom more than fill the GPU. A block takes
 * one slab of columns of one group. It picks out that group's lookups, a round at a time, and sorts
 * them by entry and then by place, which fixes the order of every sum. Each team of threads then
 * adds up an equal run of the list, however often one entry is in it. */
#pragma once

#include "kernels/context.cuh"

/* Sorts keys in shared memory with a bitonic network. All its comparisons point one way, so `count`
 * need not be a power of two. */
DEVICE void sort_in_block(uint32_t *keys, unsigned count)
{
    for (unsigned sorted = 1; sorted < count; sorted *= 2) {
        for (unsigned apart = sorted; apart > 0; apart /= 2) {
            for (unsigned pair = threadIdx.x; pair < count; pair += GRID_THREADS) {
                unsigned low = 2 * pair - (pair & apart - 1);
                unsigned high = low ^ (apart == sorted ? 2 * apart - 1 : apart);
                if (low >= count)
                    break;
                if (high < count) {
                    uint32_t a = keys[low], b = keys[high];
                    keys[low] = min(a, b);
                    keys[high] = max(a, b);
                }
            }
            __syncthreads();
        }
    }
}

/* There are at most MOST lookups. */
template <int ENTRIES, int WIDTH, int LANES, int GROUPS, int MOST> struct LookupSums {
    static constexpr unsigned TEAMS = GRID_THREADS / LOOKUP_TEAM, BURST = 8;
    static constexpr unsigned SLABS = ceil_div(WIDTH, (LOOKUP_TEAM * LANES));

    struct Memory {
        Lanes<LANES> carried[GRID_THREADS]; /* sums of entries that an earlier run began */
        uint32_t keys[LOOKUP_ROUND];        /* an entry's number in its group, and a place */
        unsigned count;
    };
    static_assert(sizeof(Memory) <= LOOKUP_SHARED_BYTES);

    unsigned group, column;
    float *gradient;
    Memory &memory = *(Memory *)shared_memory;

    DEVICE float *sum_of(unsigned entry) const
    {
        return gradient + (entry * GROUPS + group) * WIDTH + column;
    }

    DEVICE unsigned entry_at(unsigned i) const
    {
        return memory.keys[i] / LOOKUP_ROUND;
    }

    static DEVICE void add(Lanes<LANES> &sum, Lanes<LANES> term)
    {
#pragma unroll
        for (int l = 0; l < LANES; l++)
            sum[l] += term[l];
    }

    DEVICE void clear() const
    {
        for (unsigned entry = threadIdx.x / LOOKUP_TEAM;
             entry * GROUPS + group < ENTRIES && column < WIDTH; entry += TEAMS)
            store(sum_of(entry), Lanes<LANES>{});
    }

    /* Returns how many of the lookups are this group's. */
    DEVICE unsigned list(const float *rows, unsigned lookups) const
    {
        __syncthreads();
        memory.count = 0;
        __syncthreads();
        constexpr unsigned EACH = ceil_div(MOST < LOOKUP_ROUND ? MOST : LOOKUP_ROUND, GRID_THREADS);
        float entries[EACH];
#pragma unroll
        for (unsigned k = 0, i = threadIdx.x; k < EACH; k++, i += GRID_THREADS)
            entries[k] = i < lookups ? rows[i] : -1;
#pragma unroll
        for (unsigned k = 0, i = threadIdx.x; k < EACH; k++, i += GRID_THREADS) {
            unsigned entry = entries[k];
            if (entries[k] >= 0 && entry < ENTRIES && entry % GROUPS == group)
                memory.keys[atomicAdd(&memory.count, 1)] = entry / GROUPS * LOOKUP_ROUND + i;
        }
        __syncthreads();
        unsigned count = memory.count;
        sort_in_block(memory.keys, count);
        return count;
    }

    /* An entry's lookups may span the runs of several teams. The team in whose run they begin adds
     * the others' sums to its own, and stores the total. */
    template <class T> DEVICE void add_round(const T *dy, unsigned count, bool is_first) const
    {
        unsigned run = ceil_div(count, TEAMS), start = threadIdx.x / LOOKUP_TEAM * run;
        unsigned stop = column < WIDTH ? min(start + run, count) : 0;
        bool owns = start >= stop || start == 0 || entry_at(start - 1) != entry_at(start);
        Lanes<LANES> sum = {};
        auto give = [&](unsigned entry) {
            if (!is_first)
                add(sum, load<LANES>(sum_of(entry)));
            store(sum_of(entry), sum);
        };
#pragma unroll 1
        for (unsigned first = start; first < stop; first += BURST) {
            Lanes<LANES> terms[BURST];
#pragma unroll
            for (unsigned k = 0; k < BURST; k++)
                terms[k] = load<LANES>(
                    dy + memory.keys[min(first + k, stop - 1)] % LOOKUP_ROUND * WIDTH + column);
#pragma unroll
            for (unsigned k = 0, i = first; k < BURST && i < stop; k++, i++) {
                add(sum, terms[k]);
                if (!owns)
                    memory.carried[threadIdx.x] = sum;
                if (i + 1 < stop && entry_at(i + 1) != entry_at(i)) {
                    if (owns)
                        give(entry_at(i));
                    owns = true;
                    sum = {};
                }
            }
        }
        __syncthreads();
        if (start >= stop || !owns)
            return;
        unsigned last = entry_at(stop - 1), other = threadIdx.x;
        for (unsigned next = stop; next < count && entry_at(next) == last; next += run)
            add(sum, memory.carried[other += LOOKUP_TEAM]);
        give(last);
    }
};

/* The caller runs a block for each slab of each group. Every entry is written, if only with
 * zeros. */
template <int ENTRIES, int WIDTH, int LANES, int GROUPS, int MOST, class T>
DEVICE void lookup_gradient(unsigned thread, int lookups, const float *rows, const T *dy,
                            float *gradient)
{
    using Sums = LookupSums<ENTRIES, WIDTH, LANES, GROUPS, MOST>;
    unsigned block = thread / GRID_THREADS;
    Sums sums = {block / Sums::SLABS,
                 (block % Sums::SLABS * LOOKUP_TEAM + threadIdx.x % LOOKUP_TEAM) * LANES, gradient};
    sums.clear();
#pragma unroll 1
    for (int first = 0; first < lookups; first += LOOKUP_ROUND)
        sums.add_round(dy + first * WIDTH,
                       sums.list(rows + first, min(lookups - first, LOOKUP_ROUND)), first == 0);
}
