#include "support/plan_checks.h"

#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "support/test.h"

#include <limits.h>

/* When a buffer's memory is in use: in waves, or for shared memory in the phases of one launch. */
typedef struct {
    const Launch *writer;
    int phase; /* in which its writing ends */
    int first, last;
    bool cleared;
    int last_readers; /* in its last wave */
} Life;

typedef struct {
    Arena *arena;
    const Plan *plan;
    Life *lives;
    const Step **assigners; /* for each slot */
} Checker;

static const Buffer *buffer_at(const Checker *k, int buffer)
{
    return &k->plan->buffers.items[buffer];
}

static int last_wave(const Launch *launch)
{
    return launch->trails_until ? launch->trails_until - 1 : launch->wave;
}

static void note_write(Checker *k, const Launch *launch, int buffer, int start, int phase)
{
    Space space = buffer_at(k, buffer)->space;
    if (space != SPACE_SCRATCH && space != SPACE_SHARED)
        return;
    CHECK(!k->lives[buffer].writer);
    k->lives[buffer] = space == SPACE_SHARED
                           ? (Life){launch, phase, start, .last = phase}
                           : (Life){launch, phase, launch->wave, .last = last_wave(launch)};
}

static void note_writes(Checker *k, const Launch *launch)
{
    VEC_EACH (index, launch->steps) {
        const Step *step = &k->plan->steps.items[*index];
        Accesses writes = step_writes(step, k->arena);
        CHECK(writes.count > 0 && step->wave == launch->wave);
        if (step->mapping.workspace)
            VEC_PUSH(k->arena, writes, (Access){.buffer = step->mapping.workspace});
        VEC_EACH (write, writes) {
            note_write(k, launch, write->buffer, step->mapping.phase, step->mapping.phase);
            if (buffer_at(k, write->buffer)->space == SPACE_STATE)
                k->assigners[buffer_at(k, write->buffer)->slot] = step;
        }
    }
    VEC_EACH (fetch, launch->fetches)
        note_write(k, launch, fetch->to, fetch->phase, fetch->needed - 1);
    VEC_EACH (buffer, launch->cleared)
        k->lives[*buffer].cleared = true;
}

static void check_read(Checker *k, const Launch *launch, int index, int phase, bool meets)
{
    const Buffer *buffer = buffer_at(k, index);
    Life *life = &k->lives[index];
    if (buffer->space == SPACE_SHARED) {
        CHECK(life->writer == launch && life->phase < phase);
        life->last = (int)max64(life->last, phase);
    } else if (buffer->space == SPACE_SCRATCH) {
        CHECK(life->writer);
        /* A resident block sees only its own rows of what its launch writes, unless it has met the
         * others. */
        if (life->writer == launch)
            CHECK(launch->kind == LAUNCH_RESIDENT && buffer->shape.batched && life->phase < phase &&
                  (!meets || launch->cooperates));
        else
            CHECK(last_wave(life->writer) < launch->wave);
        if (launch->kind == LAUNCH_LIBRARY && life->writer->kind == LAUNCH_RESIDENT)
            CHECK(life->cleared || !buffer->shape.batched);
        if (last_wave(launch) >= life->last)
            life->last_readers = last_wave(launch) > life->last ? 1 : life->last_readers + 1;
        life->last = (int)max64(life->last, last_wave(launch));
    }
}

static void check_reads(Checker *k, const Launch *launch, const Step *step)
{
    Accesses reads = step_reads(k->plan, step, k->arena);
    VEC_EACH (read, reads) {
        check_read(k, launch, read->buffer, step->mapping.phase, step_sums_blocks(step));
        const Buffer *buffer = buffer_at(k, read->buffer);
        bool of_state = buffer->space == SPACE_STATE || buffer->space == SPACE_SHADOW;
        const Step *assigner = of_state ? k->assigners[buffer->slot] : NULL;
        CHECK(!assigner || step->wave < assigner->wave || (step == assigner && read->in_place));
    }
    for (int i = 0; step_needs_shared_operands(step) && i < 2; i++)
        CHECK(buffer_at(k, step->product.in[i])->space == SPACE_SHARED ||
              (i == 1 && step_streams_weights(step)));
}

/* A group of lanes never straddles the gap after a line. */
static void check_lanes(const Buffer *buffer, int lanes)
{
    CHECK(!buffer->gap || buffer->line % lanes == 0);
    CHECK(buffer->gap * storage_size(buffer->storage) % ACCESS_BYTES == 0);
}

static void check_accesses(const Checker *k, const Step *step)
{
    const Kernel *kernel = &step->kernel;
    int lanes = (int)max64(step->mapping.lanes, 1);
    CHECK_INT(kernel->count % lanes, 0);
    VEC_EACH (instr, kernel->instrs) {
        if (!instr_reads_buffer(instr))
            continue;
        const Buffer *buffer = buffer_at(k, instr->buffer);
        const IndexNode *index = index_node(&k->plan->indices, instr->index);
        CHECK(index->low >= 0 && index->high < shape_count(buffer->shape));
        CHECK(kernel->batched || !buffer->shape.batched);
        check_lanes(buffer, lanes);
    }
    VEC_EACH (result, kernel->results) {
        const Buffer *buffer = buffer_at(k, result->buffer);
        int64_t terms = result_reduces(result) ? kernel->reduction.extent : 1;
        CHECK_INT(shape_count(buffer->shape) * terms, kernel->count);
        check_lanes(buffer, lanes);
    }
}

