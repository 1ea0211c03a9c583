/* Which value decides what "best" means, and which way it is better. */
#pragma once

#include "program/source.h"

/* Fills Program.monitor, once the source has been surveyed. */
bool monitor_choose(const ProgramSource *source, Program *program, Error *error);
