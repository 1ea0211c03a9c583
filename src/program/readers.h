/* A tensor reads a field if it meets the field's values before any learned product or lookup has
 * mixed them. Its rows or columns then stand for that field's ids, categories and scaling. So do
 * those of a head whose results are compared with the field, and it too counts as a reader. */
#pragma once

#include "program/program.h"

/* Whether a tensor that the patterns select reads the field with that index. */
bool readers_include(const Program *program, int field, const PatternList *patterns);