static void check_fetch(Checker *k, const Launch *launch, const Fetch *fetch)
{
    const Buffer *from = buffer_at(k, fetch->from);
    int64_t bytes = shape_count(from->shape) * storage_size(from->storage);
    int64_t copied = (int64_t)fetch->chunks * fetch->chunk_bytes;
    CHECK_INT(copied, from->shape.batched ? bytes * buffer_rows(k->plan, buffer_at(k, fetch->to))
                                          : round_up(bytes, ACCESS_BYTES));
    CHECK(!buffer_at(k, fetch->to)->gap || fetch->chunk_bytes == ACCESS_BYTES);
    /* Copies are awaited in the order that they start. */
    CHECK(fetch == launch->fetches.items || fetch[-1].phase <= fetch->phase);
    CHECK(fetch->phase < fetch->needed);
    check_read(k, launch, fetch->from, fetch->phase, false);
    /* A preamble runs beside the launch before, which for the first is the last batch's update. */
    const Launch *writer = k->lives[fetch->from].writer;
    CHECK(fetch->phase != PREAMBLE ||
          (launch > k->plan->launches.items && (!writer || writer->wave < launch[-1].wave)));
    /* A library may let its successor start before the launch before that has ended. */
    for (const Launch *other = k->plan->launches.items; fetch->phase == PREAMBLE && other < launch;
         other++)
        CHECK(other->wave < launch[-1].wave || other->kind != LAUNCH_LIBRARY);
}

/* Whether one buffer is written, element for element, by the only last reader of the other. */
static bool takes_over(const Checker *k, int result, int operand)
{
    const Launch *launch = k->lives[result].writer;
    const Product *product = &k->plan->steps.items[launch->steps.items[0]].product;
    return product->implementation && product->implementation->works_in_place &&
           product->more[0] == result && product->in[0] == operand &&
           k->lives[operand].last == launch->wave && k->lives[operand].last_readers == 1 &&
           buffer_at(k, result)->offset == buffer_at(k, operand)->offset &&
           buffer_at(k, result)->storage == buffer_at(k, operand)->storage;
}

static bool collide(const Checker *k, int first, int second)
{
    const Buffer *a = buffer_at(k, first);
    const Buffer *b = buffer_at(k, second);
    const Life *x = &k->lives[first];
    const Life *y = &k->lives[second];
    return a->space == b->space && (a->space == SPACE_SCRATCH || x->writer == y->writer) &&
           x->first <= y->last && y->first <= x->last &&
           a->offset < b->offset + buffer_bytes(k->plan, b) &&
           b->offset < a->offset + buffer_bytes(k->plan, a);
}

static void check_places(const Checker *k)
{
    for (int i = 0; i < k->plan->buffers.count; i++) {
        const Buffer *buffer = buffer_at(k, i);
        if (!k->lives[i].writer)
            continue;
        int64_t end = buffer->offset + buffer_bytes(k->plan, buffer);
        if (buffer->space == SPACE_SHARED)
            CHECK(buffer->offset >= k->lives[i].writer->zero_bytes &&
                  buffer->offset % ACCESS_BYTES == 0 && end <= k->lives[i].writer->shared_bytes);
        else
            CHECK(buffer->offset % PLAN_ALIGN == 0 && end <= k->plan->scratch_bytes);
        for (int j = 0; j < i; j++)
            CHECK(!k->lives[j].writer || !collide(k, i, j) || takes_over(k, i, j));
    }
}

Plan checked_plan(Arena *arena, const Graph *graph, Target target, int batch_size)
{
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, graph, target, batch_size, &plan, &error), error);
    Checker k = {arena, &plan, ARENA_ARRAY(arena, Life, plan.buffers.count),
                 ARENA_ARRAY(arena, const Step *, graph->state->slots.count)};
    VEC_EACH (launch, plan.launches)
        note_writes(&k, launch);
    int steps = 0;
    VEC_EACH (launch, plan.launches) {
        CHECK(launch->shared_bytes <= target.shared_bytes);
        CHECK(launch->kind == LAUNCH_LIBRARY || launch->blocks > 0);
        CHECK(!launch->cooperates || launch->blocks <= target.processors);
        steps += launch->steps.count;
        VEC_EACH (index, launch->steps) {
            check_reads(&k, launch, &plan.steps.items[*index]);
            check_accesses(&k, &plan.steps.items[*index]);
        }
        VEC_EACH (fetch, launch->fetches)
            check_fetch(&k, launch, fetch);
    }
    CHECK_INT(steps, plan.steps.count);
    for (int i = 0; i < graph->outputs.count; i++) {
        CHECK(k.lives[plan.outputs[i]].writer);
        k.lives[plan.outputs[i]].last = INT_MAX;
    }
    check_places(&k);
    return plan;
}
