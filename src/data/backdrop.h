/* Digits drawn in black on white get confident, wrong answers from a model that was trained on
 * white on black. So the training images' background is remembered, and other images are held to
 * it. */
#pragma once

#include "data/loader.h"

/* Sets the field's `backdrop` from the training split. */
void backdrop_measure(Loader *loader, const FieldLoad *load);
/* Adds a note if images of the split have the opposite one. */
void backdrop_check(Loader *loader, const FieldLoad *load, SplitId split);
