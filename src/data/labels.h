/* From the labels of a categorical field to its rows of class indices. */
#pragma once

#include "data/source.h"

/* Settles the field's classes and shape, unless it is trained, and sets its rows. `one_hot` is as
 * label_form_settle left it. */
bool labels_encode(const DataContext *cx, FieldLoad *load, Classes one_hot);
