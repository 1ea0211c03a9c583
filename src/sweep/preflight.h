/* The first stage of a sweep: making its trials, and checking them all before any is trained. */
#pragma once

#include "sweep/coordinator.h"

/* The axes have been parsed. Sets the trials, what they are ranked by, and what they take. A signal
 * cuts it short. */
bool preflight_run(Coordinator *coordinator, Error *error);
