/* What the resident engine takes on. In a resident launch one thread block carries one sample
 * through many steps, with its values in shared memory, so a barrier stands where a launch would.
 * Its products are the implementations in compile/products that are marked `resident`. */
#pragma once

#include "compile/gpu/launch.h"

/* The most elements of one value that a block takes. */
enum { RESIDENT_ROW_ELEMENTS = 32 << 10 };

/* NULL if the target can run the engine; else why not. */
const char *resident_target_refusal(const Target *target);
/* Whether one block should take a row of this shape, or the whole of an unbatched one. */
bool resident_takes_elements(const Plan *plan, int64_t count, bool batched);
/* NULL if a block has room for a contraction's x and y, and if asked its w; else why not. */
const char *resident_operands_refusal(const Target *target, ProductShapes shapes, bool with_w);
