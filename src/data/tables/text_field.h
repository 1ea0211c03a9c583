/* A field that is a table's text, as tokens. Each sample is a row of their ids, padded at its end.
 * The texts of several columns are joined. */
#pragma once

#include "data/source.h"

/* Sets `is_text` for each field that has `tokens`, or that an embedding reads from free text, and
 * gives its columns their type. Call it once the columns are assigned. */
bool text_fields_claim(const DataContext *cx, FieldLoads loads);
/* Sets the field's rows. Unless it is trained, its vocabulary and length come from `train`. */
bool text_field_encode(const DataContext *cx, FieldLoad *load, Selection train);
