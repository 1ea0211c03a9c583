/* What generated scalar code calls: its place in the run, the data, and the state. */
#pragma once

#include "compile/gpu/geometry.h"
#include "kernels/lanes.cuh"
#include "kernels/roster.h"

extern __shared__ __align__(128) char shared_memory[];

struct Context {
    char *memory;
    int frame_index;
    int live;
    int row; /* a resident block's first; 0 in a fused launch. Steps count their rows from it */
    unsigned block; /* of a resident launch: blockIdx.x, or a persistent block's turn */

    DEVICE RunState *run() const
    {
        return (RunState *)memory;
    }

    DEVICE bool is_live(int own_row) const
    {
        return row + own_row < live;
    }

    /* The row itself, or the last live one in its place. */
    DEVICE int live_row(int own_row) const
    {
        return min(own_row, live - 1 - row);
    }

    DEVICE const Frame &frame() const
    {
        return run()->frames[frame_index];
    }
};

/* From sm_90 on, a kernel can start while the one before is running. What it does until
 * wait_for_predecessor is its preamble. That may write only shared memory, and read only what the
 * kernel before cannot write: frames, data, literals, the results of kernels before that one and,
 * as explained below, mostly the state. */
DEVICE void release_successor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Waits until the launch before has ended, and then lets the next one start its preamble. The last
 * commit to the state is over by then, so that preamble may read the state. But the launch that
 * commits releases its successor at once, so a batch's first launch must not read it early. */
DEVICE void wait_for_predecessor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    release_successor();
}

/* A later piece of a kernel: see emit/launch.h. */
#define PIECE extern "C" __device__ __attribute__((noreturn))

[[noreturn]] DEVICE void end_thread()
{
    asm volatile("exit;" ::: "memory");
    __builtin_unreachable();
}

/* For a launch that runs several replicas, and so is given a Roster. */
DEVICE char *replica_memory(const char *roster, int frame_index)
{
    return ((const Roster *)roster)->memories[frame_index][blockIdx.y];
}

DEVICE Context begin_launch(char *memory, int frame_index, int row, unsigned block = 0)
{
    __builtin_assume(__isGlobal(memory)); /* which only a kernel's own argument says by itself */
    return {memory, frame_index, (int)((RunState *)memory)->frames[frame_index].batch.live, row,
            block};
}

DEVICE int partner_of(Context c, int row)
{
    return (int)cursor_partner(&c.frame().batch, c.row + row) - c.row;
}

/* The sample, of COUNT elements, that a live row holds. `listed` is what describe_frames wrote. */
template <class T, size_t COUNT, int BATCH_SIZE>
DEVICE const T *sample_of(Context c, const uint32_t *listed, int column, int row)
{
    const T *samples = ((const T *const *)(c.run() + 1))[column];
    __builtin_assume(__isGlobal(samples));
    return samples + COUNT * listed[c.frame_index * BATCH_SIZE + c.row + row];
}

/* Where element i lies in a buffer that leaves GAP elements unused after every LINE. */
template <unsigned LINE, unsigned GAP> DEVICE unsigned spread(unsigned i)
{
    return i + i / LINE * GAP;
}

/* Where element i of this block's part lies in the row. The PARTS alternate every SPAN elements. */
template <unsigned PARTS, unsigned SPAN> DEVICE int in_row(unsigned i)
{
    return (i / SPAN * PARTS + blockIdx.x % PARTS) * SPAN + i % SPAN;
}

DEVICE float random_at(Context c, uint32_t stream, int row, int element)
{
    return random_uniform(c.run()->progress.cursor.seed, stream, c.frame().batch.draw + row,
                          element);
}

/* `first` is a multiple of N, and N of 4. */
template <int N> DEVICE Lanes<N> random_lanes(Context c, uint32_t stream, int row, int first)
{
    Lanes<N> values;
#pragma unroll
    for (int quad = 0; quad < N / 4; quad++) {
        RandomBlock block = random_block(c.run()->progress.cursor.seed, stream,
                                         c.frame().batch.draw + row, first / 4 + quad);
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[4 * quad + i] = random_unit(block.word[i]);
    }
    return values;
}

/* Some lanes of each of COUNT tensors, which an epilogue has loaded ahead of their use. */
template <int COUNT, int N> struct Preloaded {
    Lanes<N> at[COUNT + 1];
};

/* Whether an earlier batch diverged. The answer is the same for all of this batch's threads,
 * whatever they find themselves. */
DEVICE bool has_halted(Context c)
{
    return *(volatile uint64_t *)&c.run()->progress.diverged < c.frame().number;
}

/* Whether the values may be committed, which they may if they are finite and the run has not
 * halted. The first batch to have others is recorded. */
template <int N> DEVICE bool admit(Context c, bool halted, Lanes<N> values)
{
    bool finite = true;
#pragma unroll
    for (int i = 0; i < N; i++)
        finite &= isfinite(values[i]);
    if (!finite && !halted)
        c.run()->progress.diverged = c.frame().number;
    return finite && !halted;
}
