/* The data is measured before the model is read, so before anything says which steps are padding.
 * This measures it again without them. */
#pragma once

#include "program/program.h"

/* Gives the data set a copy of its fields whose fills, statistics and class counts are of the real
 * steps alone, if it has padded fields that were just measured. `program` is then out of date, and
 * so is any hash of the rows. */
bool real_steps_measure(Arena *arena, const Program *program, int threads, Dataset *dataset,
                        Error *error);
