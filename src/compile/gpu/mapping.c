/* Choosing how many threads a step gets, and what each takes. */
#include "compile/gpu/mapping.h"

#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"

enum {
    MAX_UNROLLED_INSTRS = 1024, /* of a kernel, times the elements that a thread takes at once */
    MOST_THREAD_ROWS = 2,       /* see thread_rows */
    MOST_THREAD_VALUES = 32,    /* that a thread can hold, with 64 registers, and still work */
    MOST_THREAD_SUMS = 32,      /* the same for a reduction's totals */
    WORKING_REGISTERS = 16,     /* for addresses and what is under way */
};

/* The consecutive elements that a thread takes. They are as many as fill the widest access, but
 * must divide `line`, and leave `threads` threads some of the `elements`. */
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

/* Mapping.woven_lines, for a map in a grid. Short lines are next to each other in any case. */
static int woven_lines(const Plan *plan, const Kernel *kernel)
{
    enum { LEAST_LANES = 4, LEAST_LENGTH = 32 };
    int64_t lines = 0;
    VEC_EACH (instr, kernel->instrs)
        lines = max64(lines, instr_transposing_stride(plan, kernel, instr));
    return lines && lines % WOVEN_LINES == 0 && kernel->count / lines % LEAST_LANES == 0 &&
                   kernel->count / lines >= LEAST_LENGTH
               ? (int)lines
               : 0;
}

/* A kernel that only gathers pixels from the data can give a thread a whole pixel. Each lane's
 * channel is then a constant, and what depends on it folds away. Returns those lanes; or 0 unless
 * they are more than usual, a power of two, and fit in a thread's registers. */
static int pixel_lanes(const Plan *plan, const Kernel *kernel)
{
    const Buffer *result = &plan->buffers.items[kernel->results.items[0].buffer];
    int64_t channels = shape_channels(result->shape);
    bool gathers =
        (!result->gap || result->line % channels == 0) &&
        kernel->results.items[kernel->results.count - 1].instr == kernel->results.items[0].instr &&
        channels > ACCESS_BYTES / 2 && channels <= MOST_THREAD_VALUES &&
        (channels & (channels - 1)) == 0 && kernel->count > channels &&
        channels * kernel->instrs.count <= MAX_UNROLLED_INSTRS;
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

/* The rows that one thread of a grid takes. A large map that loads something for each channel, as
 * batch norm does, would be bound by those loads. So a thread takes the same elements of several
 * rows, and makes those loads once. */
static int thread_rows(const Plan *plan, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    bool loads_unbatched = false;
    VEC_EACH (instr, kernel->instrs)
        loads_unbatched |=
            instr_reads_buffer(instr) && !plan->buffers.items[instr->buffer].shape.batched;
    if (!loads_unbatched || !kernel->batched)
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

/* The runs of a map that one thread of a resident block makes side by side. The block has too few
 * threads to hide the latency of device memory with one load each. */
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
    mapping->woven_lines = step->region || mapping->lanes ? 0 : woven_lines(plan, kernel);
    int64_t line = gcd64(count / max64(1, mapping->woven_lines), mapping->partition.span);
    if (!mapping->lanes)
        mapping->lanes = kernel_lanes(plan, kernel, line, rows * count, busy);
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

/* The registers that hold what is common to all rows, which a thread loads only once. */
static int common_registers(const Plan *plan, const Step *step)
{
    int loads = 0;
    VEC_EACH (instr, step->kernel.instrs) {
        Shape shape = plan->buffers.items[instr->buffer].shape;
        loads += instr_reads_buffer(instr) && !shape.batched && shape_count(shape) > 1;
    }
    return loads * step->mapping.lanes;
}

/* Teams.burst: up to four terms, if the thread has that many and the registers for them. A short
 * kernel leaves the choice to the template. */
static int burst_of(const Compiler *c, const Step *step, int results)
{
    const Teams *teams = &step->mapping.teams;
    int size = teams->lanes * step->kernel.instrs.count;
    if (!teams->stores && size < MAX_UNROLLED_INSTRS / 16)
        return 0;
    int room =
        c->registers - WORKING_REGISTERS - results * teams->lanes - common_registers(c->plan, step);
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

/* The threads that should have work before any takes more lanes. The kernels of a fused launch
 * that are not batched, such as the optimizer's for each weight, share them by their sizes. */
static int64_t busy_threads(const Compiler *c, const Step *step)
{
    if (step->region)
        return RESIDENT_THREADS / 2;
    int64_t all = (int64_t)c->plan->target.processors * GRID_THREADS / 2;
    return step->kernel.batched ? all : all * step->kernel.count / c->unbatched_elements;
}

int step_map(Compiler *c, Step *step, int threads)
{
    if (step->kind == STEP_PRODUCT)
        return step->product.implementation->map(c, step, threads);
    int64_t busy = busy_threads(c, step);
    if (kernel_reduces(&step->kernel))
        return map_reduction(c, step, busy);
    map_elements(c, step, busy);
    return 0;
}
