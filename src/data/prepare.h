/* The last stage of a load, which works on whole splits. */
#pragma once

#include "data/loader.h"

/* Applies `holdout` and `limit`, and then, from what is left of the training split, fills gaps and
 * sets the statistics of the fields that are not trained. */
bool prepare_splits(Loader *loader);

/* In place of a load: describes the fields from the config alone, and makes up a training split.
 * Sets `invented` unless the config says too little. */
bool prepare_invented(Loader *loader);
