/* Which steps resident blocks take, and when. Within a region a step can follow another in the same
 * wave, a phase later. Any other dependence takes a new wave, and so a new launch. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

enum { LEAST_FETCHED_ELEMENTS = 8 * RESIDENT_THREADS };
/* One more launch is little beside this many phases, and the time to lay out a launch grows with
 * the square of its length. */
enum { MOST_PHASES = 512 };

/* For each step, whether some step on the batch's rows waits for it. */
static bool *find_awaited(Compiler *c, const int *writers)
{
    const Plan *plan = c->plan;
    bool *awaited = ARENA_ARRAY(c->scratch, bool, plan->steps.count);
    for (int i = plan->steps.count - 1; i >= 0; i--) {
        const Step *step = &plan->steps.items[i];
        if (step_is_all_reduce(step) || !(awaited[i] || step->kernel.batched))
            continue;
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (read, reads)
            if (writers[read->buffer] >= 0)
                awaited[writers[read->buffer]] = true;
    }
    return awaited;
}

/* Whether a block that has whole rows should take the step. Every block repeats the work of a small
 * unbatched one. */
static bool suits_blocks(const Plan *plan, const Step *step, bool awaited)
{
    const Kernel *kernel = &step->kernel;
    if (step_needs_block(step))
        return true;
    if (step_has_effect(step) || kernel->reduction.over_batch)
        return false;
    if (step_sums_blocks(step)) {
        const Buffer *rows = &plan->buffers.items[step->product.in[0]];
        return awaited && resident_can_exchange(plan, kernel->count) && rows->shape.batched &&
               rows->storage == STORAGE_F32;
    }
    return step->kind == STEP_KERNEL &&
           resident_takes_elements(plan, kernel->count, kernel->batched);
}

/* Whether a step of whole rows reads a large value that another step made. It had better wait a
 * phase for a copy in shared memory, whose loads are all in flight at once. */
static bool is_worth_fetching(Compiler *c, const Step *step, const int *writers)
{
    const Plan *plan = c->plan;
    Accesses reads = step_reads(plan, step, c->scratch);
    VEC_EACH (read, reads) {
        Shape shape = plan->buffers.items[read->buffer].shape;
        if (step->region == REGION_OF_ROWS && writers[read->buffer] >= 0 && shape.batched &&
            shape_count(shape) * plan->strategy.block_rows > LEAST_FETCHED_ELEMENTS)
            return true;
    }
    return false;
}

/* Gives the step its earliest wave from `floor` on. */
static void schedule_step(Compiler *c, Step *step, const int *writers, int floor)
{
    Plan *plan = c->plan;
    /* Phase 0 is for fetching a product's operands. */
    int earliest = step_needs_shared_operands(step);
    int phase = earliest;
    step->wave = floor;
    Accesses reads = step_reads(plan, step, c->scratch);
    VEC_EACH (read, reads) {
        if (writers[read->buffer] < 0)
            continue;
        const Step *writer = &plan->steps.items[writers[read->buffer]];
        bool follows = step->region && step->region == writer->region;
        if (writer->wave + !follows > step->wave) {
            step->wave = writer->wave + !follows;
            phase = earliest;
        }
        if (follows && writer->wave == step->wave)
            phase = (int)max64(phase, writer->mapping.phase + 1);
    }
    if (phase >= MOST_PHASES) {
        step->wave++;
        phase = earliest;
    }
    step->mapping.phase = phase == 0 && is_worth_fetching(c, step, writers) ? 1 : phase;
}

/* Whether the step is a sum that is cheap to put off: a grid can run it, its results are not
 * batched, and its operands are small enough to keep. */
static bool is_short_sum(Compiler *c, const Step *step)
{
    const Plan *plan = c->plan;
    if ((step->region && !kernel_reduces(&step->kernel)) || step_has_effect(step) ||
        (step->kind == STEP_PRODUCT && !step_runs(step, RUNS_IN_GRID)) ||
        step_breaks_launches(step))
        return false;
    Accesses writes = step_writes(step, c->scratch);
    VEC_EACH (write, writes)
        if (plan->buffers.items[write->buffer].shape.batched)
            return false;
    Accesses reads = step_reads(plan, step, c->scratch);
    VEC_EACH (read, reads) {
        const Buffer *buffer = &plan->buffers.items[read->buffer];
        if (buffer->shape.batched &&
            shape_count(buffer->shape) * buffer_rows(plan, buffer) > MOST_PUT_OFF_ELEMENTS)
            return false;
    }
    return true;
}

/* Whether a small step had better move to a later wave that has a fused launch anyway. In a tiled
 * plan, a second launch in a wave keeps the first from overlapping its neighbours. The steps that
 * would be such a launch are those of the first wave, and those with one result for each row, such
 * as a loss that only a meter reads. */
static bool can_join_later_grid(const Plan *plan, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    if (!plan->strategy.tiled || step->kind != STEP_KERNEL || step->region > REGION_OF_ROWS ||
        step_has_effect(step))
        return false;
    return step->wave == 0 || kernel->count == max64(1, kernel->reduction.extent);
}

