#include "base/text.h"
#include "compile/kernel.h"

#include <inttypes.h>

const char *plan_text(const Plan *plan, Arena *arena)
{
    Text text = {.arena = arena};
    VEC_EACH (step, plan->steps)
        text_printf(&text, "%d %s %s: %" PRId64 " elements, %d instructions, %d results\n",
                    step->wave, step->label,
                    step->kind == STEP_PRODUCT      ? op_name(step->product.op)
                    : kernel_reduces(&step->kernel) ? "reduce"
                                                    : "map",
                    step->kernel.count, step->kernel.instrs.count, step->kernel.results.count);
    return text_string(&text);
}
