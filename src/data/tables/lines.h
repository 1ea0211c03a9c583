/* A .txt file with a text on each line, as a model of one text column may be given to predict. Its
 * commas and quotes are part of the texts. */
#pragma once

#include "data/context.h"

/* Whether the file is that, and not a table after all. */
bool lines_are_texts(const DataContext *cx, const char *name, Bytes bytes);
/* As csv_parse, to a table of one column with no header. */
bool lines_parse(const DataContext *cx, Arena *arena, const char *name, Bytes bytes, Csv *table,
                 Error *error);
