/* Row fusion for rows that are too long for one block. A norm or a softmax treats each position, or
 * each group of channels, by itself. So a block can take such a part of a row through the
 * reductions and the maps that use them, and needs no word from the other blocks.
 *
 * A region grows backwards from a map that reads a reduction's result. A step joins it if the
 * indices prove that each part of its readers reads only the same part of what it writes. */
#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"
#include "compile/passes.h"

enum {
    MOST_PART_ELEMENTS = 256 << 10,
    LEAST_SPAN = 16, /* which is a whole sector of memory */
    LINE_SPAN = 64,
    MOST_TRIES = 16,
    MOST_REGION_STEPS = 32,
};

/* An index within part p is `factor` * p, plus some multiple of `period`, plus `low` to `high`. */
typedef struct {
    int64_t factor, period, low, high;
    bool unknown;
} Spread;

static const Spread UNKNOWN = {.unknown = true};

static Spread spread_of(const IndexPool *pool, Index x, Partition partition);

static Spread spread_of_sum(const IndexPool *pool, const IndexNode *node, Partition partition)
{
    Spread sum = {.low = node->constant, .high = node->constant};
    for (int i = 0; i < node->term_count; i++)
        sum.factor +=
            node->terms[i].factor * spread_of(pool, (Index)node->terms[i].atom, partition).factor;
    for (int i = 0; i < node->term_count; i++) {
        int64_t factor = node->terms[i].factor;
        Spread term = spread_of(pool, (Index)node->terms[i].atom, partition);
        sum.unknown |= term.unknown || factor < 0;
        if (sum.factor && !term.factor && factor % (sum.factor * partition.parts) == 0) {
            sum.period = gcd64(sum.period, factor);
        } else {
            sum.period = gcd64(sum.period, factor * term.period);
            sum.low += factor * term.low;
            sum.high += factor * term.high;
        }
    }
    return sum;
}

/* Of a quotient or a remainder. */
static Spread spread_of_division(const IndexNode *node, Spread x, int64_t parts)
{
    int64_t divisor = node->constant;
    int64_t period = gcd64(x.period, divisor);
    const Spread constant = {.low = node->low, .high = node->high};
    if (x.low < 0)
        return UNKNOWN;
    if (x.factor % divisor == 0 && x.period % divisor == 0) /* The part is in the quotient. */
        return node->kind == INDEX_MOD ? constant
                                       : (Spread){x.factor / divisor, x.period / divisor,
                                                  x.low / divisor, .high = x.high / divisor};
    if (x.factor * (parts - 1) + x.high < period) /* It is in the remainder. */
        return node->kind == INDEX_DIV
                   ? constant
                   : (Spread){x.factor, period == divisor ? 0 : period, x.low, .high = x.high};
    return UNKNOWN;
}

static Spread spread_of(const IndexPool *pool, Index x, Partition partition)
{
    const IndexNode *node = index_node(pool, x);
    if (node->kind == INDEX_ELEMENT) {
        int64_t period = partition.parts * partition.span;
        return (Spread){partition.span, node->high < period ? 0 : period,
                        .high = partition.span - 1};
    }
    if (node->kind == INDEX_SUM)
        return spread_of_sum(pool, node, partition);
    Spread operand = spread_of(pool, node->operand, partition);
    if (operand.unknown || (operand.factor && node->kind == INDEX_CLAMP))
        return UNKNOWN;
    return operand.factor ? spread_of_division(node, operand, partition.parts)
                          : (Spread){.low = node->low, .high = node->high};
}

/* The span under which each part of the kernel loads only the same part of the buffer; or 0. */
static int64_t loaded_span(const Plan *plan, const Instr *load, Partition partition)
{
    int64_t count = shape_count(plan->buffers.items[load->buffer].shape);
    if (partition.parts == 1)
        return count;
    Spread at = spread_of(&plan->indices, load->index, partition);
    int64_t period = at.factor * partition.parts;
    bool proved = load->kind == INSTR_LOAD && !at.unknown && at.factor > 0 &&
                  at.period % period == 0 && at.low >= 0 && at.high < at.factor &&
                  count % period == 0;
    return proved ? at.factor : 0;
}

/* Whether none of the kernel's sums has terms in two parts. */
static bool keeps_sums_whole(const Kernel *kernel, Partition partition)
{
    const Reduction *reduction = &kernel->reduction;
    return partition.parts == 1 || !kernel_reduces(kernel) ||
           reduction->inner % (partition.parts * partition.span) == 0 ||
           partition.span % (reduction->extent * reduction->inner) == 0;
}

/* The span of a kernel's own elements that gives one of its results `span`; or 0. */
static int64_t writer_span(const Kernel *kernel, int buffer, Partition partition)
{
    const Reduction *reduction = &kernel->reduction;
    int64_t span = partition.span;
    if (partition.parts == 1)
        return kernel->count;
    VEC_EACH (result, kernel->results)
        if (result->buffer == buffer && result_reduces(result) &&
            reduction->inner % (partition.parts * partition.span))
            span = partition.span % reduction->inner ? 0 : partition.span * reduction->extent;
    return span && keeps_sums_whole(kernel, (Partition){partition.parts, span}) ? span : 0;
}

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

/* False if the region has no room for it. */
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

/* A step is decided only after all the members that read it. True if a long reduction joins. */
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
            Partition loaded = {region->parts, loaded_span(plan, instr, partition)};
            int64_t span =
                loaded.span ? writer_span(&plan->steps.items[writer].kernel, instr->buffer, loaded)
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
        !keeps_sums_whole(&step->kernel, partition) || !shares_row(plan, step, last))
        return false;
    VEC_EACH (instr, step->kernel.instrs) {
        int number = instr_reads_buffer(instr) ? writers[instr->buffer] : -1;
        if (number < 0 || plan->steps.items[number].region != last->region)
            continue;
        const Step *writer = &plan->steps.items[number];
        Partition loaded = {partition.parts, loaded_span(plan, instr, partition)};
        if (!loaded.span ||
            writer_span(&writer->kernel, instr->buffer, loaded) != writer->mapping.partition.span)
            return false;
    }
    for (const Step *later = step + 1; later <= last; later++)
        VEC_EACH (instr, later->kernel.instrs)
            if (later->region == last->region && instr_reads_buffer(instr) &&
                writers[instr->buffer] == index)
                return false;
    return true;
}

/* The sums for the gradients of a norm's weights find their terms in the cache if they come along.
 */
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
    if (!keeps_sums_whole(&c->plan->steps.items[last].kernel, partition) || !grow(&region))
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

/* A grid is better than a few blocks, or very long ones. */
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
    /* Memory moves fastest in whole lines, so spans are shorter only to give every multiprocessor
     * a block. */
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
