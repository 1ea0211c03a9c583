/* Making the fields agree, sample by sample. */
#pragma once

#include "data/source.h"

/* Checks that every split has every field and that their counts agree, and drops the samples that
 * lack values. Sets each source's `first`, and the count of each split. */
bool pair_fields(const DataContext *cx, FieldLoads loads, int64_t *counts);
