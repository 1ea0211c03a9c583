/* Choosing how many threads a step gets, and what each takes. */
#include "compile/gpu/mapping.h"

#include "base/numbers.h"
#include "compile/kernel.h"

#include <inttypes.h>

enum {
    MAX_UNROLLED_INSTRS = 1024,
    FEW_THREADS = 3 * WARP_THREADS,
    MOST_THREAD_ROWS = 2,
};

/* The least power of two that is at least `value`, but no more than `most`. */
static int power_of_two(int64_t value, int most)
{
    int power = 1;
    while (power < value && power < most)
        power *= 2;
    return power;
}

/* As many as fill the widest access, if that leaves `threads` threads some work. */
static int kernel_lanes(const Plan *plan, const Kernel *kernel, int64_t line, int64_t elements,
                        int64_t threads)
{
    int lanes = ACCESS_BYTES / sizeof(float);
    VEC_EACH (instr, kernel->instrs)
        if (instr->kind == INSTR_LOAD && plan->buffers.items[instr->buffer].storage != STORAGE_F32)
            lanes = ACCESS_BYTES / 2;
    VEC_EACH (result, kernel->results)
        if (plan->buffers.items[result->buffer].storage != STORAGE_F32)
            lanes = ACCESS_BYTES / 2;
    while (lanes > 1 && (line % lanes || elements / lanes < threads ||
                         lanes * kernel->instrs.count > MAX_UNROLLED_INSTRS))
        lanes /= 2;
    return lanes;
}

/* For a kernel that only gathers pixels of 16 or 32 channels from the data, a whole pixel; else 0.
 * Each lane's channel is then a constant, and what depends on it folds away. */
static int pixel_lanes(const Plan *plan, const Kernel *kernel)
{
    int64_t channels = shape_channels(plan->buffers.items[kernel->results.items[0].buffer].shape);
    bool gathers = kernel->results.count == 1 && (channels == 16 || channels == 32) &&
                   kernel->count > channels &&
                   channels * kernel->instrs.count <= MAX_UNROLLED_INSTRS;
    VEC_EACH (instr, kernel->instrs)
        gathers &=
            !instr_reads_buffer(instr) || plan->buffers.items[instr->buffer].space == SPACE_FIELD;
    return gathers ? (int)channels : 0;
}

/* A large map that loads something for each channel, as batch norm does, would be bound by those
 * loads. So a thread takes the same elements of several rows, and makes them once. */
static int thread_rows(const Plan *plan, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    bool shares = false;
    VEC_EACH (instr, kernel->instrs)
        shares |= instr_reads_buffer(instr) && !plan->buffers.items[instr->buffer].shape.batched;
    if (!shares || !kernel->batched)
        return 1;
    int64_t threads = kernel->count / step->mapping.lanes * plan->batch_size;
    int rows = MOST_THREAD_ROWS;
    while (rows > 1 && (rows > plan->batch_size ||
                        threads / rows < 2 * (int64_t)plan->target.processors * GRID_THREADS ||
                        rows * step->mapping.lanes * kernel->instrs.count > MAX_UNROLLED_INSTRS))
        rows /= 2;
    return rows;
}

static int64_t team_count(const Mapping *mapping, int64_t rows)
{
    const Reduction *reduction = &mapping->reduction;
    return rows * reduction->outer *
           ceil_div(reduction->inner, (int64_t)mapping->across * mapping->lanes);
}

static int64_t term_steps(const Mapping *mapping)
{
    const Reduction *reduction = &mapping->reduction;
    return reduction->inner == 1 ? reduction->extent / mapping->lanes : reduction->extent;
}

void map_warp_teams(Mapping *mapping, int64_t rows, int64_t threads)
{
    int64_t groups = rows * mapping->reduction.outer;
    int64_t columns = ceil_div(mapping->reduction.inner, mapping->lanes);
    int64_t across = max64(ceil_div(groups * columns * WARP_THREADS, threads), 4);
    /* A few terms are summed sooner by one thread than traded among several, unless that leaves
     * most of a whole GPU idle. */
    bool alone = term_steps(mapping) <= FEW_TERMS && columns > 1 &&
                 (threads <= RESIDENT_THREADS || groups * columns * 2 >= threads);
    mapping->across = power_of_two(alone ? columns : min64(across, columns), WARP_THREADS);
    mapping->down = alone ? 1 : power_of_two(term_steps(mapping), WARP_THREADS / mapping->across);
    /* Four threads along a line still read whole sectors. */
    while (columns == 1 && mapping->down > 4 && groups * mapping->down > threads)
        mapping->down /= 2;
    mapping->splits = 1;
    mapping->threads =
        (int)round_up(team_count(mapping, rows) * mapping->across * mapping->down, WARP_THREADS);
}

