/* Row fusion for rows that are too long for one block. A norm or a softmax treats each position, or
 * each group of channels, by itself. So a block can take such a part of a row through the
 * reductions and the maps that use them, and needs no word from the other blocks.
 *
 * A region grows backwards from a map that reads a reduction's result. A step joins it if the
 * indices prove that each part of its readers reads only the same part of what it writes. */
#include "base/numbers.h"
#include "compile/gpu/partition.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"
#include "compile/passes.h"

enum {
    MOST_PART_ELEMENTS = 256 << 10,
    LEAST_SPAN = 16, /* in bf16, a sector of 32 bytes */
    LINE_SPAN = 64,  /* and a cache line */
    MOST_TRIES = 16, /* of numbers of parts, for each region */
    MOST_REGION_STEPS = 32,
};

typedef struct {
    int step;
    int64_t span; /* 0 if it cannot join */
} Member;

typedef struct {
    const Plan *plan;
    const int *writers;
    int64_t parts;
    Member members[MOST_REGION_STEPS]; /* those that may join, the latest first */
    int count;
} Region;

static bool can_join(const Step *step)
{
    return step->kind == STEP_KERNEL && step->kernel.batched && step->region <= REGION_OF_ROWS &&
           !step_needs_block(step) && !step->kernel.reduction.over_batch && !step_has_effect(step);
}

/* Lists the member in its place. A step that two readers need with different spans cannot join.
 * False if the region has no room for it. */
static bool propose(Region *region, Member member)
{
    int at = 0;
    while (at < region->count && region->members[at].step > member.step)
        at++;
    if (at < region->count && region->members[at].step == member.step) {
        if (region->members[at].span != member.span)
            region->members[at].span = 0;
        return true;
    }
    if (region->count == MOST_REGION_STEPS)
        return false;
    for (int i = region->count++; i > at; i--)
        region->members[i] = region->members[i - 1];
    region->members[at] = member;
    return true;
}

/* Adds the steps that the members read. It goes from the latest step back, so a step's span is
 * settled before its own reads are followed. True if a reduction joins that no block had before. */
static bool grow(Region *region)
{
    const Plan *plan = region->plan;
    bool reduces = false;
    for (int i = 0; i < region->count; i++) {
        const Step *step = &plan->steps.items[region->members[i].step];
        Partition partition = {region->parts, region->members[i].span};
        if (!partition.span)
            continue;
        reduces |= i > 0 && kernel_reduces(&step->kernel) && !step->region;
        VEC_EACH (instr, step->kernel.instrs) {
            int writer = instr_reads_buffer(instr) ? region->writers[instr->buffer] : -1;
            if (writer < 0 || !can_join(&plan->steps.items[writer]))
                continue;
            Partition loaded = {region->parts, partition_loaded_span(plan, instr, partition)};
            int64_t span = loaded.span ? partition_writer_span(&plan->steps.items[writer].kernel,
                                                               instr->buffer, loaded)
                                       : 0;
            if (!propose(region, (Member){writer, span}))
                return false;
        }
    }
    return reduces;
}

/* Whether the step reads a long row that the region's last step does too. */
static bool shares_row(const Plan *plan, const Step *step, const Step *last)
{
    VEC_EACH (instr, step->kernel.instrs)
        VEC_EACH (own, last->kernel.instrs)
            if (instr_loads_in_place(plan, &step->kernel, instr) && instr_reads_buffer(own) &&
                own->buffer == instr->buffer && plan->buffers.items[own->buffer].shape.batched)
                return true;
    return false;
}

/* Whether step `index` could run in the region that `last` ends, which does not need it. */
static bool can_follow(const Plan *plan, const int *writers, int index, const Step *last)
{
    const Step *step = &plan->steps.items[index];
    Partition partition = last->mapping.partition;
    if (!can_join(step) || step->region || step->kernel.count != last->kernel.count ||
        !partition_keeps_sums_whole(&step->kernel, partition) || !shares_row(plan, step, last))
        return false;
    VEC_EACH (instr, step->kernel.instrs) {
        int number = instr_reads_buffer(instr) ? writers[instr->buffer] : -1;
        if (number < 0 || plan->steps.items[number].region != last->region)
            continue;
        const Step *writer = &plan->steps.items[number];
        Partition loaded = {partition.parts, partition_loaded_span(plan, instr, partition)};
        if (!loaded.span || partition_writer_span(&writer->kernel, instr->buffer, loaded) !=
                                writer->mapping.partition.span)
            return false;
    }
    for (const Step *later = step + 1; later <= last; later++)
        VEC_EACH (instr, later->kernel.instrs)
            if (later->region == last->region && instr_reads_buffer(instr) &&
                writers[instr->buffer] == index)
                return false;
    return true;
}

