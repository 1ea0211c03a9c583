/* JSON Lines, of which only each record's "text" is read. */
#pragma once

#include "data/context.h"

/* Goes by the file's name. */
bool records_are_in(const char *path);
/* Replaces a file's lines with their texts. Blank lines give none. */
bool records_unwrap(const DataContext *cx, const char *path, Names *lines);
