/* Choosing how many threads a step gets, and what each takes. */
#include "compile/gpu/mapping.h"

#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"

#include <inttypes.h>

enum {
    MAX_UNROLLED_INSTRS = 1024,
    MOST_THREAD_ROWS = 2,
    MOST_THREAD_VALUES = 32, /* that a thread can hold, with 64 registers, and still work */
    MOST_THREAD_SUMS = 32,
    WORKING_REGISTERS = 16, /* for addresses and what is under way */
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
    /* A thread that took eight floats would split each access into two that interleave. */
    bool narrow = false;
    VEC_EACH (instr, kernel->instrs)
        narrow |=
            instr->kind == INSTR_LOAD && plan->buffers.items[instr->buffer].storage != STORAGE_F32;
    bool stores_floats = false;
    VEC_EACH (result, kernel->results) {
        bool is_float = plan->buffers.items[result->buffer].storage == STORAGE_F32;
        narrow |= !is_float;
        stores_floats |= is_float && !result_reduces(result);
    }
    narrow &= !stores_floats && plan->target.precision == PRECISION_BF16;
    int lanes = ACCESS_BYTES / (narrow ? 2 : 4);
    while (lanes > 1 && (line % lanes || elements / lanes < threads ||
                         lanes * kernel->instrs.count > MAX_UNROLLED_INSTRS))
        lanes /= 2;
    return lanes;
}

/* Whether a block's kernel transposes a large value. Neighbouring threads should then take
 * neighbouring elements, whose sources lie in different banks of shared memory. */
static bool transposes(const Plan *plan, const Step *step)
{
    VEC_EACH (instr, step->kernel.instrs)
        if (step->region == REGION_OF_ROWS &&
            instr_transposing_stride(plan, &step->kernel, instr) >= 16)
            return true;
    return false;
}

/* For a kernel that only gathers pixels from the data, a whole pixel, if that is more than the
 * usual lanes, is a power of two, and fits in a thread's registers; else 0. Each lane's channel is
 * then a constant, and what depends on it folds away. */
static int pixel_lanes(const Plan *plan, const Kernel *kernel)
{
    const Buffer *result = &plan->buffers.items[kernel->results.items[0].buffer];
    int64_t channels = shape_channels(result->shape);
    bool gathers =
        (!result->gap || result->line % channels == 0) &&
        kernel->results.items[kernel->results.count - 1].instr == kernel->results.items[0].instr &&
        channels > ACCESS_BYTES / 2 && channels == power_of_two(channels, MOST_THREAD_VALUES) &&
        kernel->count > channels && channels * kernel->instrs.count <= MAX_UNROLLED_INSTRS;
    VEC_EACH (instr, kernel->instrs)
        gathers &=
            !instr_reads_buffer(instr) || plan->buffers.items[instr->buffer].space == SPACE_FIELD;
    return gathers ? (int)channels : 0;
}

/* The registers that one run of the kernel fills from long rows in device memory. */
static int loaded_registers(const Plan *plan, const Step *step)
{
    int loaded = 0;
    VEC_EACH (instr, step->kernel.instrs) {
        const Buffer *buffer = &plan->buffers.items[instr->buffer];
        if (instr_reads_buffer(instr) && buffer->space != SPACE_SHARED && buffer->shape.batched &&
            shape_count(buffer->shape) >= step->kernel.count)
            loaded += (int)ceil_div((int64_t)step->mapping.lanes * storage_size(buffer->storage),
                                    sizeof(float));
    }
    return loaded;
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
    while (rows > 1 &&
           (rows > plan->batch_size || rows * loaded_registers(plan, step) > MOST_THREAD_VALUES ||
            threads / rows < 2 * (int64_t)plan->target.processors * GRID_THREADS ||
            rows * step->mapping.lanes * kernel->instrs.count > MAX_UNROLLED_INSTRS))
        rows /= 2;
    return rows;
}

/* A resident block has too few threads to hide the latency of device memory with one load each. */
static int block_depth(const Compiler *c, const Step *step, int64_t runs)
{
    const Kernel *kernel = &step->kernel;
    int loaded = loaded_registers(c->plan, step);
    int values =
        (int)max64(loaded, (int64_t)step->mapping.lanes * kernel_count_results(kernel, false));
    int depth = loaded || step->mapping.lanes == 1 ? 4 : 1;
    while (depth > 1 && (runs <= (int64_t)depth / 2 * RESIDENT_THREADS ||
                         depth * values > MOST_THREAD_VALUES * c->registers / USUAL_REGISTERS ||
                         depth * step->mapping.lanes * kernel->instrs.count > MAX_UNROLLED_INSTRS))
        depth /= 2;
    return depth;
}

int64_t teams_columns(const Teams *teams)
{
    return ceil_div(teams->reduction.inner, teams->lanes);
}

