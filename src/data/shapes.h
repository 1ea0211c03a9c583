/* The shape of a field, and bringing its sources to that shape. */
#pragma once

#include "data/loader.h"

/* Takes the shape that the config states, if it states one. */
bool shape_take_stated(Loader *loader, FieldLoad *load);
/* Sets the shape of a field that is not trained: as stated, or else as its first source has it. */
bool shape_settle(Loader *loader, FieldLoad *load);
/* Decodes, reorders, transposes and resizes, so that the source is an array whose samples have the
 * field's elements in the field's order. */
bool shape_conform(Loader *loader, const FieldLoad *load, Source *source);
