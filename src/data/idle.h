/* Keys of the config that do nothing for the data at hand. */
#pragma once

#include "data/source.h"

/* Adds a note for each, once the fields are loaded. */
void idle_options_note(const DataContext *cx, FieldLoads loads);
