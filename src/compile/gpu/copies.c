/* Finding what a resident launch reads, and giving each such buffer a copy in shared memory. */
#include "base/numbers.h"
#include "compile/gpu/layout.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"

#include <stdlib.h>

enum {
    FETCH_LEAD = 8,        /* phases from a fetch's start to its first reader */
    PART_BYTES = 16 << 10, /* a block that takes part of a row copies no larger value */
    PREAMBLE_BYTES =
        48 << 10, /* a preamble fetches no larger one, to leave the launch before room */
};

static const Step *maker_of(const Layout *l, int buffer)
{
    int step = table_get(&l->makers, &buffer, sizeof buffer);
    return step == TABLE_ABSENT ? NULL : &l->plan->steps.items[step];
}

static void add_use(Layout *l, Use use)
{
    use.order = l->uses.count;
    VEC_PUSH(l->c->scratch, l->uses, use);
}

static void add_product_uses(Layout *l, Step *step)
{
    const Implementation *implementation = step->product.implementation;
    for (int i = 0; i < product_arity(&step->product); i++) {
        bool streams =
            implementation->streams_w && contraction_operand(step->product.gives, i) == GIVES_W;
        Spill spill = !implementation->needs_shared_operands ? SPILL_SLOWS
                      : streams                              ? SPILL_STREAMS
                                                             : SPILL_NEVER;
        add_use(l, (Use){&step->product.in[i], .step = step, spill, .by_product = true});
    }
    if (implementation->needs_shared_operands) {
        const ProductShapes *shapes = &step->product.shapes;
        const Buffer *image = &l->plan->buffers.items[step->product.in[0]];
        int64_t pixel = step->product.op == OP_MATMUL || step->product.gives == GIVES_W
                            ? 0
                            : max64(shape_channels(shapes->x), shape_channels(shapes->y)) *
                                  storage_size(image->storage);
        l->launch->zero_bytes = (int)max64(
            l->launch->zero_bytes, round_up(ZERO_LEAD_BYTES + pixel + ACCESS_BYTES, ACCESS_BYTES));
    }
}

static int compare_uses(const void *left, const void *right)
{
    const Use *a = left;
    const Use *b = right;
    return *a->buffer != *b->buffer ? *a->buffer - *b->buffer : a->order - b->order;
}

static void find_uses(Layout *l)
{
    VEC_EACH (index, l->launch->steps) {
        Step *step = &l->plan->steps.items[*index];
        if (step->kind == STEP_PRODUCT)
            add_product_uses(l, step);
        VEC_EACH (instr, step->kernel.instrs) {
            if (!instr_reads_buffer(instr))
                continue;
            Space space = l->plan->buffers.items[instr->buffer].space;
            /* A lookup reads one entry of its table, which is no reason to fetch them all. */
            bool sparse = instr->kind == INSTR_LOOKUP && !maker_of(l, instr->buffer);
            if (space != SPACE_FIELD && space != SPACE_REGISTER && !sparse)
                add_use(l, (Use){&instr->buffer, .step = step, .spill = SPILL_SLOWS,
                                 .stride =
                                     (int)instr_transposing_stride(l->plan, &step->kernel, instr)});
        }
        VEC_EACH (result, step->kernel.results)
            table_intern(&l->makers, &result->buffer, sizeof(int), *index);
    }
    if (l->uses.count)
        qsort(l->uses.items, (size_t)l->uses.count, sizeof(Use), compare_uses);
}

/* The elements of a pixel, or of a filter, in a product's operand or result. */
static int line_of(const Product *product, Gives which)
{
    Shape shape = contraction_shape(product->shapes, which);
    return (int)(which == GIVES_W ? shape_count(shape) / shape.dim[0] : shape_channels(shape));
}

/* The buffer as it lies in shared memory. Tensor cores read or write the same chunk of many lines
 * at once, and so does a transposition. If the lines are an odd number of chunks apart, those fall
 * in different banks, so a gap may follow each line. The other products expect no gaps. */
