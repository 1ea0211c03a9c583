/* What running a trained model over one split has shown. */
#pragma once

#include "train/confusion.h"

/* {0} if there is nothing to show. */
typedef struct {
    const char *failure; /* why the model could not be run, or NULL */
    const Dataset *dataset;
    SplitId split;
    const Confusion *confusion; /* NULL unless the model is a classifier */
} Findings;
