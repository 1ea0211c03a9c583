#include "backend/cpu/cpu.h"

#include "backend/cpu/execute.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

#include <float.h>
#include <string.h>

typedef struct {
    Backend backend;
    Arena arena;
    ThreadPool *pool;
    const Simd *simd;
    Job job;
    World *world;
    Schedule *schedules; /* one for each routine, as are the literals */
    float **literals;
    float *state, *scratch;
    ThreadMemory threads;
    uint32_t *samples;
} Cpu;

/* In floats. Routines run one at a time, so they share memory, and each amount is their largest. */
typedef struct {
    int64_t state, scratch, local, workspace, samples;
} Needs;

/* Whole cache lines, and room for loops to read past the end. */
static int64_t padded(int64_t floats)
{
    return round_up(floats, SIMD_BLOCK) + SIMD_BLOCK;
}

static void needs_add(Needs *needs, const Schedule *schedule)
{
    needs->scratch = max64(needs->scratch, padded(schedule->scratch_floats));
    needs->local = max64(needs->local, padded(schedule->local_floats));
    needs->workspace =
        max64(needs->workspace, padded(ceil_div(schedule->workspace_bytes, sizeof(float))));
    needs->samples = max64(needs->samples, schedule->list.batch_size);
}

static int64_t needs_bytes(const Cpu *cpu, Needs needs)
{
    double own = (double)pool_size(cpu->pool) * (double)(needs.local + needs.workspace);
    double bytes = sizeof(float) * ((double)(needs.state + needs.scratch + needs.samples) + own);
    return bytes < 0x1p62 ? (int64_t)bytes : INT64_MAX;
}

/* What the job would need with no batch larger than `limit`. */
static int64_t bytes_at(const Cpu *cpu, int limit)
{
    Arena arena = {0};
    Needs needs = {.state = padded(cpu->job.state->floats)};
    for (int i = 0; i < cpu->job.routine_count; i++) {
        const Plan *plan = &cpu->backend.plans[i];
        Schedule schedule =
            schedule_plan(&arena, plan, cpu->simd, (int)min64(plan->batch_size, limit));
        needs_add(&needs, &schedule);
    }
    arena_free(&arena);
    return needs_bytes(cpu, needs);
}

static bool fail_for_memory(Cpu *cpu, Needs needs, Error *error)
{
    int64_t available = memory_available();
    int fits = (int)needs.samples / 2;
    while (fits > 0 && bytes_at(cpu, fits) > available)
        fits /= 2;
    const char *advice = fits ? arena_format(&cpu->arena, "a batch size of %d would fit", fits)
                              : "no batch size would fit, so use a smaller model or input";
    return error_set(error, STATUS_INPUT,
                     "the model needs %s of memory at a batch size of %d, and %s is available; %s",
                     text_byte_size(&cpu->arena, (double)needs_bytes(cpu, needs)),
                     (int)needs.samples, text_byte_size(&cpu->arena, (double)available), advice);
}

static bool allocate(Cpu *cpu, Error *error)
{
    Needs needs = {.state = padded(cpu->job.state->floats)};
    for (int i = 0; i < cpu->job.routine_count; i++)
        needs_add(&needs, &cpu->schedules[i]);
    int64_t bytes = needs_bytes(cpu, needs);
    cpu->state = memory_take(&cpu->arena, bytes, 1, "the model", error);
    if (!cpu->state)
        return fail_for_memory(cpu, needs, error);
    cpu->scratch = cpu->state + needs.state;
    cpu->threads = (ThreadMemory){cpu->scratch + needs.scratch, needs.local,
                                  needs.local + needs.workspace, NULL};
    cpu->samples = (uint32_t *)(cpu->threads.memory + pool_size(cpu->pool) * cpu->threads.floats);
    /* Takes the pages now and not during step 1. The bytes are NaN, so a stray read will show. */
    memset(cpu->scratch, 0xFF, (size_t)bytes - (size_t)needs.state * sizeof(float));
    cpu->backend.memory_bytes = bytes;

    for (int i = 0; i < cpu->job.routine_count; i++) {
        if (!schedule_prepare(&cpu->schedules[i]))
            return fail_for_memory(cpu, needs, error);
        const Plan *plan = &cpu->backend.plans[i];
        cpu->literals[i] = ARENA_ARRAY(&cpu->arena, float, padded(plan->literals.count));
        for (int k = 0; k < plan->literals.count; k++)
            cpu->literals[i][k] = plan->literals.items[k];
    }
    return true;
}

static int64_t data_bytes(const Job *job)
{
    int64_t bytes = 0;
    for (const SampleSet *set = job->sets; set && set < job->sets + job->set_count; set++)
        for (int i = 0; i < set->column_count; i++)
            bytes += column_span(&set->columns[i], set->count);
    return bytes;
}