static Buffer shared_form(const Layout *l, const Use *first, const Use *stop)
{
    const Buffer *buffer = &l->plan->buffers.items[*first->buffer];
    Buffer shared = {SPACE_SHARED, buffer->storage, buffer->shape, .per_block = buffer->per_block};
    const Step *maker = maker_of(l, *first->buffer);
    if (maker && step_needs_shared_operands(maker))
        shared.line = line_of(&maker->product, maker->product.gives);
    for (const Use *use = first; use < stop; use++) {
        const Product *product = &use->step->product;
        if (use->by_product && !step_needs_shared_operands(use->step))
            return shared;
        if (!shared.line)
            shared.line = use->stride;
        if (use->by_product)
            shared.line = line_of(
                product, contraction_operand(product->gives, (int)(use->buffer - product->in)));
    }
    int size = storage_size(buffer->storage);
    if (shared.line && shared.line * size % (2 * ACCESS_BYTES) == 0)
        shared.gap = ACCESS_BYTES / size;
    return shared;
}

void layout_add_fetched(Layout *l, Copy copy, int earliest)
{
    while (copy.first < copy.stop && phase_of(copy.first) <= earliest)
        copy.first++;
    if (copy.first == copy.stop)
        return;
    copy.fetched = true;
    copy.start = (int)max64(earliest, phase_of(copy.first) - FETCH_LEAD);
    VEC_PUSH(l->c->scratch, l->copies, copy);
}

/* Whether the launch starts while one of our own is running, and the value is older than that one.
 * It is never a batch's first launch, which would overlap the commit to the state. */
static bool is_ready_for_preamble(const Layout *l, const Copy *copy)
{
    const Plan *plan = l->plan;
    if (!target_overlaps_launches(&plan->target) || !plan->launches.count ||
        l->launch->blocks > plan->target.processors ||
        buffer_bytes(plan, &copy->shared) > PREAMBLE_BYTES)
        return false;
    int before = plan->launches.items[plan->launches.count - 1].wave;
    for (int i = plan->launches.count - 1; i >= 0 && plan->launches.items[i].wave == before; i--)
        if (plan->launches.items[i].kind == LAUNCH_LIBRARY)
            return false;
    return before < l->launch->wave && l->c->readers[copy->buffer].ready_wave <= before;
}

static void find_copies(Layout *l)
{
    Use *end = l->uses.items + l->uses.count;
    for (Use *first = l->uses.items, *stop = first; first < end; first = stop) {
        while (stop < end && *stop->buffer == *first->buffer)
            stop++;
        Copy copy = {*first->buffer, shared_form(l, first, stop), .first = first, .stop = stop};
        const Step *maker = maker_of(l, copy.buffer);
        if (first->step->region != REGION_OF_ROWS) {
            /* A copy has room for all the parts of a row, so only a small value gets one. And a
             * fetch cannot pick out one part, so what earlier launches made for each row is read
             * where it is. */
            if (buffer_bytes(l->plan, &copy.shared) >
                    PART_BYTES * buffer_rows(l->plan, &copy.shared) ||
                (!maker && copy.shared.shape.batched))
                continue;
        }
        if (maker) {
            copy.start = maker->mapping.phase;
            VEC_PUSH(l->c->scratch, l->copies, copy);
        } else {
            layout_add_fetched(l, copy, is_ready_for_preamble(l, &copy) ? PREAMBLE : 0);
        }
    }
}

void layout_add_workspace(Layout *l, Step *step)
{
    int bytes = step_map(l->c, step, RESIDENT_THREADS);
    if (!bytes)
        return;
    Use *use = arena_copy(l->c->scratch, &(Use){.step = step}, sizeof(Use));
    Buffer workspace = {SPACE_SHARED, STORAGE_U8, .shape = SHAPE(bytes)};
    VEC_PUSH(l->c->scratch, l->copies,
             (Copy){-1, workspace, .start = phase_of(use), .first = use, .stop = use + 1});
}

Layout layout_start(Compiler *c, Launch *launch)
{
    Layout l = {c, c->plan, launch, .makers = {.arena = c->scratch}};
    find_uses(&l);
    find_copies(&l);
    VEC_EACH (index, launch->steps) {
        Step *step = &c->plan->steps.items[*index];
        if (step_needs_shared_operands(step))
            step->mapping.tiling.stages = 0;
        layout_add_workspace(&l, step);
    }
    return l;
}
