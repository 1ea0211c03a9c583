/* Missing values, which are NaN in arrays and NULL among strings. */
#pragma once

#include "data/loader.h"

/* Whether the gaps of a field stay until missing_fill. Labels and targets are never guessed. */
bool missing_is_filled(const Loader *loader, const FieldLoad *load);
/* Leaves out the samples that `missing` says to, from every source of their split. */
bool missing_drop(Loader *loader);
/* Measures the fills on the training split, unless they are known, and puts them in the gaps. */
bool missing_fill(Loader *loader);
