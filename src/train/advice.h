/* What a user should hear about a config before it is trained. */
#pragma once

#include "train/experiment.h"

void advice_give(const Experiment *experiment, EventSink sink);
