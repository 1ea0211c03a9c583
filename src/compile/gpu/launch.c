#include "compile/gpu/launch.h"

#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

#include <limits.h>

/* From this many microseconds of products in a block, more registers gain more than the next
 * launch's early start. */
static const double LONG_LAUNCH_US = 10;
/* A shorter weight gradient is not worth dividing among twins. */
static const double LEAST_TWIN_US = 1.5;
enum { MOST_TWINS = 4 };
/* A launch with persistent blocks is compiled in one piece, so it must be short, and have
 * no convolution. */
enum { MOST_PERSISTENT_STEPS = 48 };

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
            readers->by_library |= step_runs(step, RUNS_IN_LIBRARY);
        }
        Accesses writes = step_writes(step, c->scratch);
        VEC_EACH (write, writes)
            if (!step_has_effect(step))
                c->readers[write->buffer].ready_wave = step->wave + 1;
    }
    for (int i = 0; i < plan->graph->outputs.count; i++)
        c->readers[plan->outputs[i]].last_wave = INT_MAX;
}

/* Only the first launch of a batch can overlap the one that commits the weights. */
bool step_reads_weights_early(const Plan *plan, const Step *step)
{
    return plan->buffers.items[step->product.in[1]].space != SPACE_SCRATCH &&
           step->wave > plan->launches.items[0].wave;
}

typedef VEC(int) StepNumbers;

/* How many phases the steps of a region take. 0 if a grid would do as well: for one phase of plain
 * kernels, which then spread over the whole GPU. */
static int count_phases(const Plan *plan, StepNumbers steps)
{
    int64_t phases = 0;
    int64_t first = INT_MAX;
    bool needs_block = false;
    VEC_EACH (index, steps) {
        phases = max64(phases, plan->steps.items[*index].mapping.phase + 1);
        first = min64(first, plan->steps.items[*index].mapping.phase);
        needs_block |= step_needs_block(&plan->steps.items[*index]);
    }
    return phases > first + 1 || needs_block ? (int)phases : 0;
}

/* Whether a step of a fused launch needs more than the usual registers. A reduction does if it
 * loads many large values for each element. It then also has enough loads in flight with half the
 * threads. */
static bool needs_more_registers(const Plan *plan, const Step *step)
{
    enum { MANY_LOADS = 5 };
    if (step->kind == STEP_PRODUCT)
        return step->product.implementation->registers > USUAL_REGISTERS;
    int loads = 0;
    VEC_EACH (instr, step->kernel.instrs)
        loads += instr->kind == INSTR_LOAD &&
                 plan->buffers.items[instr->buffer].space == SPACE_SCRATCH &&
                 plan->buffers.items[instr->buffer].shape.batched &&
                 4 * shape_count(plan->buffers.items[instr->buffer].shape) >= step->kernel.count;
    return loads >= MANY_LOADS && kernel_reduces(&step->kernel) &&
           step->kernel.count > RESIDENT_THREADS;
}

static int choose_registers(const Plan *plan, const Launch *launch)
{
    double products_us = 0;
    bool in_parts = false;
    VEC_EACH (index, launch->steps) {
        const Step *step = &plan->steps.items[*index];
        in_parts = step->region != REGION_OF_ROWS;
        if (step_runs(step, RUNS_IN_BLOCK))
            products_us += step->product.implementation->cost(plan, &step->product);
    }
    bool alone = launch->blocks <= plan->target.processors;
    /* The early start matters most where a step has only two launches. */
    double long_us = LONG_LAUNCH_US / (plan->steps.items[plan->steps.count - 1].wave > 1 ? 2 : 1);
    return (in_parts ? alone : !plan->strategy.paired && products_us > long_us) ? MOST_REGISTERS
                                                                                : USUAL_REGISTERS;
}

/* Whether the step is a weight gradient that only later launches read. `read` has the buffers that
 * the rest of this launch reads. */
static bool only_leaves_gradient(const Plan *plan, const Step *step, const Table *read)
{
    bool leaves = step_needs_shared_operands(step) && step->product.gives == GIVES_W;
    VEC_EACH (result, step->kernel.results)
        leaves &= plan->buffers.items[result->buffer].space != SPACE_SHARED &&
                  table_get(read, &result->buffer, sizeof(int)) == TABLE_ABSENT;
    return leaves;
}

