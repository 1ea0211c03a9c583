/* What the user asks a draft for. */
#pragma once

#include "config/config.h"
#include "data/request.h"
#include "hub/architecture.h"

typedef struct {
    const char *path;    /* NULL for a published model as it is */
    const char *target;  /* a column's name or index; NULL leaves it to the loader */
    int64_t horizon;     /* the steps to forecast; 0 unless the table is a time series */
    Overrides overrides; /* all under `data`; they go into the config too */
    const char *folder;  /* where the config will be kept; NULL if that is not known */
    DataProgress progress;

    const char *from; /* the folder of a published model to start from, or NULL */
    ArchitectureFiles architectures;
    int64_t gpu_bytes; /* of the device that it will be trained on; 0 for the CPU */
} DraftRequest;
