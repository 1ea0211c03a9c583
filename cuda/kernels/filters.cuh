/* Where conv_tiles gets its filters, as the B operand of a warp's ACROSS squares from column
 * `left`. The terms of a sum run over taps, and within each over channels: x's, or BACKWARD y's. */
#pragma once

#include "kernels/conv_shape.cuh"
#include "kernels/tile.cuh"

template <class T, class C, bool BACKWARD> struct FilterShape {
    static constexpr unsigned FROM = BACKWARD ? C::OUT : C::IN, TO = BACKWARD ? C::IN : C::OUT;
    static constexpr unsigned TERMS = C::TAPS * FROM, STEPS = ceil_div(TERMS, STEP_TERMS<T>);
    using Along = TermsAlong<T, SIDE_B>;
    using Across = TermsAcross<T, SIDE_B, false>;

    /* BACKWARD, where a term's line starts. */
    static DEVICE unsigned line_of(unsigned term)
    {
        return C::TAPS == 1 ? term * C::W_PITCH : term % FROM * C::W_PITCH + term / FROM * TO;
    }
};

/* Filters that stay in device memory, because shared memory has no room for them. Each warp copies
 * its own columns through a ring of STAGES, ahead of the one that it reads, so that it waits
 * for no other warp. If it SKIPS, only the taps whose bits are set in `wanted` pass through the
 * ring, and steps are counted over those alone. */
template <class T, class C, bool BACKWARD, int ACROSS, unsigned STAGES, bool SKIPS> struct Filters {
    using F = FilterShape<T, C, BACKWARD>;
    /* A stage has whole cache lines if it can, and those are swizzled, so that lines that are read
     * together lie in different banks. Shorter lines are padded for that. */
    static constexpr unsigned STEPS = BACKWARD ? 2 : 4, TERMS = STEPS * STEP_TERMS<T>;
    static constexpr unsigned LINES = BACKWARD ? TERMS : 16 * ACROSS;
    static constexpr unsigned CHUNKS = BACKWARD ? ACROSS * sizeof(T) : 8; /* in a line */
    static constexpr bool SWIZZLED = CHUNKS == 8;
    static constexpr unsigned PITCH = 16 * CHUNKS + (SWIZZLED ? 0 : 8 * sizeof(T));
    static constexpr unsigned STAGE_BYTES = LINES * PITCH;
    static_assert(STAGE_BYTES <= STREAM_STAGE_BYTES(BACKWARD, ACROSS));
    static constexpr bool STRAIGHT =
        SWIZZLED && (BACKWARD ? F::TO : C::W_PITCH) * sizeof(T) % PITCH == 0;

    static_assert(!SKIPS || (F::FROM % TERMS == 0 && C::TAPS <= 32));

    static constexpr bool SCATTERED = false;

    const T *w;
    char *ring;
    unsigned left;
    uint32_t wanted, corner, stage;

    DEVICE Filters(unsigned thread, unsigned left, uint32_t wanted, const T *w, char *rings)
        : w(w), ring(rings + -shared_address(rings) % SWIZZLE_LINE_BYTES +
                     thread / 32 % RESIDENT_WARPS * (STAGES * STAGE_BYTES)),
          left(left), wanted(wanted)
    {
        corner = anchor(ring, BACKWARD ? place(F::Across::term(0), F::Across::column() * sizeof(T))
                                       : place(F::Along::line(), 16 * F::Along::chunk()));
        __syncwarp();
#pragma unroll
        for (unsigned number = 0; number < STAGES - 1; number++)
            start_stage(number);
    }

    /* Where a byte of a line lies in its stage. */
    static DEVICE unsigned place(unsigned line, unsigned byte)
    {
        return line * PITCH + (SWIZZLED ? byte ^ line * (BACKWARD ? 32 : 16) % PITCH : byte);
    }

    /* The first term of a stage, which may lie past the last. Stages must be asked for in turn. */
    DEVICE unsigned first_term(unsigned number)
    {
        if constexpr (SKIPS) {
            constexpr unsigned TAP_STAGES = F::FROM / TERMS;
            unsigned tap = wanted ? __ffs(wanted) - 1 : C::TAPS;
            if ((number + 1) % TAP_STAGES == 0)
                wanted &= wanted - 1;
            return tap * F::FROM + number % TAP_STAGES * TERMS;
        }
        return TERMS * number;
    }

    DEVICE void start_stage(unsigned number)
    {
        unsigned first = first_term(number);
        if (first < F::TERMS) {
#pragma unroll
            for (unsigned round = 0; round < LINES * CHUNKS / 32; round++) {
                unsigned line = (threadIdx.x % 32 + 32 * round) / CHUNKS,
                         chunk = threadIdx.x % CHUNKS;
                unsigned term = first + (BACKWARD ? line : chunk * CHUNK_TERMS<T>);
                unsigned column = left + (BACKWARD ? chunk * CHUNK_TERMS<T> : line);
                bool real = (F::TERMS % TERMS == 0 || term < F::TERMS) &&
                            (F::TO % (16 * ACROSS) == 0 || column < F::TO);
                unsigned at = BACKWARD ? F::line_of(term) + column : column * C::W_PITCH + term;
                start_copy<16, STRAIGHT>(ring + number % STAGES * STAGE_BYTES +
                                             place(line, 16 * chunk),
                                         w + (real ? at : 0), real);
            }
        }
        close_copies();
    }

    DEVICE void begin_step(unsigned step)
    {
        if (step % STEPS == 0) {
            await_copies<STAGES - 2>();
            __syncwarp();
            start_stage(step / STEPS + STAGES - 1);
        }
        stage = (BACKWARD ? corner + step % STEPS * STEP_TERMS<T> * PITCH
                          : corner ^ step % STEPS * 32) +
                step / STEPS % STAGES * STAGE_BYTES;
    }

    DEVICE Fragment square(int j, unsigned, unsigned, unsigned)
    {
        constexpr unsigned APART = 16 * sizeof(T);
        if constexpr (BACKWARD)
            return F::Across::load([&](int r) {
                return (SWIZZLED ? stage ^ APART * j : stage + APART * j) + 4 * PITCH * r;
            });
        else
            return F::Along::load(stage + 16 * PITCH * j);
    }
};

