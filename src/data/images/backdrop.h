/* Digits drawn in black on white get confident, wrong answers from a model that was trained on
 * white on black. So the training images' background is remembered, and other images are held to
 * it. */
#pragma once

#include "data/source.h"

/* Sets the field's `backdrop` from the training split, which has `count` samples. */
void backdrop_measure(const FieldLoad *load, int64_t count);
/* Adds a note if images of the split have the opposite one. */
void backdrop_check(const DataContext *cx, const FieldLoad *load, SplitId split);