int64_t teams_count(const Teams *teams)
{
    const Reduction *reduction = &teams->reduction;
    return (reduction->over_batch ? 1 : teams->rows) * reduction->outer *
           ceil_div(reduction->inner, (int64_t)teams->across * teams->lanes);
}

int64_t teams_terms(const Teams *teams)
{
    const Reduction *reduction = &teams->reduction;
    return (reduction->over_batch ? teams->rows : 1) *
           (reduction->inner == 1 ? reduction->extent / teams->lanes : reduction->extent);
}

int teams_shared_bytes(const Teams *teams, int results)
{
    int warps = teams->across * teams->down / WARP_THREADS;
    return results * teams->across * teams->lanes * warps * (int)sizeof(float);
}

void map_warp_teams(Mapping *mapping, int64_t threads)
{
    Teams *teams = &mapping->teams;
    int64_t groups = (teams->reduction.over_batch ? 1 : teams->rows) * teams->reduction.outer;
    int64_t columns = teams_columns(teams);
    int64_t terms = teams_terms(teams);
    int64_t across = max64(ceil_div(groups * columns * WARP_THREADS, threads), 4);
    /* A few terms are summed sooner by one thread than traded among several, unless that leaves
     * most of a whole GPU idle. */
    bool alone = terms <= FEW_TERMS && columns > 1 &&
                 (threads <= RESIDENT_THREADS || groups * columns * 2 >= threads);
    teams->across = power_of_two(alone ? columns : min64(across, columns), WARP_THREADS);
    teams->down = alone ? 1 : power_of_two(terms, WARP_THREADS / teams->across);
    /* Four threads along a line still read whole sectors. */
    while (columns == 1 && teams->down > 4 && groups * teams->down > threads)
        teams->down /= 2;
    teams->splits = 1;
    mapping->threads =
        (int)round_up(teams_count(teams) * teams->across * teams->down, WARP_THREADS);
}

/* Teams that are each a whole block of a grid. */
static void map_whole_blocks(Mapping *mapping)
{
    Teams *teams = &mapping->teams;
    int64_t columns = teams_columns(teams);
    teams->across = power_of_two(columns, teams->lanes < 4 ? WARP_THREADS : 8);
    /* Narrower teams waste fewer threads past the last column. */
    while (teams->across * teams->lanes > 32 && round_up(columns, teams->across) * 7 > columns * 8)
        teams->across /= 2;
    teams->down = GRID_THREADS / teams->across;
    mapping->threads = (int)(teams_count(teams) * GRID_THREADS);
}

void map_counters(Compiler *c, Mapping *mapping, int64_t count)
{
    if (mapping->counters)
        return;
    mapping->counter = c->plan->counters;
    mapping->counters = (int)round_up(count, ACCESS_BYTES / sizeof(unsigned));
    c->plan->counters += mapping->counters;
}

void map_splits(Compiler *c, Mapping *mapping, int64_t sums, Shape partials)
{
    mapping->workspace = compiler_add_buffer(c, (Buffer){SPACE_SCRATCH, .shape = partials});
    map_counters(c, mapping, sums);
}

int map_grid_reduction(Compiler *c, Mapping *mapping, int results, bool may_split)
{
    Teams *teams = &mapping->teams;
    int64_t terms = teams_terms(teams);
    int64_t enough_blocks =
        (int64_t)PROCESSOR_REGISTERS / GRID_THREADS / c->registers * c->plan->target.processors;
    map_warp_teams(mapping, enough_blocks * GRID_THREADS);
    if (!teams->reduction.over_batch && (terms <= max64(FEW_TERMS, 8 * (int64_t)teams->down) ||
                                         mapping->threads >= enough_blocks * GRID_THREADS))
        return 0;

    map_whole_blocks(mapping);
    int64_t count = teams_count(teams);
    if (may_split)
        teams->splits = (int)clamp64(terms / teams->down / 4, 1, max64(1, enough_blocks / count));
    mapping->threads *= teams->splits;
    if (teams->splits > 1)
        map_splits(c, mapping, count,
                   SHAPE(count, teams->splits, (int64_t)results * teams->across * teams->lanes));
    return teams_shared_bytes(teams, results);
}

/* What one block sees of a kernel's reduction, if it takes only a part of the row. */
static Reduction part_of(Reduction reduction, Partition partition)
{
    if (partition.parts > 1 && reduction.inner % (partition.parts * partition.span) == 0)
        reduction.inner /= partition.parts;
    else if (partition.parts > 1)
        reduction.outer /= partition.parts;
    return reduction;
}

int64_t step_elements(const Step *step)
{
    return step->kernel.count / max64(1, step->mapping.partition.parts);
}

