/* Padding for the layers that slide a window over an image or a sequence. */
#pragma once

#include "model/layer.h"
#include "model/padding.h"

enum { PADDING_VALID = OPTION_WORD(0), PADDING_SAME = OPTION_WORD(1) };

#define WINDOW_RANGE "[1, 32768]"
#define PADDING_OPTION(Struct, help)                                                               \
    OPTION(Struct, padding, PAIR, help, .fallback = "valid", .range = "[0, 32768]",                \
           .choices = CHOICES("valid", "same"))

/* False, with the graph failed, unless x is an image. The layer in hand must have a 1d sibling. */
bool window_need_image(Lowering *lw, Value x);
/* Sets the window's padding from the option. `same` gives ceil(size / stride) outputs, and where
 * that takes one more row or column at the end than at the start, the result is x with that much
 * `fill` added. Fails the graph unless x is an image that the window fits. */
Value window_fit(Lowering *lw, Window *window, const int padding[2], Value x, double fill);

/* y, which the window has made of x, with as many real rows and columns as x's would give alone. */
Value window_cut(Lowering *lw, const Window *window, const int padding[2], Value x, Value y);

/* Each is false, with the graph failed, if a convolution's groups do not divide its channels, or a
 * pool's padding is too wide. */
bool window_check_groups(Graph *g, Value x, int filters, int groups);
bool window_check_border(Graph *g, int padding, int size);
