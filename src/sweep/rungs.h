/* The second stage of a sweep: training its trials. With pruning that takes several rungs, as in
 * successive halving. Every trial pauses after an eighth, a quarter and half of its steps, and each
 * time the better half of the settings go on. A rung ends only when all its trials have, so neither
 * their order nor their speed has any effect. */
#pragma once

#include "sweep/coordinator.h"

/* Fills in the results. A trial's failure is only counted. A signal cuts it short. */
bool rungs_run(Coordinator *coordinator, Error *error);
