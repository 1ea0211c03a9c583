#include "compile/gpu/resident.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"

enum { MAX_UNBATCHED_ELEMENTS = 8 << 10 }; /* every block repeats this work */

const char *resident_target_refusal(const Target *target)
{
    if (target->architecture == 0)
        return "it needs a GPU";
    return target->architecture < 80 ? "it needs a GPU of compute capability 8.0 or later" : NULL;
}

bool resident_takes_elements(const Plan *plan, int64_t count, bool batched)
{
    if (!batched)
        return count <= MAX_UNBATCHED_ELEMENTS;
    /* With more rows a launch costs less beside the work, which a grid shares better. */
    int64_t turns = plan->target.engine == ENGINE_RESIDENT ? 1 : cost_turns(plan);
    return count <= RESIDENT_ROW_ELEMENTS / turns / turns;
}

const char *resident_operands_refusal(const Target *target, ProductShapes shapes, bool with_w)
{
    double bytes = cost_operand_bytes(target, shapes.x) + cost_operand_bytes(target, shapes.y) +
                   (with_w ? cost_operand_bytes(target, shapes.w) : 0);
    bool fits = max64(shape_count(shapes.x), shape_count(shapes.y)) <= RESIDENT_ROW_ELEMENTS &&
                bytes <= 0.6 * target->shared_bytes;
    return fits ? NULL : "one sample's operands do not fit in shared memory";
}