/* For each wave, the last one up to it that has a fused launch; or 0. `last` becomes the last that
 * has a kernel in one. */
static int *find_grids(Compiler *c, int *last)
{
    int waves = 0;
    VEC_EACH (step, c->plan->steps)
        waves = (int)max64(waves, step->wave + 1);
    int *grids = ARENA_ARRAY(c->scratch, int, waves);
    VEC_EACH (step, c->plan->steps) {
        if (step->region || step_has_effect(step))
            continue;
        if (step->kind == STEP_KERNEL)
            *last = (int)max64(*last, step->wave);
        if (step->kind == STEP_KERNEL || step_runs(step, RUNS_IN_GRID))
            grids[step->wave] = step->wave;
    }
    for (int wave = 1; wave < waves; wave++)
        grids[wave] = (int)max64(grids[wave], grids[wave - 1]);
    return grids;
}

/* Short sums that only the optimizer waits for, such as small gradients and their norms, would each
 * hold up the backward pass or be a launch of their own. They go as late as their readers allow,
 * and so together. */
static void put_off_steps(Compiler *c, const int *writers, const bool *awaited)
{
    Plan *plan = c->plan;
    int last = 0;
    const int *grids = find_grids(c, &last);
    int *latest = ARENA_ARRAY(c->scratch, int, plan->steps.count);
    for (int i = 0; i < plan->steps.count; i++)
        latest[i] = last;
    for (int i = plan->steps.count - 1; i >= 0; i--) {
        Step *step = &plan->steps.items[i];
        int wave = step->wave;
        if (!awaited[i] && wave > 0 && !plan->saves_memory && is_short_sum(c, step))
            wave = latest[i];
        else if (latest[i] > 0 && can_join_later_grid(plan, step))
            wave = grids[latest[i]];
        if (wave > step->wave) {
            step->wave = wave;
            step->region = step->mapping.phase = 0;
        }
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (read, reads) {
            int writer = writers[read->buffer];
            if (writer >= 0 && !step_has_effect(step))
                latest[writer] = (int)min64(latest[writer], step->wave - 1);
        }
    }
}

/* In a tiled plan, a wave with both a fused and a resident launch overlaps neither of its
 * neighbours. So a step on one number that only meters read, such as the sum of a loss's terms,
 * waits for the next wave if that is resident anyway. What stays is then mostly one phase, which
 * the fused launch takes. */
static void put_off_metered_steps(Compiler *c, const int *writers)
{
    Plan *plan = c->plan;
    const int *grids = find_grids(c, &(int){0});
    bool *is_read = ARENA_ARRAY(c->scratch, bool, plan->steps.count);
    Table resident = {.arena = c->scratch}; /* the waves that have such a launch */
    VEC_EACH (step, plan->steps) {
        if (step_needs_block(step))
            table_intern(&resident, &step->wave, sizeof step->wave, 1);
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (read, reads)
            if (writers[read->buffer] >= 0 && !step_has_effect(step))
                is_read[writers[read->buffer]] = true;
    }
    for (int i = 0; i < plan->steps.count; i++) {
        Step *step = &plan->steps.items[i];
        int next = step->wave + 1;
        if (!is_read[i] && step->region == REGION_OF_ROWS && step->kernel.count == 1 &&
            step->kernel.batched && step->kind == STEP_KERNEL && step->wave > 0 &&
            grids[step->wave] == step->wave &&
            table_get(&resident, &next, sizeof next) != TABLE_ABSENT) {
            step->wave = next;
            step->mapping.phase = 0;
        }
    }
}

/* The steps of a level (see buckets_find_levels) start after the last all-reduce of the level
 * before, so that none of those holds up the backward pass. */
void pass_schedule(Compiler *c)
{
    Plan *plan = c->plan;
    const int *writers = plan_writers(plan, c->scratch);
    const bool *awaited = find_awaited(c, writers);
    for (int i = 0; i < plan->steps.count; i++)
        if (suits_blocks(plan, &plan->steps.items[i], awaited[i]))
            plan->steps.items[i].region = REGION_OF_ROWS;
    parts_find_regions(c, writers, REGION_OF_ROWS + 1);

    int level_count = 0;
    const int *levels = buckets_find_levels(c, writers, &level_count);
    int last = -1;
    for (int level = 0, floor = 0; level < level_count; level++) {
        for (int i = 0; i < plan->steps.count; i++) {
            Step *step = &plan->steps.items[i];
            if (levels[i] != level)
                continue;
            schedule_step(c, step, writers, floor);
            if (!step_has_effect(step))
                last = (int)max64(last, step->wave);
        }
        floor = buckets_add_level(c, levels, level);
    }
    put_off_steps(c, writers, awaited);
    if (plan->strategy.tiled)
        put_off_metered_steps(c, writers);
    VEC_EACH (step, plan->steps)
        if (step_has_effect(step))
            step->wave = last + 1;
    plan_sort_steps(c);
    buckets_list_steps(c);
}