int map_grid_reduction(Compiler *c, Mapping *mapping, bool batched, int results, bool may_split)
{
    Plan *plan = c->plan;
    bool over_batch = mapping->reduction.over_batch;
    int64_t rows = batched && !over_batch ? plan->batch_size : 1;
    int64_t terms = term_steps(mapping) * (over_batch ? plan->batch_size : 1);
    int64_t enough_blocks = 4 * (int64_t)plan->target.processors;
    map_warp_teams(mapping, rows, enough_blocks * GRID_THREADS);
    if (!over_batch && (terms <= max64(FEW_TERMS, 8 * (int64_t)mapping->down) ||
                        mapping->threads >= enough_blocks * GRID_THREADS))
        return 0;

    int64_t columns = ceil_div(mapping->reduction.inner, mapping->lanes);
    mapping->across = power_of_two(columns, mapping->lanes < 4 ? WARP_THREADS : 8);
    mapping->down = GRID_THREADS / mapping->across;
    int64_t teams = team_count(mapping, rows);
    if (may_split)
        mapping->splits =
            (int)clamp64(terms / mapping->down / 4, 1, ceil_div(enough_blocks, teams));
    mapping->threads = (int)(teams * mapping->splits * GRID_THREADS);
    int64_t totals = (int64_t)results * mapping->across * mapping->lanes;
    if (mapping->splits > 1) {
        Buffer partials = {SPACE_SCRATCH, .shape = SHAPE(teams, mapping->splits, totals)};
        mapping->partials = compiler_add_buffer(c, partials);
        mapping->ticket = plan->tickets;
        plan->tickets += (int)teams;
    }
    return (int)(totals * GRID_THREADS / WARP_THREADS * (int64_t)sizeof(float));
}

static int map_kernel(Compiler *c, Step *step, bool resident)
{
    const Plan *plan = c->plan;
    const Kernel *kernel = &step->kernel;
    Mapping *mapping = &step->mapping;
    Reduction reduction = mapping->reduction = kernel->reduction;
    int64_t elements = kernel->count * (kernel->batched && !resident ? plan->batch_size : 1);
    int64_t busy =
        resident ? RESIDENT_THREADS / 2 : (int64_t)plan->target.processors * GRID_THREADS / 2;
    if (!kernel_reduces(kernel)) {
        mapping->lanes = resident ? pixel_lanes(plan, kernel) : 0;
        if (!mapping->lanes)
            mapping->lanes = kernel_lanes(plan, kernel, kernel->count, elements, busy);
        mapping->down = resident ? 1 : thread_rows(plan, step);
        mapping->threads = (int)(ceil_div(elements / kernel->count, mapping->down) *
                                 (kernel->count / mapping->lanes));
        return 0;
    }
    int64_t line = reduction.inner > 1 ? reduction.inner : reduction.extent;
    mapping->lanes = kernel_lanes(plan, kernel, line, elements, busy);
    if (resident) {
        /* Where one thread takes all of a column's terms, only the columns give threads work. */
        if (reduction.inner > 1 && reduction.extent <= FEW_TERMS)
            mapping->lanes =
                kernel_lanes(plan, kernel, line, elements / reduction.extent, FEW_THREADS);
        map_warp_teams(mapping, 1, RESIDENT_THREADS);
        return 0;
    }
    int results = 0;
    VEC_EACH (result, kernel->results)
        results += result_reduces(result);
    return map_grid_reduction(c, mapping, kernel->batched, results, true);
}

int step_kernel_lanes(const Step *step)
{
    /* Where several threads or lanes share a product's sum, they hand over results one by one. */
    const Mapping *mapping = &step->mapping;
    bool shares = step->kind == STEP_PRODUCT && mapping->reduction.extent &&
                  (mapping->down > 1 || mapping->reduction.inner == 1);
    return shares ? 1 : mapping->lanes;
}

int step_map(Compiler *c, Step *step, int resident_threads)
{
    if (step->kind == STEP_KERNEL)
        return map_kernel(c, step, resident_threads > 0);
    return step->product.implementation->map(c, step, resident_threads);
}

const char *mapping_reduction_type(Arena *arena, const Plan *plan, const Mapping *mapping, int rows,
                                   int results, uint64_t largest)
{
    const Reduction *r = &mapping->reduction;
    return arena_format(arena,
                        "Reduction<%d, %d, %" PRId64 ", %" PRId64 ", %" PRId64
                        ", %d, %d, %d, %d, %d, %" PRIu64 "U>",
                        r->over_batch ? 1 : rows, r->over_batch ? plan->batch_size : 1, r->outer,
                        r->extent, r->inner, mapping->lanes, mapping->across, mapping->down,
                        mapping->splits, results, largest);
}
