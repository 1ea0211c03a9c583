/* Tiles of a matrix on their way from device memory to the tensor cores. */
#pragma once

#include "kernels/warpgroup.cuh"

/* The first place in shared memory at which Lines can start. */
DEVICE char *room_for_lines()
{
    return shared_memory + -shared_address(shared_memory) % SWIZZLE_BYTES;
}

/* LINES lines of SIZE elements in shared memory, which a block of WARPS fills. They are cut into
 * panels 128 bytes wide, each swizzled as warpgroup.cuh describes. That layout also keeps ldmatrix
 * clear of bank conflicts. */
template <class T, int LINES, int SIZE, int WARPS> struct Lines {
    static constexpr int CHUNKS = ceil_div(SIZE, 16) * sizeof(T); /* in whole squares */
    static constexpr unsigned PANEL_BYTES = LINES * SWIZZLE_LINE_BYTES;
    static constexpr unsigned BYTES = ceil_div(CHUNKS, 8) * PANEL_BYTES;
    char *start;

    /* The address of chunk `chunk` + `across` of line `line` + `down`. `line` and `chunk` differ
     * from lane to lane, while the other two are known at compile time. `down` is a multiple of 8,
     * and `across` has no bit in common with `chunk`. */
    DEVICE char *at(unsigned line, unsigned chunk, unsigned down, unsigned across) const
    {
        unsigned own = (CHUNKS > 8 ? chunk / 8 * PANEL_BYTES : 0) + line * SWIZZLE_LINE_BYTES +
                       (chunk ^ line) % 8 * 16;
        return start + (own ^ across % 8 * 16) +
               (across / 8 * PANEL_BYTES + down * SWIZZLE_LINE_BYTES);
    }

    /* Starts to copy the first `size` elements of `count` lines that lie PITCH elements apart. The
     * rest become zeros. Both PITCH and `size` are whole chunks. */
    template <int PITCH> DEVICE void fetch(const T *from, int count, int size = SIZE) const
    {
        unsigned line = threadIdx.x / 8, chunk = threadIdx.x % 8;
        from += line * PITCH + chunk * CHUNK_TERMS<T>;
#pragma unroll
        for (int down = 0; down < LINES; down += 4 * WARPS) {
#pragma unroll
            for (int across = 0; across < CHUNKS; across += 8) {
                bool real =
                    (int)line < count - down && int((across + chunk) * CHUNK_TERMS<T>) < size;
                if (across + chunk < CHUNKS && (4 * WARPS <= LINES || line < LINES))
                    start_copy<16, PITCH * sizeof(T) % SWIZZLE_LINE_BYTES == 0>(
                        at(line, chunk, down, across),
                        from + ((size_t)down * PITCH + across * CHUNK_TERMS<T>), real);
            }
        }
    }

    /* The square of the 16 lines from `first` + `down`, over one step along them, unrounded. */
    template <Side SIDE> DEVICE Fragment along(unsigned first, int down, int step) const
    {
        using Reader = TermsAlong<bf16, SIDE>;
        return Reader::load(
            shared_address(at(first + Reader::line(), Reader::chunk(), down, 2 * step)));
    }

    /* The square of columns `first` + `square` (counted in squares, with no bit in common), over
     * one step down the lines, unrounded. IN_PAIRS is the order of terms that TermsAcross has for
     * BOTH, in which a lane also holds the sums of a tile. */
    template <Side SIDE, bool IN_PAIRS>
    DEVICE Fragment across(unsigned first, int step, int square) const
    {
        using Reader = TermsAcross<T, SIDE, IN_PAIRS>;
        auto place = [&](int r) {
            unsigned column = 16 * first + Reader::column();
            return at(Reader::term(r), column / CHUNK_TERMS<T>, step * STEP_TERMS<T>,
                      square * sizeof(T)) +
                   column % CHUNK_TERMS<T> * sizeof(T);
        };
        if constexpr (sizeof(T) == 2) {
            return Reader::load([&](int r) { return shared_address(place(r)); });
        } else {
            auto even = *(Packed<uint32_t, 2> *)place(0), odd = *(Packed<uint32_t, 2> *)place(1);
            if constexpr (SIDE == SIDE_A)
                return {{even.item[0], even.item[1], odd.item[0], odd.item[1]}};
            else
                return {{even.item[0], odd.item[0], even.item[1], odd.item[1]}};
        }
    }

    /* For a warpgroup. `line` is a multiple of 8. */
    DEVICE uint64_t operand(unsigned line, unsigned chunk) const
    {
        return warpgroup_operand(shared_address(start), PANEL_BYTES) +
               ((chunk / 8 * PANEL_BYTES + line * SWIZZLE_LINE_BYTES) / 16 + chunk % 8);
    }
};

/* Tiles pass through STAGES places in turn, so that some arrive while one is used. With HOLDS_ALL
 * there are no more tiles than that. */
template <int STAGES, bool HOLDS_ALL, bool BY_WARPGROUP> struct Pipeline {
    static constexpr int AHEAD = HOLDS_ALL ? STAGES : STAGES - 1;

    /* Calls `fetch(i, stage)` for the first few of `count` tiles. */
    template <class Fetch> static DEVICE void start(int count, Fetch fetch)
    {
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            if (i < count)
                fetch(i, i);
            close_copies();
        }
    }

    /* Then calls `use(i, stage, refill)` for each, once the whole block can read it and what any
     * earlier copies brought. `use` must call `refill()` once, which fetches a later tile, and does
     * that best while the tensor cores are busy. */
    template <class Fetch, class Use> static DEVICE void each(int count, Fetch fetch, Use use)
    {
        each(
            count, fetch, [](int, int) {}, use);
    }

    /* The same, with a call of `prepare(i, stage)` as soon as this thread's own copies have come.
     */
    template <class Fetch, class Prepare, class Use>
    static DEVICE void each(int count, Fetch fetch, Prepare prepare, Use use)
    {
#pragma unroll 1
        for (int i = 0, stage = 0; i < count; i++, stage = stage + 1 < STAGES ? stage + 1 : 0) {
            await_copies<AHEAD - 1>();
            prepare(i, stage);
            if constexpr (BY_WARPGROUP)
                warpgroup_publish();
            __syncthreads();
            use(i, stage, [&] {
                if (!HOLDS_ALL && i + AHEAD < count)
                    fetch(i + AHEAD, stage > 0 ? stage - 1 : AHEAD);
                close_copies();
            });
        }
        await_copies<0>();
    }
};
