/* Telling labels from quantities, and turning one-hot rows into one label for each sample. */
#pragma once

#include "data/source.h"

/* Settles whether the field is categorical. One-hot rows become indices; `classes` is then set, and
 * is otherwise left empty. */
bool label_form_settle(const DataContext *cx, FieldLoad *load, Classes *classes);