static bool cpu_load(Backend *backend, const Job *job, Error *error)
{
    Cpu *cpu = (Cpu *)backend;
    Arena *arena = &cpu->arena;
    Plan *plans = ARENA_ARRAY(arena, Plan, job->routine_count);
    int *launches = ARENA_ARRAY(arena, int, job->routine_count);
    cpu->job = *job;
    cpu->schedules = ARENA_ARRAY(arena, Schedule, job->routine_count);
    cpu->literals = ARENA_ARRAY(arena, float *, job->routine_count);
    backend->plans = plans;
    backend->launches = launches;
    for (int i = 0; i < job->routine_count; i++) {
        const Routine *routine = &job->routines[i];
        if (!plan_compile(arena, routine->graph, backend->target, routine->batch_size, &plans[i],
                          error))
            return false;
        launches[i] = plans[i].steps.count;
        cpu->schedules[i] = schedule_plan(arena, &plans[i], cpu->simd, routine->batch_size);
    }
    if (!allocate(cpu, error))
        return false;
    backend->data_bytes = data_bytes(job);
    backend->memory_bytes += backend->data_bytes;
    backend->fingerprint = arena_format(arena, "cpu, %s", cpu->simd->name);
    backend->tuning = "";
    return true;
}

static bool cpu_write_state(Backend *backend, const float *values,
                            __attribute__((unused)) Error *error)
{
    Cpu *cpu = (Cpu *)backend;
    if (cpu->job.state->floats)
        memcpy(cpu->state, values, (size_t)cpu->job.state->floats * sizeof(float));
    return true;
}

static bool cpu_read_state(Backend *backend, float *values, __attribute__((unused)) Error *error)
{
    Cpu *cpu = (Cpu *)backend;
    if (cpu->job.state->floats)
        memcpy(values, cpu->state, (size_t)cpu->job.state->floats * sizeof(float));
    return true;
}

static bool cpu_run(Backend *backend, Run *run, Error *error)
{
    Cpu *cpu = (Cpu *)backend;
    const Schedule *schedule = &cpu->schedules[run->routine];
    const SampleSet *set = run->set < cpu->job.set_count ? &cpu->job.sets[run->set] : NULL;
    if (cursor_rows(&run->cursor) > (uint32_t)schedule->list.batch_size)
        BUG("the cursor's batch is larger than the routine's");
    VEC_EACH (cell, schedule->list.cells)
        if (cell->space == SPACE_FIELD &&
            (!set || cell->offset >= set->column_count || !set->columns[cell->offset].rows))
            return error_set(error, STATUS_INPUT, "the data lacks a field that the model reads");
    Frame frame = {.simd = cpu->simd,
                   .scratch = cpu->scratch,
                   .state = cpu->state,
                   .literals = cpu->literals[run->routine],
                   .world = cpu->world,
                   .set = set};
    execute_run(schedule, cpu->pool, cpu->threads, frame, cpu->samples, run);
    return true;
}

/* The steps of a group take turns on each chunk, so the threads time every turn. The run's time is
 * then shared out in proportion. */
static bool cpu_profile(Backend *backend, Run *run, double *seconds, Error *error)
{
    Cpu *cpu = (Cpu *)backend;
    int steps = backend->launches[run->routine];
    int count = pool_size(cpu->pool) * steps;
    double *busy = cpu->threads.step_seconds = ARENA_ARRAY(&cpu->arena, double, count);
    double began = clock_seconds();
    bool ok = cpu_run(backend, run, error);
    double each_batch = (clock_seconds() - began) / (double)run->count;
    cpu->threads.step_seconds = NULL;

    double total = DBL_MIN;
    for (int i = 0; i < count; i++)
        total += busy[i];
    memset(seconds, 0, (size_t)steps * sizeof *seconds);
    for (int i = 0; i < count; i++)
        seconds[i % steps] += busy[i] / total * each_batch;
    return ok;
}

static bool cpu_connect(Backend *backend, World *world, __attribute__((unused)) Error *error)
{
    ((Cpu *)backend)->world = world;
    return true;
}

static void cpu_close(Backend *backend)
{
    Cpu *cpu = (Cpu *)backend;
    pool_close(cpu->pool);
    arena_free(&cpu->arena);
}

Backend *cpu_backend_new(int threads, const Simd *simd)
{
    static const BackendOps ops = {cpu_load,  cpu_write_state, cpu_read_state, cpu_run,
                                   cpu_close, cpu_connect,     cpu_profile};
    Arena arena = {0};
    Cpu *cpu = ARENA_NEW(&arena, Cpu);
    cpu->arena = arena;
    cpu->simd = simd;
    cpu->pool = pool_open((int)min64(threads > 0 ? threads : threads_available(), MAX_PIECES));
    threads = pool_size(cpu->pool);
    cpu->backend = (Backend){
        .ops = &ops,
        .device = "cpu",
        .description = arena_format(&cpu->arena, "%d thread%s", threads, threads == 1 ? "" : "s"),
        .target = target_cpu(),
    };
    return &cpu->backend;
}

bool cpu_backend_open(int threads, Backend **backend, __attribute__((unused)) Error *error)
{
    const Simd *simd = simd_avx512() ? simd_avx512() : simd_avx2() ? simd_avx2() : simd_baseline();
    *backend = cpu_backend_new(threads, simd);
    return true;
}