static void choose_twins(Compiler *c, Launch *launch)
{
    Plan *plan = c->plan;
    int twins = (int)min64(MOST_TWINS, plan->target.processors / launch->blocks);
    if (twins < 2 || launch->cooperates || plan->strategy.paired)
        return;
    Table read = {.arena = c->scratch};
    VEC_EACH (fetch, launch->fetches)
        table_intern(&read, &fetch->from, sizeof(int), 1);
    for (int i = launch->steps.count - 1; i >= 0; i--) {
        Step *step = &plan->steps.items[launch->steps.items[i]];
        if (only_leaves_gradient(plan, step, &read) &&
            step->product.implementation->cost(plan, &step->product) > LEAST_TWIN_US) {
            step->mapping.among_twins = true;
            launch->twins = twins;
        }
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (access, reads)
            table_intern(&read, &access->buffer, sizeof(int), 1);
    }
}

static bool compiles_quickly(const Plan *plan, const Launch *launch)
{
    VEC_EACH (index, launch->steps)
        if (plan->steps.items[*index].product.op == OP_CONV)
            return false;
    return launch->steps.count <= MOST_PERSISTENT_STEPS;
}

/* Persistent blocks pay where a multiprocessor has room for only one block, and must run
 * several. */
static void choose_persistent_blocks(const Plan *plan, Launch *launch)
{
    bool alone =
        launch->registers > USUAL_REGISTERS || launch->shared_bytes > plan->target.shared_bytes / 2;
    if (alone && launch->parts == 1 && launch->blocks > plan->target.processors &&
        compiles_quickly(plan, launch))
        launch->persistent_blocks =
            (int)ceil_div(launch->blocks, ceil_div(launch->blocks, plan->target.processors));
}

/* The products of a phase divide the block's threads, and each step starts at the warp after the
 * last one's. */
static void map_phases(Compiler *c, const Launch *launch)
{
    Step *steps = c->plan->steps.items;
    const int *order = launch->steps.items;
    for (int first = 0, stop = 0; first < launch->steps.count; first = stop) {
        int products = 0;
        for (; stop < launch->steps.count &&
               steps[order[stop]].mapping.phase == steps[order[first]].mapping.phase;
             stop++)
            products += steps[order[stop]].kind == STEP_PRODUCT;
        int64_t warps = 0;
        for (int i = first; i < stop; i++) {
            Step *step = &steps[order[i]];
            step_map(c, step, RESIDENT_THREADS / (int)clamp64(products, 1, RESIDENT_WARPS));
            /* A team that is the whole block numbers its threads as the block does. */
            bool whole = step->mapping.workspace && !step_needs_shared_operands(step);
            step->mapping.first_warp = whole ? 0 : (int)(warps % RESIDENT_WARPS);
            warps +=
                ceil_div(step->mapping.threads,
                         (int64_t)WARP_THREADS * (step->mapping.among_twins ? launch->twins : 1));
        }
    }
}

static bool add_resident(Compiler *c, StepNumbers steps, int phases)
{
    Plan *plan = c->plan;
    const Step *first = &plan->steps.items[steps.items[0]];
    Launch launch = {LAUNCH_RESIDENT,
                     first->wave,
                     .blocks = 1,
                     .threads = RESIDENT_THREADS,
                     .rows = step_block_rows(plan, first),
                     .parts = (int)max64(1, first->mapping.partition.parts)};
    StepNumbers *by_phase = ARENA_ARRAY(c->scratch, StepNumbers, phases);
    VEC_EACH (index, steps) {
        const Step *step = &plan->steps.items[*index];
        VEC_PUSH(c->scratch, by_phase[step->mapping.phase], *index);
        if (step->kernel.batched)
            launch.blocks = (int)ceil_div(plan->batch_size, launch.rows) * launch.parts;
        launch.cooperates |= step_exchanges_sums(step);
    }
    for (int phase = 0; phase < phases; phase++)
        VEC_EACH (index, by_phase[phase])
            VEC_PUSH(c->arena, launch.steps, *index);
    c->registers = launch.registers = choose_registers(plan, &launch);
    if (!launch_lay_out(c, &launch))
        return false;
    choose_twins(c, &launch);
    choose_persistent_blocks(plan, &launch);
    map_phases(c, &launch);
    VEC_PUSH(c->arena, plan->launches, launch);
    if (plan->strategy.resident)
        plan->engine = ENGINE_RESIDENT;
    return true;
}