/* With no stages, filters that lie whole in shared memory. Columns past the last are a repeat of
 * it. */
template <class T, class C, bool BACKWARD, int ACROSS>
struct Filters<T, C, BACKWARD, ACROSS, 0, false> {
    using F = FilterShape<T, C, BACKWARD>;
    static constexpr bool ODD = F::FROM % STEP_TERMS<T> != 0; /* a step may span two taps */
    static constexpr bool SCATTERED = BACKWARD && F::Across::INTERLEAVED && ACROSS % 2 == 0;
    uint32_t corner[ACROSS];

    static DEVICE unsigned column(unsigned left, int j)
    {
        unsigned own = F::Across::column();
        return SCATTERED ? min(left + scattered_quad(j, own / 4) + own % 4, F::TO - 2)
                         : F::Across::template column_within<F::TO>(left + 16 * j);
    }

    DEVICE Filters(unsigned, unsigned left, uint32_t, const T *w, char *)
    {
#pragma unroll
        for (int j = 0; j < ACROSS; j++) {
            if constexpr (BACKWARD)
                corner[j] =
                    anchor(w, F::Across::term(0) % (ODD ? CHUNK_TERMS<T> : 16) * C::W_PITCH +
                                  column(left, j));
            else
                corner[j] =
                    anchor(w, min(left + 16 * j + F::Along::line(), F::TO - 1) * C::W_PITCH +
                                  F::Along::chunk() * CHUNK_TERMS<T>);
        }
    }

    DEVICE void begin_step(unsigned)
    {
    }

    /* The step starts at `channel` of `tap`. */
    DEVICE Fragment square(int j, unsigned step, unsigned tap, unsigned channel)
    {
        bool whole = F::TERMS % STEP_TERMS<T> == 0 || step + 1 < F::STEPS;
        if constexpr (!BACKWARD) {
            return F::Along::load(
                address_or_zeros(whole || !F::Along::chunk(), corner[j] + 32 * step));
        } else {
            unsigned first = channel * C::W_PITCH + tap * F::TO;
            unsigned second = ODD && channel + CHUNK_TERMS<T> == F::FROM
                                  ? (tap + 1) * F::TO
                                  : first + CHUNK_TERMS<T> * C::W_PITCH;
            return F::Across::load([&](int r) {
                bool later = F::Across::INTERLEAVED ? r : ODD && F::Across::term(0) >= 8;
                return address_or_zeros(whole || !later,
                                        corner[j] + sizeof(T) * (later ? second : first));
            });
        }
    }
};
