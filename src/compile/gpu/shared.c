/* Laying out a resident launch's shared memory.
 *
 * It starts by giving a copy to every value that the launch makes and reads again, and to every
 * buffer that it reads from outside. Then, at each phase where those do not fit, it spills: a copy
 * ends before that phase, and another is fetched from device memory after it. Steps that read the
 * value in between go to device memory for it, which a product on tensor cores can do only for its
 * weights. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"
#include "compile/place.h"

#include <stdlib.h>

enum {
    FETCH_LEAD = 8,          /* phases from a fetch's start to its first reader */
    LEAST_SPILL_BYTES = 512, /* anything smaller is not worth it */
    ALIGN = 16,
    MOST_PACKED_COPIES = 1024,
    MOST_STRETCHES = 3,
    PART_BYTES = 16 << 10, /* of a value of which a block takes only a part */
};

/* What it takes for a step to read from device memory, from the least to the most. */
typedef enum { SPILL_FREE, SPILL_SLOWS, SPILL_STREAMS, SPILL_NEVER } Spill;

/* A place in a step that names a buffer to read. */
typedef struct {
    int *buffer;
    int order;
    Step *step;
    Spill spill;
    bool by_product;
    int stride; /* of a load that transposes */
} Use;

/* A buffer's stay in shared memory, which serves the uses from `first` to before `stop`. */
typedef struct {
    int buffer; /* in device memory; for a step's workspace, -1 */
    Buffer shared;
    bool fetched; /* or else written by the step that makes it */
    int start;    /* the phase in which that begins */
    Use *first, *stop;
} Copy;

typedef struct {
    Compiler *c;
    Plan *plan;
    Launch *launch;
    Table makers;  /* from each buffer that the launch writes to its step */
    VEC(Use) uses; /* by buffer, and then by phase */
    VEC(Copy) copies;
    VEC(int) crowded; /* phases that cannot spill enough */
} Layout;

static int phase_of(const Use *use)
{
    return use->step->mapping.phase;
}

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
    for (int i = 0; i < op_arity(step->product.op); i++) {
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
        l->launch->zero_bytes =
            (int)max64(l->launch->zero_bytes, round_up(ZERO_LEAD_BYTES + pixel + ALIGN, ALIGN));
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

/* Tensor cores read or write the same piece of many lines at once, and so does a transposition.
 * Lines an odd number of 16-byte pieces apart put those in different banks. The other products
 * expect no gaps. */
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
    if (shared.line && shared.line * size % (2 * ALIGN) == 0)
        shared.gap = ALIGN / size;
    return shared;
}

/* Adds a copy that is fetched for those of the uses that come after phase `earliest`. */
static void add_fetched(Layout *l, Copy copy, int earliest)
{
    while (copy.first < copy.stop && phase_of(copy.first) <= earliest)
        copy.first++;
    if (copy.first == copy.stop)
        return;
    copy.fetched = true;
    copy.start = (int)max64(earliest, phase_of(copy.first) - FETCH_LEAD);
    VEC_PUSH(l->c->scratch, l->copies, copy);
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
            /* It would have room for the other parts too, and for other rows. */
            if (buffer_bytes(l->plan, &copy.shared) >
                    PART_BYTES * buffer_rows(l->plan, &copy.shared) ||
                (!maker && copy.shared.shape.batched))
                continue;
        }
        if (maker) {
            copy.start = maker->mapping.phase;
            VEC_PUSH(l->c->scratch, l->copies, copy);
        } else {
            add_fetched(l, copy, 0);
        }
    }
}

static int last_phase(const Copy *copy)
{
    return phase_of(copy->stop - 1);
}

static int64_t bytes_of(const Layout *l, const Copy *copy)
{
    return copy->first < copy->stop ? round_up(buffer_bytes(l->plan, &copy->shared), ALIGN) : 0;
}

static bool is_live(const Copy *copy, int phase)
{
    return copy->first < copy->stop && copy->start <= phase && phase <= last_phase(copy);
}

/* What it takes to do without the copy in this phase. A use in the next is too soon for a fetch. */
static Spill spill_at(const Copy *copy, int phase)
{
    /* Every block makes an unbatched value for itself, so none can read another's. */
    if (copy->buffer < 0 || (!copy->fetched && !copy->shared.shape.batched))
        return SPILL_NEVER;
    Spill spill = SPILL_FREE;
    for (const Use *use = copy->first; use < copy->stop; use++)
        if ((phase_of(use) == phase || phase_of(use) == phase + 1) && use->spill > spill)
            spill = use->spill;
    return spill;
}

static void add_workspace(Layout *l, Step *step)
{
    int bytes = step_map(l->c, step, RESIDENT_THREADS);
    if (!bytes)
        return;
    Use *use = arena_copy(l->c->scratch, &(Use){.step = step}, sizeof(Use));
    Buffer workspace = {SPACE_SHARED, STORAGE_U8, .shape = SHAPE(bytes)};
    VEC_PUSH(l->c->scratch, l->copies,
             (Copy){-1, workspace, .start = phase_of(use), .first = use, .stop = use + 1});
}

