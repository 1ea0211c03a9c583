/* Making the trials of a random search. */
#pragma once

#include "sweep/coordinator.h"

/* The axes have been parsed. Refuses a range that has an end which its key does not allow. */
bool search_draw(Coordinator *coordinator, Error *error);
