/* Fields whose samples are masks: image files with a label for each pixel. */
#pragma once

#include "data/source.h"

/* Surveys the fields of pictures, and sets the rows, classes and shape of the fields of masks. */
bool masks_encode(const DataContext *cx, FieldLoads loads);
