/* The shape of a field, and bringing its sources to that shape. */
#pragma once

#include "data/source.h"

/* Takes the shape that the config states, if it states one. */
bool shape_take_stated(const DataContext *cx, FieldLoad *load);
/* Sets the shape of a field that is not trained: as stated, or else as its first source has it. */
bool shape_settle(const DataContext *cx, FieldLoad *load);
/* Decodes, reorders, transposes and resizes, so that the source is an array whose samples have the
 * field's elements in the field's order. */
bool shape_conform(const DataContext *cx, const FieldLoad *load, Source *source);
