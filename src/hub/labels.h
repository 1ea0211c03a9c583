/* The classes of a published classifier. */
#pragma once

#include "hub/model.h"

typedef struct {
    int64_t count;
    Names names; /* all different; none if the folder names no classes */
} HubLabels;

HubLabels hub_labels(const HubModel *model);
