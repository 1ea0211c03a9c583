/* Laying out a resident launch's shared memory. Its tenants are the values that the launch makes
 * and reads again, and copies of what it reads from outside. A convolution's operands must be
 * there; the rest are evicted, largest first, until all fits. */
#include "base/numbers.h"
#include "compile/kernel.h"
#include "compile/launch.h"
#include "compile/passes.h"
#include "compile/place.h"

enum {
    FETCH_LEAD = 8,       /* phases from a fetch's start to its first reader */
    REFETCH_BYTES = 1024, /* anything smaller is not worth fetching twice */
    ALIGN = 16,
    ZERO_LINE_BYTES = 128, /* at offset 0 */
};

/* A place in a step that names a buffer to read. */
typedef struct {
    int *buffer;
    int phase;
    bool by_conv, by_dense;
    int tenant; /* -1 to stay in device memory */
} Use;

typedef struct {
    int buffer;
    bool fetched, required, by_dense;
    int first, last; /* phases: its writer's or its first reader's, and its last reader's */
    Buffer shared;
    bool evicted;
} Tenant;

typedef struct {
    Compiler *c;
    Plan *plan;
    Launch *launch;
    Table made; /* from each buffer that the launch writes to its phase */
    Table made_by_conv;
    VEC(Use) uses;
    VEC(Tenant) tenants;
} Layout;

static int phase_made(const Layout *l, int buffer)
{
    return table_get(&l->made, &buffer, sizeof buffer);
}

static void find_uses(Layout *l)
{
    VEC_EACH (index, l->launch->steps) {
        Step *step = &l->plan->steps.items[*index];
        int phase = step->mapping.phase;
        bool conv = product_is_resident_conv(l->plan, step);
        for (int i = 0; step->kind == STEP_PRODUCT && i < 2; i++)
            VEC_PUSH(l->c->scratch, l->uses,
                     (Use){&step->product.in[i], phase, conv, .by_dense = !conv});
        VEC_EACH (instr, step->kernel.instrs) {
            if (!instr_reads_buffer(instr))
                continue;
            Space space = l->plan->buffers.items[instr->buffer].space;
            /* A lookup reads one entry of its table, which is no reason to fetch them all. */
            bool sparse =
                instr->kind == INSTR_LOOKUP && phase_made(l, instr->buffer) == TABLE_ABSENT;
            if (space != SPACE_FIELD && space != SPACE_REGISTER && !sparse)
                VEC_PUSH(l->c->scratch, l->uses, (Use){&instr->buffer, .phase = phase});
        }
        VEC_EACH (result, step->kernel.results) {
            table_intern(&l->made, &result->buffer, sizeof(int), phase);
            table_intern(&l->made_by_conv, &result->buffer, sizeof(int), conv);
        }
    }
}

/* With `refetch`, a weight that the forward and the backward pass both read is let go in between.
 */
static void find_tenants(Layout *l, bool refetch)
{
    int *current = ARENA_ARRAY(l->c->scratch, int, l->plan->buffers.count); /* tenant + 1 */
    l->tenants.count = 0;
    VEC_EACH (use, l->uses) {
        const Buffer *buffer = &l->plan->buffers.items[*use->buffer];
        int made = phase_made(l, *use->buffer);
        bool fetched = made == TABLE_ABSENT;
        use->tenant = -1;
        if (fetched && use->phase == 0)
            continue;
        int *known = &current[*use->buffer];
        if (!*known || (fetched && refetch && buffer_bytes(l->plan, buffer) >= REFETCH_BYTES &&
                        use->phase - l->tenants.items[*known - 1].last > FETCH_LEAD + 1)) {
            /* Every block makes an unbatched value for itself, so none can read another's. */
            Tenant fresh = {*use->buffer, fetched, .required = !fetched && !buffer->shape.batched,
                            .first = fetched ? use->phase : made};
            VEC_PUSH(l->c->scratch, l->tenants, fresh);
            *known = l->tenants.count;
        }
        use->tenant = *known - 1;
        Tenant *tenant = &l->tenants.items[use->tenant];
        tenant->last = use->phase;
        tenant->required |= use->by_conv;
        tenant->by_dense |= use->by_dense;
    }
}

/* A convolution reads or writes the same piece of many lines at once. Lines an odd number of
 * 16-byte pieces apart put those in different banks. */
static Buffer shared_form(const Layout *l, const Tenant *tenant)
{
    const Buffer *buffer = &l->plan->buffers.items[tenant->buffer];
    Buffer shared = {SPACE_SHARED, buffer->storage, .shape = buffer->shape};
    Shape shape = buffer->shape;
    int size = storage_size(buffer->storage);
    shared.line =
        (int)(shape.rank >= 4 ? shape_span(shape, shape.rank - 3, 3) : shape_channels(shape));
    bool of_conv =
        tenant->required || table_get(&l->made_by_conv, &tenant->buffer, sizeof(int)) == 1;
    if (of_conv && !tenant->by_dense && shape.rank >= 3 && shared.line * size % (2 * ALIGN) == 0)
        shared.gap = ALIGN / size;
    return shared;
}

static int start_phase(const Tenant *tenant)
{
    return tenant->fetched ? (int)max64(0, tenant->first - FETCH_LEAD) : tenant->first;
}

