/* Follows the units of the fields through a graph, element by element, to find those of a value
 * that no loss compares with a whole field. A value is in a field's units if:
 *
 *   - a loss compares it with some of the field's elements;
 *   - a likelihood divides an error by it, as by a deviation, or by its square or exponential;
 *   - a network takes or gives it where, in another call, it takes or gives such a value. That
 *     covers a critic's fakes, a decoder's samples and a flow's inverse;
 *   - it is a part, a sum or a product of such values, as `mu + sigma * randn(1)` is. */
#pragma once

#include "data/field.h"
#include "model/lowering.h"

/* A description with which field_restore puts the value in the data's own units, or NULL if nothing
 * that is learned in it has any. Elements whose units are unknown stay as they are, and clear
 * `is_complete`. `loss` is the last node of the losses. */
const Field *unit_trace(Lowering *survey, Fields fields, Value loss, Value value,
                        bool *is_complete);
