#include "compile/gpu/launch.h"

#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

#include <limits.h>

/* Whether one block can do its own row's part of the step, with no word from the others. Every
 * block repeats the work of a small unbatched step. */
static bool is_local(const Compiler *c, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    if (!c->resident || step_has_effect(step) || kernel->reduction.over_batch)
        return false;
    if (step->kind == STEP_PRODUCT)
        return step_runs(step, RUNS_IN_BLOCK);
    return resident_takes_elements(c->plan, kernel->count, kernel->batched);
}

/* Gives the step its earliest wave from `floor` on. A local step can follow another within a wave,
 * a phase later. */
static void schedule_step(Compiler *c, Step *step, const int *writers, int floor)
{
    Plan *plan = c->plan;
    /* Phase 0 is for fetching a convolution's operands. */
    int earliest = step_needs_shared_operands(step);
    int phase = earliest;
    step->wave = floor;
    Accesses reads = step_reads(plan, step, c->scratch);
    VEC_EACH (read, reads) {
        if (writers[read->buffer] < 0)
            continue;
        const Step *writer = &plan->steps.items[writers[read->buffer]];
        bool follows = is_local(c, step) && is_local(c, writer);
        if (writer->wave + !follows > step->wave) {
            step->wave = writer->wave + !follows;
            phase = earliest;
        }
        if (follows && writer->wave == step->wave)
            phase = (int)max64(phase, writer->mapping.phase + 1);
    }
    step->mapping.phase = phase;
}

/* Numbers the waves again. A round starts after the last all-reduce of the round before, so that
 * none of those holds up the backward pass. */
static void schedule(Compiler *c)
{
    Plan *plan = c->plan;
    const int *writers = plan_writers(plan, c->scratch);
    int round_count = 0;
    const int *rounds = buckets_find_rounds(c, writers, &round_count);
    int last = -1;
    for (int round = 0, floor = 0; round < round_count; round++) {
        for (int i = 0; i < plan->steps.count; i++) {
            Step *step = &plan->steps.items[i];
            if (rounds[i] != round)
                continue;
            schedule_step(c, step, writers, floor);
            if (!step_has_effect(step))
                last = (int)max64(last, step->wave);
        }
        floor = buckets_add_round(c, rounds, round);
    }
    VEC_EACH (step, plan->steps)
        if (step_has_effect(step))
            step->wave = last + 1;
    plan_sort_steps(c);
    buckets_list_steps(c);
}

static void find_readers(Compiler *c)
{
    const Plan *plan = c->plan;
    c->readers = ARENA_ARRAY(c->scratch, Readers, plan->buffers.count);
    for (int i = plan->steps.count - 1; i >= 0; i--) {
        const Step *step = &plan->steps.items[i];
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (read, reads) {
            Readers *readers = &c->readers[read->buffer];
            readers->first_wave = step->wave;
            readers->last_wave = (int)max64(readers->last_wave, step->wave);
            readers->whole |= step_runs(step, RUNS_IN_LIBRARY);
        }
    }
    for (int i = 0; i < plan->graph->outputs.count; i++)
        c->readers[plan->outputs[i]].last_wave = INT_MAX;
}

/* How many phases the local steps among these would take. 0 if a grid would do as well: for one
 * phase of plain kernels, which then spread over the whole GPU. */
static int resident_phases(const Compiler *c, int first, int stop)
{
    int64_t phases = 0;
    bool has_product = false;
    for (const Step *step = c->plan->steps.items + first; step < c->plan->steps.items + stop;
         step++) {
        if (is_local(c, step)) {
            phases = max64(phases, step->mapping.phase + 1);
            has_product |= step->kind == STEP_PRODUCT;
        }
    }
    return phases > 1 || has_product ? (int)phases : 0;
}

static bool add_resident(Compiler *c, int first, int stop, int phases)
{
    Plan *plan = c->plan;
    Launch launch = {LAUNCH_RESIDENT, plan->steps.items[first].wave, .blocks = 1};
    VEC(int) *by_phase = arena_alloc(c->scratch, (size_t)phases, sizeof *by_phase);
    for (int i = first; i < stop; i++)
        if (is_local(c, &plan->steps.items[i]))
            VEC_PUSH(c->scratch, by_phase[plan->steps.items[i].mapping.phase], i);

    for (int phase = 0; phase < phases; phase++) {
        int products = 0;
        VEC_EACH (index, by_phase[phase])
            products += plan->steps.items[*index].kind == STEP_PRODUCT;
        int64_t warps = 0;
        VEC_EACH (index, by_phase[phase]) {
            Step *step = &plan->steps.items[*index];
            step_map(c, step, RESIDENT_THREADS / (int)clamp64(products, 1, RESIDENT_WARPS));
            step->mapping.first_warp = (int)(warps % RESIDENT_WARPS);
            warps += ceil_div(step->mapping.threads, WARP_THREADS);
            if (step->kernel.batched)
                launch.blocks = plan->batch_size;
            VEC_PUSH(c->arena, launch.steps, *index);
        }
    }
    if (!launch_lay_out(c, &launch))
        return false;
    VEC_PUSH(c->arena, plan->launches, launch);
    plan->engine = ENGINE_RESIDENT;
    return true;
}

static bool add_wave(Compiler *c, int first, int stop)
{
    Plan *plan = c->plan;
    int phases = resident_phases(c, first, stop);
    Launch grid = {LAUNCH_GRID, .wave = plan->steps.items[first].wave};
    for (int i = first; i < stop; i++) {
        Step *step = &plan->steps.items[i];
        if (step_is_all_reduce(step))
            continue;
        if (step_runs(step, RUNS_IN_LIBRARY)) {
            Launch launch = {LAUNCH_LIBRARY, .wave = step->wave};
            VEC_PUSH(c->arena, launch.steps, i);
            VEC_PUSH(c->arena, plan->launches, launch);
        } else if (!phases || !is_local(c, step)) {
            grid.shared_bytes = (int)max64(grid.shared_bytes, step_map(c, step, 0));
            grid.blocks += (int)ceil_div(step->mapping.threads, GRID_THREADS);
            VEC_PUSH(c->arena, grid.steps, i);
        }
    }
    if (grid.steps.count)
        VEC_PUSH(c->arena, plan->launches, grid);
    return !phases || add_resident(c, first, stop, phases);
}

/* Nothing in the backward pass waits for a weight's gradient, so it trails behind: it fills the
 * multiprocessors that the short kernels between two products leave idle. The next one ends it,
 * which bounds how long its operands are kept. */
static void let_gradients_trail(Compiler *c)
{
    Plan *plan = c->plan;
    Launch *trailing = NULL;
    VEC_EACH (launch, plan->launches) {
        const Product *product = &plan->steps.items[launch->steps.items[0]].product;
        if (launch->kind != LAUNCH_LIBRARY || plan->buffers.items[product->out].shape.batched)
            continue;
        int needed = c->readers[product->out].first_wave;
        if (needed <= launch->wave + 1 || (trailing && trailing->wave == launch->wave))
            continue;
        if (trailing)
            trailing->trails_until = (int)min64(trailing->trails_until, launch->wave + 1);
        trailing = launch;
        trailing->trails_until = needed;
    }
}

bool pass_launch(Compiler *c)
{
    const Plan *plan = c->plan;
    schedule(c);
    find_readers(c);
    for (int first = 0, stop = 0; first < plan->steps.count; first = stop) {
        while (stop < plan->steps.count &&
               plan->steps.items[stop].wave == plan->steps.items[first].wave)
            stop++;
        if (!add_wave(c, first, stop))
            return false;
    }
    let_gradients_trail(c);
    return true;
}