/* Places the tenants, but for optional ones of more than `limit` bytes. */
static bool try_placing(Layout *l, int64_t limit)
{
    Lifetime *lifetimes = ARENA_ARRAY(l->c->scratch, Lifetime, l->tenants.count);
    for (int i = 0; i < l->tenants.count; i++) {
        Tenant *tenant = &l->tenants.items[i];
        tenant->shared = shared_form(l, tenant);
        int64_t bytes = buffer_bytes(l->plan, &tenant->shared);
        tenant->evicted = !tenant->required && bytes > limit;
        lifetimes[i] =
            (Lifetime){start_phase(tenant), tenant->last, .bytes = tenant->evicted ? 0 : bytes};
    }
    int64_t total =
        ZERO_LINE_BYTES + lifetimes_place(lifetimes, l->tenants.count, ALIGN, l->c->scratch);
    for (int i = 0; i < l->tenants.count; i++)
        l->tenants.items[i].shared.offset = ZERO_LINE_BYTES + lifetimes[i].offset;
    l->launch->shared_bytes = (int)min64(total, INT32_MAX);
    return total <= l->plan->target.shared_bytes;
}

static bool place_tenants(Layout *l)
{
    int64_t limit = l->plan->target.shared_bytes;
    find_tenants(l, false);
    if (try_placing(l, limit))
        return true;
    find_tenants(l, true);
    for (; limit > 0; limit = limit * 3 / 4)
        if (try_placing(l, limit))
            return true;
    return false;
}

static void add_fetch(Layout *l, const Tenant *tenant, int to)
{
    int size = storage_size(tenant->shared.storage);
    int64_t bytes = shape_count(tenant->shared.shape) * size;
    /* Buffers are aligned and padded, but their rows are not. */
    int piece = tenant->shared.shape.batched ? (int)gcd64(bytes, ALIGN) : ALIGN;
    Fetch fetch = {
        tenant->buffer,      to, start_phase(tenant), tenant->first, (int)ceil_div(bytes, piece),
        .piece_bytes = piece};
    /* From the last warp down, away from the steps, which are dealt out from the first. */
    fetch.first_warp = RESIDENT_WARPS - 1 - l->launch->fetches.count % (RESIDENT_WARPS / 2);
    VEC_PUSH(l->c->arena, l->launch->fetches, fetch);
}

/* Marks the buffers that something after the launch reads, and lists those that it reads whole. */
static bool *find_exports(Layout *l)
{
    const Plan *plan = l->plan;
    bool *exported = ARENA_ARRAY(l->c->scratch, bool, plan->buffers.count);
    for (int i = 0; i < plan->graph->outputs.count; i++)
        exported[plan->outputs[i]] = true;
    Table cleared = {.arena = l->c->scratch};
    VEC_EACH (step, plan->steps) {
        if (step->wave <= l->launch->wave)
            continue;
        Accesses reads = step_reads(plan, step, l->c->scratch);
        VEC_EACH (read, reads) {
            exported[read->buffer] = true;
            bool whole = step->kind == STEP_PRODUCT && !product_is_generated(plan, step) &&
                         phase_made(l, read->buffer) != TABLE_ABSENT &&
                         plan->buffers.items[read->buffer].shape.batched;
            int next = l->launch->cleared.count;
            if (whole && table_intern(&cleared, &read->buffer, sizeof(int), next) == next)
                VEC_PUSH(l->c->arena, l->launch->cleared, read->buffer);
        }
    }
    return exported;
}

static void redirect(Layout *l)
{
    const bool *exported = find_exports(l);
    int *twin_of = ARENA_ARRAY(l->c->scratch, int, l->plan->buffers.count);
    int *twins = ARENA_ARRAY(l->c->scratch, int, l->tenants.count);
    for (int i = 0; i < l->tenants.count; i++) {
        const Tenant *tenant = &l->tenants.items[i];
        if (tenant->evicted)
            continue;
        twin_of[tenant->buffer] = twins[i] = compiler_add_buffer(l->c, tenant->shared);
        if (tenant->fetched)
            add_fetch(l, tenant, twins[i]);
    }
    VEC_EACH (use, l->uses)
        if (use->tenant >= 0 && twins[use->tenant])
            *use->buffer = twins[use->tenant];
    VEC_EACH (index, l->launch->steps) {
        Kernel *kernel = &l->plan->steps.items[*index].kernel;
        for (int i = 0, count = kernel->results.count; i < count; i++) {
            Result result = kernel->results.items[i];
            if (!twin_of[result.buffer])
                continue;
            kernel->results.items[i].buffer = twin_of[result.buffer];
            if (exported[result.buffer])
                VEC_PUSH(l->c->arena, kernel->results, result);
        }
    }
}

bool launch_lay_out(Compiler *c, Launch *launch)
{
    Layout l = {c, c->plan, launch, .made = {.arena = c->scratch},
                .made_by_conv = {.arena = c->scratch}};
    find_uses(&l);
    if (!place_tenants(&l))
        return false;
    redirect(&l);
    /* A launch that starts early finds most multiprocessors busy, and its blocks would crowd on to
     * the few that are not. Asking for over half of the shared memory keeps them one to each. */
    const Target *target = &c->plan->target;
    if (launch->blocks > 1 && launch->blocks <= target->processors)
        launch->shared_bytes = (int)max64(launch->shared_bytes, target->shared_bytes / 2 + 1024);
    return true;
}
