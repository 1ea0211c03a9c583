#include "emit.h"

#include "base/numbers.h"
#include "compile/kernel.h"
#include "compile/launch.h"
#include "emit_step.h"

#include <inttypes.h>

/* A resident launch runs each instruction once, so past some length it waits mostly for its own
 * code to arrive. From this many steps on, those that repeat are called and not inlined. */
enum { MOST_INLINED_STEPS = 96 };

/* So is a step of this many elements: it does not feel the call, and the compiler's time grows
 * faster than a function's length. */
enum { LARGE_ELEMENTS = 1024 };

typedef struct {
    int function;
    const int64_t *offsets;
} Call;

typedef struct {
    const char *code; /* from the parameter list on */
    int offset_count, threads;
    bool is_large;
    VEC(const Call *) calls;
} Function;

typedef struct {
    StepWriter context;
    Arena *arena;
    const Plan *plan;
    Text *text;

    /* Of the launch in hand. */
    const Launch *launch;
    int number;
    Function *functions;
    int function_count;
    Call *calls; /* one for each of its steps */
} Emitter;

static const Step *step_at(const Emitter *e, int position)
{
    return &e->plan->steps.items[e->launch->steps.items[position]];
}

static void emit_functions(Emitter *e)
{
    bool resident = e->launch->kind == LAUNCH_RESIDENT;
    Table known = {.arena = e->arena};
    e->functions = ARENA_ARRAY(e->arena, Function, e->launch->steps.count);
    e->function_count = 0;
    e->calls = ARENA_ARRAY(e->arena, Call, e->launch->steps.count);
    for (int i = 0; i < e->launch->steps.count; i++) {
        StepWriter w = e->context;
        w.step = step_at(e, i);
        w.resident = resident;
        emit_step(&w);
        Text code = {.arena = e->arena};
        text_printf(&code, "(Context c, unsigned thread%s)\n{\n%s%s}\n\n",
                    text_string(&w.parameters), text_string(&w.pointers), text_string(&w.body));
        int function = table_intern(&known, code.bytes, code.length, e->function_count);
        if (function == e->function_count)
            e->functions[e->function_count++] =
                (Function){code.bytes, w.offsets.count, w.step->mapping.threads,
                           .is_large = w.step->kernel.count >= LARGE_ELEMENTS};
        e->calls[i] = (Call){function, w.offsets.items};
        VEC_PUSH(e->arena, e->functions[function].calls, &e->calls[i]);
    }
    for (int i = 0; i < e->function_count; i++) {
        const Function *function = &e->functions[i];
        bool called = resident &&
                      (function->is_large ||
                       (e->launch->steps.count > MOST_INLINED_STEPS && function->calls.count > 1));
        text_printf(e->text, "static %s void step_%d_%d%s",
                    called ? "__device__ __noinline__" : "DEVICE", e->number, i, function->code);
    }
}

static void emit_offsets(Emitter *e, const Call *call)
{
    for (int i = 0; i < e->functions[call->function].offset_count; i++)
        text_printf(e->text, "%s%" PRId64, i ? ", " : "", call->offsets[i]);
}

static void emit_call(Emitter *e, const Call *call)
{
    text_printf(e->text, "step_%d_%d(c, thread, ", e->number, call->function);
    emit_offsets(e, call);
    text_puts(e->text, ");");
}

/* Threads are held to 64 registers, so that the next launch's preamble has room. */
static void open_kernel(Emitter *e)
{
    bool resident = e->launch->kind == LAUNCH_RESIDENT;
    text_printf(e->text,
                "extern \"C\" __global__ void __launch_bounds__(%d, %d) launch_%d(char *memory, "
                "int frame)\n{\n",
                resident ? RESIDENT_THREADS : GRID_THREADS, resident ? 2 : 4, e->number);
    if (step_has_effect(step_at(e, 0)))
        text_puts(e->text, "    release_successor();\n");
    text_printf(e->text, "    Context c = begin_launch(memory, frame, %s);\n",
                resident ? "blockIdx.x" : "0");
}

/* A function's calls take consecutive blocks, and find their offsets in a table. */
static void emit_grid_case(Emitter *e, int number, int64_t first_block)
{
    const Function *function = &e->functions[number];
    int64_t blocks = ceil_div(function->threads, GRID_THREADS);
    text_printf(e->text,
                "    if (blockIdx.x < %" PRId64 ") {\n"
                "        unsigned block = blockIdx.x - %" PRId64 ";\n"
                "        unsigned thread = block %% %" PRId64 " * %d + threadIdx.x;\n",
                first_block + blocks * function->calls.count, first_block, blocks, GRID_THREADS);
    if (function->calls.count == 1) {
        text_puts(e->text, "        return ");
        emit_call(e, function->calls.items[0]);
        text_puts(e->text, "\n    }\n");
        return;
    }
    text_printf(e->text, "        static const Packed<size_t, %d> table[] = {",
                (int)round_up(function->offset_count, 2));
    VEC_EACH (call, function->calls) {
        text_puts(e->text, "\n            {{");
        emit_offsets(e, *call);
        text_puts(e->text, "}},");
    }
    text_printf(e->text,
                "};\n        auto at = table[block / %" PRId64 "];\n"
                "        return step_%d_%d(c, thread",
                blocks, e->number, number);
    for (int i = 0; i < function->offset_count; i++)
        text_printf(e->text, ", at.item[%d]", i);
    text_puts(e->text, ");\n    }\n");
}

