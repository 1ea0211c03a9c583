/* What the user asks a draft for. */
#pragma once

#include "config/config.h"
#include "data/request.h"

typedef struct {
    const char *path;
    const char *target;  /* a column's name or index; NULL leaves it to the loader */
    int64_t horizon;     /* the steps to forecast; 0 unless the table is a time series */
    Overrides overrides; /* all under `data`; they go into the config too */
    const char *folder;  /* where the config will be kept; NULL if that is not known */
    DataProgress progress;
} DraftRequest;
