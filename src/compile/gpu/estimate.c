#include "compile/gpu/estimate.h"

#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"

#include <math.h>

static const double INSTRS_PER_US = 1.3e5;
static const double PAIRED_FACTOR = 0.8; /* on a block's time, if it shares a multiprocessor */
static const double LAUNCH_US = 2, PHASE_US = 0.3, EXCHANGE_US = 2.7;

/* The bytes of device memory that a step's kernel reads and writes, for one row. */
static double kernel_bytes(const Plan *plan, const Step *step, Arena *scratch)
{
    Step kernel_alone = {.kernel = step->kernel};
    const Accesses lists[] = {step_reads(plan, &kernel_alone, scratch),
                              step_writes(&kernel_alone, scratch)};
    Table seen = {.arena = scratch};
    double bytes = 0;
    for (int i = 0, number = 0; i < COUNT_OF(lists); i++) {
        VEC_EACH (access, lists[i]) {
            const Buffer *buffer = &plan->buffers.items[access->buffer];
            number++;
            if (buffer->space != SPACE_SHARED && buffer->shape.batched == step->kernel.batched &&
                buffer->per_block == step->kernel.per_block &&
                table_intern(&seen, &access->buffer, sizeof(int), number) == number)
                bytes += (double)shape_count(buffer->shape) * storage_size(buffer->storage);
        }
    }
    return bytes;
}

static double cost_of_step(const Plan *plan, const Launch *launch, const Step *step, Arena *scratch)
{
    const Target *target = &plan->target;
    double us = 0;
    if (step->kind == STEP_PRODUCT && step->product.implementation->cost)
        us = step->product.implementation->cost(plan, &step->product);
    us -= step_breaks_launches(step) ? BREAK_US : 0;
    double instrs = (double)step->kernel.count * (step->kernel.instrs.count + 2);
    double bytes = kernel_bytes(plan, step, scratch);
    double rows = step_rows(plan, step);
    if (launch->kind != LAUNCH_RESIDENT)
        return us + fmax(rows * instrs / INSTRS_PER_US / target->processors,
                         cost_of_traffic(target, rows * bytes));
    double turns = (double)ceil_div(launch->blocks, target->processors);
    return us +
           turns * rows / launch->parts *
               (instrs / INSTRS_PER_US + bytes * exp2(target->memory_lag) / MEMORY_BYTES_PER_US);
}

/* Whether two blocks share each multiprocessor, so that one works while the other waits. */
static bool runs_in_pairs(const Plan *plan, const Launch *launch)
{
    return launch->kind == LAUNCH_RESIDENT && launch->registers == USUAL_REGISTERS &&
           launch->shared_bytes < plan->target.shared_bytes / 2 &&
           launch->blocks > plan->target.processors;
}

/* The time that a resident launch waits: at its barriers, and for what it fetches. */
static double cost_of_waiting(const Plan *plan, const Launch *launch)
{
    double us = 0;
    int phase = -1;
    int exchanged = -1;
    VEC_EACH (index, launch->steps) {
        const Step *step = &plan->steps.items[*index];
        us += step->mapping.phase > phase ? PHASE_US : 0;
        phase = step->mapping.phase;
        if (step_exchanges_sums(step) && phase > exchanged) {
            us += EXCHANGE_US;
            exchanged = phase;
        }
    }
    VEC_EACH (fetch, launch->fetches)
        if (plan->buffers.items[fetch->from].shape.batched)
            us += (double)fetch->chunks * fetch->chunk_bytes / L2_BYTES_PER_US;
    int64_t at_once = (runs_in_pairs(plan, launch) ? 2 : 1) * (int64_t)plan->target.processors;
    return us * (double)ceil_div(launch->blocks, at_once);
}

double plan_estimate_us(const Plan *plan, Arena *scratch)
{
    double us = 0;
    VEC_EACH (launch, plan->launches) {
        us += launch->kind == LAUNCH_LIBRARY ? 0 : LAUNCH_US;
        if (launch->kind == LAUNCH_RESIDENT)
            us += cost_of_waiting(plan, launch);
        double factor = plan->strategy.paired && runs_in_pairs(plan, launch) ? PAIRED_FACTOR : 1;
        VEC_EACH (index, launch->steps)
            us += factor * cost_of_step(plan, launch, &plan->steps.items[*index], scratch);
    }
    return us;
}