static void map_elements(Compiler *c, Step *step, int64_t busy)
{
    const Plan *plan = c->plan;
    const Kernel *kernel = &step->kernel;
    Mapping *mapping = &step->mapping;
    int rows = step_rows(plan, step);
    int64_t count = step_elements(step);
    mapping->lanes = step->region <= REGION_OF_ROWS ? pixel_lanes(plan, kernel) : 0;
    if (transposes(plan, step))
        mapping->lanes = 1;
    if (!mapping->lanes)
        mapping->lanes =
            kernel_lanes(plan, kernel, gcd64(count, mapping->partition.span), rows * count, busy);
    int64_t runs = count / mapping->lanes;
    if (!step->region) {
        mapping->depth = thread_rows(plan, step);
        mapping->threads = (int)(ceil_div(rows, mapping->depth) * runs);
        return;
    }
    mapping->depth = block_depth(c, step, rows * runs);
    mapping->threads = (int)(mapping->depth == 1 ? rows * runs
                                                 : round_up(ceil_div(rows * runs, mapping->depth),
                                                            RESIDENT_THREADS));
}

/* The registers that a kernel's loads of what all rows share take, which a thread makes only once.
 */
static int shared_registers(const Plan *plan, const Step *step)
{
    int loads = 0;
    VEC_EACH (instr, step->kernel.instrs) {
        Shape shape = plan->buffers.items[instr->buffer].shape;
        loads += instr_reads_buffer(instr) && !shape.batched && shape_count(shape) > 1;
    }
    return loads * step->mapping.lanes;
}

/* As many terms as a thread has, and has registers for. A short kernel leaves that to the template.
 */
static int burst_of(const Compiler *c, const Step *step, int results)
{
    const Teams *teams = &step->mapping.teams;
    int size = teams->lanes * step->kernel.instrs.count;
    if (!teams->stores && size < MAX_UNROLLED_INSTRS / 16)
        return 0;
    int room =
        c->registers - WORKING_REGISTERS - results * teams->lanes - shared_registers(c->plan, step);
    int each = (int)max64(loaded_registers(c->plan, step), (int64_t)teams->stores * teams->lanes);
    int burst = 4;
    while (burst > 1 && (burst > teams_terms(teams) / teams->splits / teams->down ||
                         burst * size > MAX_UNROLLED_INSTRS * 3 / 4 || burst * each > room))
        burst /= 2;
    return burst;
}

static int map_reduction(Compiler *c, Step *step, int64_t busy)
{
    const Plan *plan = c->plan;
    const Kernel *kernel = &step->kernel;
    Mapping *mapping = &step->mapping;
    Teams *teams = &mapping->teams;
    *teams = (Teams){part_of(kernel->reduction, mapping->partition), .rows = step_rows(plan, step)};
    const Reduction *reduction = &teams->reduction;
    int64_t elements = teams->rows * step_elements(step);
    int64_t line =
        gcd64(reduction->inner > 1 ? reduction->inner : reduction->extent, mapping->partition.span);
    int results = kernel_count_results(kernel, true);
    teams->stores = step_has_effect(step) ? 0 : kernel_count_results(kernel, false);
    teams->lanes = kernel_lanes(plan, kernel, transposes(plan, step) ? 1 : line, elements,
                                step->region ? 1 : busy);
    while (teams->lanes > 1 &&
           teams->lanes * results > MOST_THREAD_SUMS * c->registers / USUAL_REGISTERS)
        teams->lanes /= 2;
    int shared_bytes = step->region ? map_block_reduction(plan, step, results)
                                    : map_grid_reduction(c, mapping, results, true);
    mapping->lanes = teams->lanes;
    teams->burst = burst_of(c, step, results);
    return shared_bytes;
}

int step_map(Compiler *c, Step *step, int threads)
{
    if (step->kind == STEP_PRODUCT)
        return step->product.implementation->map(c, step, threads);
    int64_t busy = step->region ? RESIDENT_THREADS / 2
                                : (int64_t)c->plan->target.processors * GRID_THREADS / 2;
    if (kernel_reduces(&step->kernel))
        return map_reduction(c, step, busy);
    map_elements(c, step, busy);
    return 0;
}

void map_product_teams(Mapping *mapping)
{
    const Teams *teams = &mapping->teams;
    mapping->lanes = teams->down > 1 || teams->reduction.inner == 1 ? 1 : teams->lanes;
}

const char *teams_type(Arena *arena, const Teams *teams, int results, uint64_t largest)
{
    const Reduction *r = &teams->reduction;
    return arena_format(arena,
                        "Reduction<%d, %d, %" PRId64 ", %" PRId64 ", %" PRId64
                        ", %d, %d, %d, %d, %d, %" PRIu64 "U, %d, %d>",
                        r->over_batch ? 1 : teams->rows, r->over_batch ? teams->rows : 1, r->outer,
                        r->extent, r->inner, teams->lanes, teams->across, teams->down,
                        teams->splits, results, largest, teams->stores, teams->burst);
}
