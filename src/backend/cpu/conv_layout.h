/* Where a convolution finds its operands. It is a matrix product whose rows are output pixels,
 * whose terms are a window's taps times the input's channels, and whose columns are the output's
 * channels. The image is copied once to give it a border of zeros, and read through tables from
 * there.
 *
 * The gradient by the weights is the same with rows and terms exchanged. The gradient by the input
 * is a convolution of dy, or under a stride several: one pass for each class of input pixels that
 * the same taps reach.
 *
 * A depthwise convolution is one panel of all its channels, in which each column reads its own
 * channel of the image. */
#pragma once

#include "backend/cpu/task.h"

typedef struct {
    int64_t height, width, channels;
} Image;

/* y is the convolution of x, whichever of the three it gives. */
typedef struct {
    Gives gives;
    Image x, y;
    Window window;
    int in[2], out; /* cells */
} Convolution;

/* Along one axis of a pass, output i is target pixel `first + i * step`, and its tap t reads source
 * pixel `i * source_step + shift + t * tap_shift` through tap `first_tap + t * tap_step`. */
typedef struct {
    int64_t count, first, step, source_step;
    int64_t taps, shift, tap_shift, first_tap, tap_step;
} Sweep;

typedef struct {
    Sweep down, across;
    int64_t pixels, terms;
    int64_t first_term; /* within a panel of packed weights */
    /* Offsets in floats, for each pixel of a chunk and for each term. */
    int64_t *source_pixels, *target_pixels;
    int64_t *source_terms, *weight_terms, *packed_terms;
} Pass;

/* Packed weights, and a shard's sums of their gradient, are [panel][term][panel_width]. */
typedef struct {
    Convolution is;
    bool backward; /* dy is the source */
    bool depthwise;
    Image source, target;
    Image bordered;         /* which may have unused channels too */
    int64_t top, left;      /* of the source within its border */
    int64_t depth, columns; /* one group's channels, in the source and in the target */
    int64_t taps;
    int64_t panel_width, panels_per_group, panels, panel_floats;
    /* The weights' gradient sums so many pixels at a time, and may first pack their dy in panels.
     */
    int64_t block_pixels;
    bool packs_dy;
    VEC(Pass) passes;
} Conv;

/* Whether there are several groups, and each has one channel in and one out. */
bool convolution_is_depthwise(const Convolution *is);
/* With `backward`, the passes go from dy to dx; otherwise there is one, from x to y. */
Conv *conv_new(Arena *arena, const Convolution *is, bool backward, int panel_width);
/* A Task.prepare, for a task whose detail is a Conv. */
bool conv_prepare(Task *task, Tables *tables, int rows);

int64_t image_floats(Image image);
bool conv_has_border(const Conv *conv);
/* Where line `y` of a row's source begins in the bordered copy. */
int64_t conv_bordered_line(const Conv *conv, int64_t row, int64_t y);
/* The chunk's rows of `cell`: in place if they need no border, and otherwise in the workspace. */
const float *conv_bordered_source(const Conv *conv, const Frame *frame, int cell);