static void emit_grid(Emitter *e)
{
    open_kernel(e);
    int64_t block = 0;
    for (int i = 0; i < e->function_count; i++) {
        emit_grid_case(e, i, block);
        block += ceil_div(e->functions[i].threads, GRID_THREADS) * e->functions[i].calls.count;
    }
    text_puts(e->text, "}\n\n");
}

static int64_t offset_of(const Emitter *e, const Buffer *buffer)
{
    return memory_map_offset(e->context.map, e->context.plan_number, buffer);
}

static void emit_shared_call(Emitter *e, int position)
{
    const Mapping *mapping = &step_at(e, position)->mapping;
    text_printf(e->text, "    share<%d, %d>([&](unsigned thread) { ", mapping->threads,
                mapping->first_warp);
    emit_call(e, &e->calls[position]);
    text_puts(e->text, " });\n");
}

static void emit_fetch(Emitter *e, const Fetch *fetch)
{
    const Buffer *from = &e->plan->buffers.items[fetch->from];
    const Buffer *to = &e->plan->buffers.items[fetch->to];
    int line = to->gap ? to->line * storage_size(to->storage) / fetch->piece_bytes : 0;
    text_printf(e->text, "    fetch<%d, %d, %d, %d>(memory + %" PRId64, fetch->pieces,
                fetch->piece_bytes, line, fetch->first_warp, offset_of(e, from));
    if (from->shape.batched)
        text_printf(e->text, " + c.row * %dULL", fetch->pieces * fetch->piece_bytes);
    text_printf(e->text, ", %" PRId64 ");\n", to->offset);
}

/* Whether a resident step can run while the launch before is still finishing. */
static bool is_preamble(const Emitter *e, const Step *step)
{
    bool early = step->mapping.phase == 0;
    Accesses reads = step_reads(e->plan, step, e->arena);
    VEC_EACH (read, reads)
        early &= e->plan->buffers.items[read->buffer].space == SPACE_FIELD;
    VEC_EACH (result, step->kernel.results)
        early &= e->plan->buffers.items[result->buffer].space == SPACE_SHARED;
    return early;
}

static void emit_dead_row(Emitter *e)
{
    text_puts(e->text, "    if (c.row >= c.live) {\n        wait_for_predecessor();\n");
    VEC_EACH (index, e->launch->cleared) {
        const Buffer *buffer = &e->plan->buffers.items[*index];
        text_printf(
            e->text, "        clear_row((%s *)(memory + %" PRId64 "), c.row, %" PRId64 ");\n",
            storage_type(buffer->storage), offset_of(e, buffer), shape_count(buffer->shape));
    }
    text_puts(e->text, "        return;\n    }\n    clear_zero_line();\n");
}

/* Fetches that one phase needs form one group. */
static bool ends_group(const Launch *launch, int fetch)
{
    return fetch + 1 == launch->fetches.count ||
           launch->fetches.items[fetch + 1].needed != launch->fetches.items[fetch].needed;
}

/* Ends the phase before this one. Fetches from `*awaited` to `started` are under way. */
static void emit_barrier(Emitter *e, int phase, int *awaited, int started)
{
    int before = *awaited;
    while (*awaited < started && e->launch->fetches.items[*awaited].needed <= phase)
        ++*awaited;
    int pending = 0;
    for (int i = *awaited; i < started; i++)
        pending += ends_group(e->launch, i);
    if (*awaited > before)
        text_printf(e->text, "    await_copies<%d>();\n", pending);
    text_puts(e->text, "    __syncthreads();\n");
}

static void emit_resident(Emitter *e)
{
    const Launch *launch = e->launch;
    open_kernel(e);
    emit_dead_row(e);
    for (int i = 0; i < launch->steps.count; i++)
        if (is_preamble(e, step_at(e, i)))
            emit_shared_call(e, i);
    text_puts(e->text, "    wait_for_predecessor();\n");

    int started = 0;
    int awaited = 0;
    for (int phase = 0, i = 0; i < launch->steps.count; phase++) {
        if (phase > 0)
            emit_barrier(e, phase, &awaited, started);
        for (; started < launch->fetches.count && launch->fetches.items[started].phase == phase;
             started++) {
            emit_fetch(e, &launch->fetches.items[started]);
            if (ends_group(launch, started))
                text_puts(e->text, "    close_copies();\n");
        }
        for (; i < launch->steps.count && step_at(e, i)->mapping.phase == phase; i++)
            if (!is_preamble(e, step_at(e, i)))
                emit_shared_call(e, i);
    }
    text_puts(e->text, "}\n\n");
}

int emit_program_count(const Plan *plan)
{
    return (int)clamp64(plan->launches.count, 1, MAX_PROGRAMS);
}

const char *emit_program(Arena *arena, const Plan *plan, int plan_number, const MemoryMap *map,
                         int program)
{
    Arena scratch = {0};
    Text text = {.arena = arena};
    Emitter e = {{&scratch, plan, plan_number, .map = map}, &scratch, plan, .text = &text};
    text_puts(&text, "#include \"kernels/all.cuh\"\n\n");
    int programs = emit_program_count(plan);
    if (program == programs - 1)
        text_puts(&text, "#include \"kernels/frames.cuh\"\n\n");
    for (e.number = program; e.number < plan->launches.count; e.number += programs) {
        e.launch = &plan->launches.items[e.number];
        if (e.launch->kind == LAUNCH_LIBRARY)
            continue;
        emit_functions(&e);
        (e.launch->kind == LAUNCH_GRID ? emit_grid : emit_resident)(&e);
    }
    arena_free(&scratch);
    return text_string(&text);
}
