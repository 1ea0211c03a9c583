/* The second stage: reading the files, in parallel, and gathering the sources by field. */
#pragma once

#include "data/source.h"

/* Makes each unread source an array, words, a table or a list of images. */
bool read_sources(const DataContext *cx, Sources sources);

/* Needs every source to have its field. With trained fields, sources of any others are ignored. */
bool gather_fields(const DataContext *cx, Sources sources, FieldLoads *loads);