/* Adds sums that the region does not need, such as the gradients of a norm's weights. Within it
 * they find their terms in the cache. */
static void add_followers(Plan *plan, const int *writers, int first, int last)
{
    const Step *end = &plan->steps.items[last];
    for (int i = (int)max64(0, last - 2 * MOST_REGION_STEPS); i < last; i++) {
        Step *step = &plan->steps.items[i];
        if (step->wave >= plan->steps.items[first].wave && kernel_reduces(&step->kernel) &&
            can_follow(plan, writers, i, end)) {
            step->region = end->region;
            step->mapping.partition = end->mapping.partition;
        }
    }
}

static bool try_partition(Compiler *c, const int *writers, int last, Partition partition,
                          int number)
{
    Region region = {c->plan, writers, partition.parts, {{last, partition.span}}, 1};
    if (!partition_keeps_sums_whole(&c->plan->steps.items[last].kernel, partition) ||
        !grow(&region))
        return false;
    int first = last;
    for (const Member *member = region.members; member < region.members + region.count; member++) {
        Step *step = &c->plan->steps.items[member->step];
        if (member->span) {
            step->region = number;
            step->mapping.partition = (Partition){partition.parts, member->span};
            first = member->step;
        }
    }
    add_followers(c->plan, writers, first, last);
    return true;
}

/* The fewest parts that will do. A grid is better than a few blocks, or than very long ones. */
static int64_t least_parts(const Plan *plan, int64_t count)
{
    return max64(
        ceil_div(count, MOST_PART_ELEMENTS),
        count <= MOST_BLOCK_ELEMENTS ? 1 : ceil_div(plan->target.processors / 4, plan->batch_size));
}

static bool try_whole(Compiler *c, const int *writers, int last, int number)
{
    int64_t count = c->plan->steps.items[last].kernel.count;
    return least_parts(c->plan, count) == 1 &&
           try_partition(c, writers, last, (Partition){1, count}, number);
}

/* Tries to cut every `period` elements into parts, the smallest first. */
static bool try_period(Compiler *c, const int *writers, int last, int64_t period, int number)
{
    const Plan *plan = c->plan;
    int64_t count = plan->steps.items[last].kernel.count;
    int64_t most = min64(count / resident_part_elements(plan, count), period / LEAST_SPAN);
    int64_t least = least_parts(plan, count);
    /* Memory moves fastest in whole cache lines, so spans are shorter only to give every
     * multiprocessor a block. */
    int64_t filling = ceil_div(plan->target.processors * 7 / 8, plan->batch_size);
    most = min64(most, max64(period / LINE_SPAN, max64(least, filling) * 3 / 2));
    for (int64_t parts = most, tries = 0; parts >= max64(least, 2) && tries < MOST_TRIES; parts--) {
        if (period % parts)
            continue;
        tries++;
        if (try_partition(c, writers, last, (Partition){parts, period / parts}, number))
            return true;
    }
    return false;
}

/* The first buffer that the kernel stores element for element; or NULL. */
static const Buffer *stored_buffer(const Plan *plan, const Kernel *kernel)
{
    VEC_EACH (result, kernel->results)
        if (!result_reduces(result))
            return &plan->buffers.items[result->buffer];
    return NULL;
}

/* Whether it stores long rows, and reads something shorter which a kernel has made. */
static bool ends_region(const Plan *plan, const int *writers, const Step *step)
{
    if (!can_join(step) || step->region || !stored_buffer(plan, &step->kernel))
        return false;
    VEC_EACH (instr, step->kernel.instrs) {
        int writer = instr_reads_buffer(instr) ? writers[instr->buffer] : -1;
        if (writer >= 0 && can_join(&plan->steps.items[writer]) &&
            shape_count(plan->buffers.items[instr->buffer].shape) < step->kernel.count)
            return true;
    }
    return false;
}

static bool try_region(Compiler *c, const int *writers, int last, int number)
{
    const Step *step = &c->plan->steps.items[last];
    if (!ends_region(c->plan, writers, step))
        return false;
    /* Runs of positions lie side by side in memory, so they are tried before channels. */
    int64_t channels = shape_channels(stored_buffer(c->plan, &step->kernel)->shape);
    return try_period(c, writers, last, step->kernel.count, number) ||
           try_period(c, writers, last, channels, number) || try_whole(c, writers, last, number);
}

/* A map that also sums, as for a bias's gradient, ends a region only if none has taken it in. */
void parts_find_regions(Compiler *c, const int *writers, int first_region)
{
    const Plan *plan = c->plan;
    int number = first_region;
    for (int reducing = 0; reducing < 2 && plan->strategy.block_elements; reducing++)
        for (int i = 0; i < plan->steps.count; i++)
            if (kernel_reduces(&plan->steps.items[i].kernel) == reducing)
                number += try_region(c, writers, i, number);
}
