/* What a sweep's settings are ranked by, and what the user must know to trust that ranking. */
#pragma once

#include "sweep/coordinator.h"

/* After the checks, which have named the monitored value. Losses that are defined differently
 * cannot be compared, so if the settings differ in that way, a metric takes the loss's place. */
bool criterion_settle(Coordinator *coordinator, Error *error);
/* After the ranking. Warns if the winner's score is optimistic, or if no score could pick one. */
void criterion_warn(const Coordinator *coordinator, const Summary *summary);