static void spill(Layout *l, int number, int phase)
{
    Copy later = l->copies.items[number];
    while (later.first < later.stop && phase_of(later.first) < phase)
        later.first++;
    l->copies.items[number].stop = later.first;
    for (; later.first < later.stop && phase_of(later.first) <= phase + 1; later.first++) {
        if (later.first->spill == SPILL_STREAMS) {
            later.first->step->mapping.tiling.stages = 1;
            add_workspace(l, later.first->step);
        }
    }
    add_fetched(l, later, phase + 1);
}

/* The copy whose loss costs least, and of those the largest; or -1. One that is being fetched early
 * costs nothing at all. */
static int choose_spill(const Layout *l, int phase)
{
    int best = -1;
    int64_t best_rank = 0;
    for (int i = 0; i < l->copies.count; i++) {
        const Copy *copy = &l->copies.items[i];
        Spill spill = is_live(copy, phase) ? spill_at(copy, phase) : SPILL_NEVER;
        int64_t bytes = bytes_of(l, copy);
        /* Rings would take more room than small weights do. */
        if (spill == SPILL_NEVER ||
            (double)bytes <= (spill == SPILL_STREAMS ? resident_ring_bytes(l->plan, (double)bytes)
                                                     : LEAST_SPILL_BYTES))
            continue;
        bool early = spill == SPILL_FREE && copy->fetched && phase_of(copy->first) > phase;
        int64_t rank = ((int64_t)(SPILL_NEVER - spill + early) << 40) + bytes;
        /* What can never fit goes first, so that nothing is spilled for its sake. */
        if (bytes > resident_shared_bytes(l->plan))
            return i;
        if (rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

/* Blames the product with the largest operand that a phase cannot do without. */
static void blame(Layout *l, int phase)
{
    const Use *worst = NULL;
    int64_t most = 0;
    VEC_EACH (copy, l->copies) {
        for (const Use *use = copy->first; is_live(copy, phase) && use < copy->stop; use++) {
            bool near = phase_of(use) == phase || phase_of(use) == phase + 1;
            /* A weight's gradient can leave without breaking the launch in two. */
            int64_t weight = bytes_of(l, copy) * (use->step->product.gives == GIVES_W ? 4 : 1);
            if (near && use->by_product && weight > most) {
                worst = use;
                most = weight;
            }
        }
    }
    if (worst)
        compiler_blame(l->c, worst->step->product.source);
}

static int64_t live_bytes(const Layout *l, int phase)
{
    int64_t bytes = 0;
    VEC_EACH (copy, l->copies)
        bytes += is_live(copy, phase) ? bytes_of(l, copy) : 0;
    return bytes;
}

static bool spill_to(Layout *l, int64_t room)
{
    const Step *last = &l->plan->steps.items[l->launch->steps.items[l->launch->steps.count - 1]];
    for (int phase = 0; phase <= last->mapping.phase; phase++) {
        while (live_bytes(l, phase) > room) {
            int number = choose_spill(l, phase);
            if (number < 0) {
                VEC_PUSH(l->c->scratch, l->crowded, phase);
                break;
            }
            spill(l, number, phase);
        }
    }
    return l->crowded.count == 0;
}

/* Gives the copies their offsets, and returns the bytes that they need. */
static int64_t place(Layout *l, int64_t room)
{
    int count = l->copies.count;
    Lifetime *lifetimes = ARENA_ARRAY(l->c->scratch, Lifetime, count);
    for (int i = 0; i < count; i++) {
        const Copy *copy = &l->copies.items[i];
        if (copy->first < copy->stop)
            lifetimes[i] = (Lifetime){copy->start, last_phase(copy), .bytes = bytes_of(l, copy)};
    }
    int64_t bytes = lifetimes_place(lifetimes, count, ALIGN, l->c->scratch);
    if (bytes > room && count <= MOST_PACKED_COPIES)
        bytes = lifetimes_pack(lifetimes, count, ALIGN, l->c->scratch);
    for (int i = 0; i < count; i++)
        l->copies.items[i].shared.offset = l->launch->zero_bytes + lifetimes[i].offset;
    return bytes;
}

/* Holes between the copies waste some room, so it may take a few rounds with a little less. */
static bool fit(Layout *l)
{
    const int64_t room = resident_shared_bytes(l->plan) - l->launch->zero_bytes;
    for (int64_t aim = room;; aim -= room / 32) {
        int64_t bytes = place(l, room);
        if (bytes <= room) {
            l->launch->shared_bytes = (int)(l->launch->zero_bytes + bytes);
            return true;
        }
        if (aim <= 0 || !spill_to(l, aim))
            return false;
    }
}

static void add_fetch(Layout *l, const Copy *copy, int to)
{
    int64_t row_bytes = shape_count(copy->shared.shape) * storage_size(copy->shared.storage);
    /* Buffers are aligned and padded, but their rows are not. */
    int piece = copy->shared.shape.batched ? (int)gcd64(row_bytes, ALIGN) : ALIGN;
    VEC_PUSH(l->c->arena, l->launch->fetches,
             (Fetch){copy->buffer, to, copy->start, phase_of(copy->first),
                     (int)(buffer_rows(l->plan, &copy->shared) * ceil_div(row_bytes, piece)),
                     .piece_bytes = piece});
}

static int compare_fetches(const void *left, const void *right)
{
    const Fetch *a = left;
    const Fetch *b = right;
    if (a->phase != b->phase)
        return a->phase - b->phase;
    return a->needed != b->needed ? a->needed - b->needed : a->to - b->to;
}

static void order_fetches(Launch *launch)
{
    if (launch->fetches.count)
        qsort(launch->fetches.items, (size_t)launch->fetches.count, sizeof(Fetch), compare_fetches);
    /* From the last warp down, away from the steps, which are dealt out from the first. */
    for (int i = 0; i < launch->fetches.count; i++)
        launch->fetches.items[i].first_warp = RESIDENT_WARPS - 1 - i % (RESIDENT_WARPS / 2);
}

/* Makes the kernel write its results to their copies, and to device memory only those that are read
 * there: by a later launch, or by a step or a fetch of this one. */
static void redirect_results(Layout *l, Step *step, const Table *copies, const Table *read_outside)
{
    Kernel *kernel = &step->kernel;
    for (int i = 0, count = kernel->results.count; i < count; i++) {
        Result result = kernel->results.items[i];
        const Readers *readers = &l->c->readers[result.buffer];
        if (readers->whole && l->plan->buffers.items[result.buffer].shape.batched)
            VEC_PUSH(l->c->arena, l->launch->cleared, result.buffer);
        int copy = table_get(copies, &result.buffer, sizeof(int));
        if (copy == TABLE_ABSENT)
            continue;
        kernel->results.items[i].buffer = copy;
        /* A tile would reach device memory in pieces far shorter than a line of the cache. */
        if (step_needs_shared_operands(step))
            result.via = copy;
        if (readers->last_wave > l->launch->wave ||
            table_get(read_outside, &result.buffer, sizeof(int)) != TABLE_ABSENT)
            VEC_PUSH(l->c->arena, kernel->results, result);
    }
}

static void redirect(Layout *l)
{
    Table made = {.arena = l->c->scratch}; /* from a buffer that the launch writes to its copy */
    VEC_EACH (copy, l->copies) {
        if (copy->first == copy->stop)
            continue;
        int shared = compiler_add_buffer(l->c, copy->shared);
        if (copy->buffer < 0) {
            copy->first->step->mapping.workspace = shared;
            continue;
        }
        if (copy->fetched)
            add_fetch(l, copy, shared);
        else
            table_intern(&made, &copy->buffer, sizeof(int), shared);
        for (const Use *use = copy->first; use < copy->stop; use++)
            *use->buffer = shared;
    }
    order_fetches(l->launch);

    Table read_outside = {.arena = l->c->scratch};
    VEC_EACH (fetch, l->launch->fetches)
        table_intern(&read_outside, &fetch->from, sizeof(int), 1);
    VEC_EACH (index, l->launch->steps) {
        Accesses reads = step_reads(l->plan, &l->plan->steps.items[*index], l->c->scratch);
        VEC_EACH (read, reads)
            table_intern(&read_outside, &read->buffer, sizeof(int), 1);
    }
    VEC_EACH (index, l->launch->steps)
        redirect_results(l, &l->plan->steps.items[*index], &made, &read_outside);
}

static bool try_layout(Compiler *c, Launch *launch, Layout *l)
{
    *l = (Layout){c, c->plan, launch, .makers = {.arena = c->scratch}};
    find_uses(l);
    find_copies(l);
    VEC_EACH (index, launch->steps) {
        Step *step = &c->plan->steps.items[*index];
        if (step_needs_shared_operands(step))
            step->mapping.tiling.stages = 0;
        add_workspace(l, step);
    }
    return fit(l);
}

bool launch_lay_out(Compiler *c, Launch *launch)
{
    Layout l;
    for (int round = 0; !try_layout(c, launch, &l); round++) {
        bool stretched = false;
        for (int i = l.crowded.count - 1; i >= 0 && round < MOST_STRETCHES; i--)
            stretched |= launch_stretch(c->plan, launch, l.crowded.items[i]);
        if (stretched)
            continue;
        VEC_EACH (phase, l.crowded)
            blame(&l, *phase);
        return false;
    }
    redirect(&l);
    /* A launch that starts early finds most multiprocessors busy, and its blocks would crowd on to
     * the few that are not. Asking for over half of the shared memory keeps them one to each. */
    const Target *target = &c->plan->target;
    if (launch->blocks > 1 && launch->blocks <= target->processors)
        launch->idle_shared_bytes =
            (int)max64(target->shared_bytes / 2 + 1024 - launch->shared_bytes, 0);
    launch->shared_bytes += launch->idle_shared_bytes;
    return true;
}
