#include "base/text.h"
#include "compile/gpu/launch.h"
#include "compile/kernel.h"

#include <inttypes.h>

static const char *step_work(const Step *step)
{
    if (step->product.library_epilogue)
        return step->product.library_epilogue == LIBRARY_BIAS ? "matmul, bias"
                                                              : "matmul, bias, relu";
    if (step->kind == STEP_PRODUCT)
        return contraction_name(step->product.op, step->product.gives);
    if (!kernel_reduces(&step->kernel))
        return "map";
    if (step->kernel.reduction.per_block)
        return "reduce over the block";
    return step->kernel.reduction.over_batch ? "reduce over the batch" : "reduce";
}

static const char *written_shape(const Plan *plan, const Step *step, Arena *arena)
{
    Accesses writes = step_writes(step, arena);
    return shape_text(arena, writes.count ? plan->buffers.items[writes.items[0].buffer].shape
                                          : (Shape){0});
}

const char *plan_step_text(const Plan *plan, const Step *step, Arena *arena)
{
    return arena_format(arena, "%s to %s", step_work(step), written_shape(plan, step, arena));
}

static void print_step(Text *text, const Plan *plan, const Step *step, int number)
{
    text_printf(text, "  %4d  %-20s %-22s %s%s\n", number, step->label, step_work(step),
                written_shape(plan, step, text->arena), step_has_effect(step) ? ", committed" : "");
}

static void print_launch(Text *text, const Plan *plan, const Launch *launch)
{
    static const char *const kinds[] = {
        [LAUNCH_GRID] = "fused", [LAUNCH_RESIDENT] = "resident", [LAUNCH_LIBRARY] = "library"};
    text_printf(text, "launch %d: %s", (int)(launch - plan->launches.items) + 1,
                kinds[launch->kind]);
    if (launch->kind != LAUNCH_LIBRARY)
        text_printf(text, ", %d block%s, %s of shared memory", launch->blocks,
                    launch->blocks == 1 ? "" : "s",
                    text_byte_size(text->arena, launch->shared_bytes));
    if (launch->rows > 1 && launch->blocks > 1)
        text_printf(text, ", %d rows to a block", launch->rows);
    if (launch->cluster)
        text_printf(text, ", in clusters of %d", launch->cluster);
    if (launch->parts > 1)
        text_printf(text, ", %d blocks to a row", launch->parts);
    text_puts(text, "\n");
    VEC_EACH (index, launch->steps) {
        const Step *step = &plan->steps.items[*index];
        print_step(text, plan, step, launch->kind == LAUNCH_RESIDENT ? step->mapping.phase + 1 : 1);
    }
}

const char *plan_text(const Plan *plan, Arena *arena)
{
    Text text = {.arena = arena};
    const char *scratch = text_byte_size(arena, (double)plan->scratch_bytes);
    if (!plan->target.architecture) {
        text_printf(&text, "%d steps on the CPU, %s of scratch memory\n", plan->steps.count,
                    scratch);
        VEC_EACH (step, plan->steps)
            print_step(&text, plan, step, step->wave + 1);
        return text_string(&text);
    }
    text_printf(&text, "engine %s, %s on sm_%d: %d launch%s, %s of scratch memory\n",
                engine_name(plan->engine), precision_name(plan->target.precision),
                plan->target.architecture, plan->launches.count,
                plan->launches.count == 1 ? "" : "es", scratch);
    VEC_EACH (launch, plan->launches)
        print_launch(&text, plan, launch);
    VEC_EACH (note, plan->notes)
        text_printf(&text, "not resident: %s\n", *note);
    return text_string(&text);
}
