/* Random samples in place of a load, for `check` and `bench` where there are no files. */
#pragma once

#include "data/source.h"

/* Describes the fields from the config alone, and makes up a training split of `count` samples.
 * `count` is 0 if the config says too little. */
bool invent_samples(const DataContext *cx, FieldLoads *loads, int64_t *count);
