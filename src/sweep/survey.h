/* The first stage of a sweep: making its trials, and checking them all before any is trained. */
#pragma once

#include "sweep/campaign.h"

/* The axes have been parsed. Sets the trials, what they are ranked by, and what they take. A signal
 * cuts it short. */
bool survey_run(Campaign *campaign, Error *error);
