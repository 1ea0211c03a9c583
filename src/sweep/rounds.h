/* The second stage of a sweep: training its trials. With pruning that takes several rounds. Every
 * trial pauses after an eighth, a quarter and half of its steps, and each time the better half of
 * the settings go on. A round ends only when all its trials have, so neither their order nor their
 * speed has any effect. */
#pragma once

#include "sweep/campaign.h"

/* Fills in the results. A trial's failure is only counted. A signal cuts it short. */
bool rounds_run(Campaign *campaign, Error *error);
