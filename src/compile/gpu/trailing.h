/* For pass_launch: which launches trail. Both need Compiler.readers. */
#pragma once

#include "compile/passes.h"

/* Whether a step that would be in its wave's fused launch is to trail, and so needs one of its own.
 */
bool trailing_needs_own_launch(const Compiler *c, const Step *step);
/* Sets Launch.trails_until, once all the launches are there. */
void trailing_choose(Compiler *c);
