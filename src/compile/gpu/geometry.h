/* The sizes on which the compiler's plans and the templates in cuda/kernels must agree.
 *
 * A "line" is a row of a matrix or of an image as it lies in memory, since "row" is kept for a
 * sample's place in the batch. A "chunk" is 16 bytes of a line, and a "strip" is 64. A "square" is
 * the 16x16 unit of work of the tensor cores. */
#pragma once

#include "base/portable.h"

enum {
    WARP_THREADS = 32,
    ACCESS_BYTES = 16,      /* a chunk: the widest load or store */
    GRID_THREADS = 256,     /* in each block of a fused launch */
    RESIDENT_THREADS = 512, /* and of a resident one */
    RESIDENT_WARPS = RESIDENT_THREADS / WARP_THREADS,

    /* A resident block's shared memory starts with zeros, which stand for a convolution's padding.
     * Reads of them start within this many bytes, and go on for the length of a pixel. */
    ZERO_LEAD_BYTES = 256,

    WOVEN_LINES = 8, /* of a transposition's result, among which a warp's threads are dealt out */

    /* The tile of a dense layer's weight gradient that one block of a fused launch sums. It reads
     * its operands in panels that have this many bytes of each column. */
    GRADIENT_HEIGHT = 32,
    GRADIENT_WIDTH = 64,
    GRADIENT_PANEL_BYTES = 256,
    GRADIENT_SHARED_BYTES = 28 << 10,

    /* The operands of our own larger products lie in shared memory in lines of this many bytes, and
     * start at a multiple of eight lines. */
    SWIZZLE_LINE_BYTES = 128,
    SWIZZLE_BYTES = 8 * SWIZZLE_LINE_BYTES,

    /* The unused floats after each line of a tile's sums in shared memory. They spread the lines of
     * a square over all the banks. */
    RESULT_GAP = 8,

    /* An embedding's gradient sorts this many lookups at once, and a team of threads takes each. */
    LOOKUP_ROUND = 4096,
    LOOKUP_TEAM = 8,
    LOOKUP_SHARED_BYTES = 21 << 10,

    /* A recurrent layer's weights are cut into tiles of this many lines. Those, and the operands of
     * a skinny dense layer, are read a strip at a time. */
    MATRIX_TILE_LINES = 16,
    STRIP_BYTES = 64,
    SUMS_GAP = 4, /* floats after each row of a recurrent layer's sums, to keep their banks apart */
    /* The time steps of its operands that are in shared memory: the current one, and those that are
     * on their way. */
    QUEUED_STEPS = 4,
};

/* The most that one stage of a warp's ring of streamed filters takes, for a tile with that many
 * squares across. */
#define STREAM_STAGE_BYTES(backward, across) ((backward) ? 1024 * (across) + 512 : 2048 * (across))
