/* Reading sources, and working on what was read. */
#pragma once

#include "data/loader.h"

/* Adds an unread source. */
Source *source_add(Loader *loader, SplitId split, const char *field, const char *name);
/* Makes it one of SOURCE_WORDS or SOURCE_IMAGES, with one string for each sample. */
void source_set_strings(Source *source, SourceKind kind, Names strings);
void source_set_table(Source *source, const Csv *table);

/* Reads every source that a field needs and that is still unread. */
bool sources_read(Loader *loader);
/* Parses a table with the config's `header` and column names, into `arena`. */
bool source_parse_table(const Loader *loader, Arena *arena, const char *name, Bytes bytes,
                        const Csv **table, Error *error);

/* Memory for the source's next array, whose type and axes are set. NULL after an error. Fill it,
 * and then call source_replace with the same arena. */
void *source_allocate(Loader *loader, const Source *source, Arena *fresh, Array *next);
/* Frees the old array. If `ok` is false, frees the new one instead. Returns `ok`. */
bool source_replace(Source *source, Arena *fresh, Array next, bool ok);

/* For messages: "iris.csv:12" or "labels.npy, sample 11". */
const char *source_where(Loader *loader, const Source *source, int64_t sample);
/* "[28, 28]" */
const char *source_shape_text(Loader *loader, const Source *source);

/* Keeps, in order, the rows whose flag is false, and returns how many those are. */
int64_t rows_compact(void *rows, int64_t count, int64_t row_bytes, const bool *leaves);
