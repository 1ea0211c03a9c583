/* Laying out a resident launch's shared memory. Its tenants are the values that the launch makes
 * and reads again, and copies of what it reads from outside. A convolution's operands must be
 * there; the rest are evicted, largest first, until all fits. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"
#include "compile/place.h"

enum {
    FETCH_LEAD = 8,       /* phases from a fetch's start to its first reader */
    REFETCH_BYTES = 1024, /* anything smaller is not worth fetching twice */
    ALIGN = 16,
    ZERO_LINE_BYTES = 128, /* at offset 0 */
};

typedef struct {
    int buffer;
    bool fetched, required, by_dense;
    int first, last; /* phases: its writer's or its first reader's, and its last reader's */
    Buffer shared;
    int twin; /* the number that `shared` gets in the plan */
    bool evicted;
} Tenant;

/* A place in a step that names a buffer to read. */
typedef struct {
    int *buffer;
    int phase;
    bool by_conv, by_dense;
    Tenant *tenant; /* NULL to stay in device memory */
} Use;

typedef struct {
    Compiler *c;
    Plan *plan;
    Launch *launch;
    Table made; /* from each buffer that the launch writes to its phase */
    Table made_by_conv;
    VEC(Use) uses;
    VEC(Tenant) tenants; /* with room for one for each use, so they never move */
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
        bool conv = step_needs_shared_operands(step);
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

/* With `refetch`, a weight that both the forward and backward pass read is let go in between. */
static void find_tenants(Layout *l, bool refetch)
{
    Table numbers = {.arena = l->c->scratch}; /* from a buffer to the first of its uses */
    Tenant **latest = ARENA_ARRAY(l->c->scratch, Tenant *, l->uses.count);
    l->tenants.items = ARENA_ARRAY(l->c->scratch, Tenant, l->uses.count);
    l->tenants.capacity = l->uses.count;
    l->tenants.count = 0;
    VEC_EACH (use, l->uses) {
        const Buffer *buffer = &l->plan->buffers.items[*use->buffer];
        int made = phase_made(l, *use->buffer);
        bool fetched = made == TABLE_ABSENT;
        if (fetched && use->phase == 0)
            continue;
        Tenant **known =
            &latest[table_intern(&numbers, use->buffer, sizeof(int), (int)(use - l->uses.items))];
        if (!*known || (fetched && refetch && buffer_bytes(l->plan, buffer) >= REFETCH_BYTES &&
                        use->phase - (*known)->last > FETCH_LEAD + 1)) {
            /* Every block makes an unbatched value for itself, so none can read another's. */
            Tenant fresh = {*use->buffer, fetched, .required = !fetched && !buffer->shape.batched,
                            .first = fetched ? use->phase : made};
            VEC_PUSH(l->c->scratch, l->tenants, fresh);
            *known = &l->tenants.items[l->tenants.count - 1];
        }
        Tenant *tenant = use->tenant = *known;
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

static void add_fetch(Layout *l, const Tenant *tenant)
{
    int size = storage_size(tenant->shared.storage);
    int64_t bytes = shape_count(tenant->shared.shape) * size;
    /* Buffers are aligned and padded, but their rows are not. */
    int piece = tenant->shared.shape.batched ? (int)gcd64(bytes, ALIGN) : ALIGN;
    Fetch fetch = {.from = tenant->buffer,
                   .to = tenant->twin,
                   .phase = start_phase(tenant),
                   .needed = tenant->first,
                   .pieces = (int)ceil_div(bytes, piece),
                   .piece_bytes = piece};
    /* From the last warp down, away from the steps, which are dealt out from the first. */
    fetch.first_warp = RESIDENT_WARPS - 1 - l->launch->fetches.count % (RESIDENT_WARPS / 2);
    VEC_PUSH(l->c->arena, l->launch->fetches, fetch);
}

/* Makes the kernel write its results to their twins in shared memory, and to device memory only
 * those that outlast the launch. */
static void redirect_results(Layout *l, Kernel *kernel, const Table *twins)
{
    for (int i = 0, count = kernel->results.count; i < count; i++) {
        Result result = kernel->results.items[i];
        const Readers *readers = &l->c->readers[result.buffer];
        if (readers->whole && l->plan->buffers.items[result.buffer].shape.batched)
            VEC_PUSH(l->c->arena, l->launch->cleared, result.buffer);
        int twin = table_get(twins, &result.buffer, sizeof(int));
        if (twin == TABLE_ABSENT)
            continue;
        kernel->results.items[i].buffer = twin;
        if (readers->last_wave > l->launch->wave)
            VEC_PUSH(l->c->arena, kernel->results, result);
    }
}

static void redirect(Layout *l)
{
    Table twins = {.arena = l->c->scratch}; /* of the buffers that the launch writes */
    VEC_EACH (tenant, l->tenants) {
        if (tenant->evicted)
            continue;
        tenant->twin = compiler_add_buffer(l->c, tenant->shared);
        if (tenant->fetched)
            add_fetch(l, tenant);
        else
            table_intern(&twins, &tenant->buffer, sizeof(int), tenant->twin);
    }
    VEC_EACH (use, l->uses)
        if (use->tenant && !use->tenant->evicted)
            *use->buffer = use->tenant->twin;
    VEC_EACH (index, l->launch->steps)
        redirect_results(l, &l->plan->steps.items[*index].kernel, &twins);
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
