/* What is common to the implementations of a convolution with one filter for each channel. */
#pragma once

#include "compile/lowerer.h"

/* Whether the product is such a convolution, on a GPU. */
bool depthwise_is(const Target *target, const Product *product);
/* The source's filters, lowered as [kh, kw, channels] so that a thread's channels lie side by side.
 */
Value depthwise_taps_first(Lowerer *l, Value source);
