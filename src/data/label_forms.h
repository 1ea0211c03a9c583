/* Telling labels from quantities, and turning one-hot rows into one label for each sample. */
#pragma once

#include "data/source.h"

/* A metric such as accuracy makes its target categorical. This undoes that for a target of bce with
 * several labels a sample, which is then read as it would be without the metric. Call it once the
 * columns of tables are assigned, and before they get their types. */
void label_forms_find_several(const DataContext *cx, FieldLoads loads);

/* Settles whether the field is categorical. One-hot rows become indices; `classes` is then set, and
 * is otherwise left empty. */
bool label_form_settle(const DataContext *cx, FieldLoad *load, Classes *classes);