typedef VEC(StepNumbers) Regions;

/* Groups a wave's steps by region. A region that a fused launch would run as well is dissolved. */
static Regions find_regions(Compiler *c, int first, int stop)
{
    Step *steps = c->plan->steps.items;
    Table numbers = {.arena = c->scratch};
    Regions regions = {.items = ARENA_ARRAY(c->scratch, StepNumbers, stop - first)};
    for (int i = first; i < stop; i++) {
        if (!steps[i].region)
            continue;
        int number = table_intern(&numbers, &steps[i].region, sizeof(int), regions.count);
        regions.count = (int)max64(regions.count, number + 1);
        VEC_PUSH(c->scratch, regions.items[number], i);
    }
    VEC_EACH (region, regions) {
        if (count_phases(c->plan, *region))
            continue;
        VEC_EACH (index, *region) {
            steps[*index].region = 0;
            steps[*index].mapping = (Mapping){0};
        }
        region->count = 0;
    }
    return regions;
}

static void add_alone(Compiler *c, int index)
{
    Step *step = &c->plan->steps.items[index];
    Launch launch = {LAUNCH_GRID, .wave = step->wave};
    step->product.implementation->launch(c, step, &launch);
    step->mapping.threads = launch.blocks * launch.threads;
    VEC_PUSH(c->arena, launch.steps, index);
    VEC_PUSH(c->arena, c->plan->launches, launch);
}

static Launch empty_grid(int wave, int registers)
{
    return (Launch){LAUNCH_GRID, wave, .threads = GRID_THREADS, .registers = registers};
}

static void join_grid(Compiler *c, Launch *grid, int index)
{
    Step *step = &c->plan->steps.items[index];
    grid->shared_bytes = (int)max64(grid->shared_bytes, step_map(c, step, 0));
    grid->blocks += (int)ceil_div(step->mapping.threads, GRID_THREADS);
    VEC_PUSH(c->arena, grid->steps, index);
}

static bool add_wave(Compiler *c, int first, int stop)
{
    Plan *plan = c->plan;
    Regions regions = find_regions(c, first, stop);
    Launch grid = empty_grid(plan->steps.items[first].wave, USUAL_REGISTERS);
    c->unbatched_elements = 0;
    for (const Step *step = plan->steps.items + first; step < plan->steps.items + stop; step++) {
        if (step->region || trailing_needs_own_launch(c, step))
            continue;
        if (needs_more_registers(plan, step))
            grid.registers = MOST_REGISTERS;
        if (step->kind == STEP_KERNEL && !step->kernel.batched)
            c->unbatched_elements += step->kernel.count;
    }
    c->registers = grid.registers;
    for (int i = first; i < stop; i++) {
        Step *step = &plan->steps.items[i];
        if (step_is_all_reduce(step) || step->region)
            continue;
        if (step_runs(step, RUNS_IN_LIBRARY)) {
            Launch launch = {LAUNCH_LIBRARY, .wave = step->wave};
            VEC_PUSH(c->arena, launch.steps, i);
            VEC_PUSH(c->arena, plan->launches, launch);
        } else if (step_runs(step, RUNS_ALONE)) {
            add_alone(c, i);
        } else if (trailing_needs_own_launch(c, step)) {
            Launch own = empty_grid(step->wave, MOST_REGISTERS);
            join_grid(c, &own, i);
            VEC_PUSH(c->arena, plan->launches, own);
        } else {
            join_grid(c, &grid, i);
        }
    }
    if (grid.steps.count)
        VEC_PUSH(c->arena, plan->launches, grid);
    bool fits = true;
    VEC_EACH (region, regions)
        fits &= !region->count || add_resident(c, *region, count_phases(plan, *region));
    return fits;
}

bool pass_launch(Compiler *c)
{
    const Plan *plan = c->plan;
    find_readers(c);
    bool fits = true;
    for (int first = 0, stop = 0; first < plan->steps.count; first = stop) {
        while (stop < plan->steps.count &&
               plan->steps.items[stop].wave == plan->steps.items[first].wave)
            stop++;
        fits &= add_wave(c, first, stop);
    }
    trailing_choose(c);
    return fits;
}
