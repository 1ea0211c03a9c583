#include "emit/launch.h"

#include "base/numbers.h"
#include "compile/implementation.h"
#include "compile/kernel.h"

#include <inttypes.h>

/* A resident launch runs each instruction once, so past some length it waits mostly for its own
 * code to arrive. From this many steps on, if most of them are repeats, those are called and not
 * inlined, and the launch stays in one piece so that they have one copy. */
enum { MOST_INLINED_STEPS = 96 };

/* A cut adds up to 0.3 microseconds to a launch on an H200, so pieces are large. */
enum { PIECE_COST = 40 };

/* A kernel's parameters may take 4 KiB. */
enum { MOST_ARGUMENTS = 256 };

int emit_step_cost(const Step *step)
{
    int template_cost = kernel_reduces(&step->kernel) ? 2 : 1;
    if (step->kind == STEP_PRODUCT)
        template_cost =
            (int)max64(step->product.implementation->code_size, step_has_effect(step) ? 8 : 0);
    return template_cost + step->kernel.instrs.count * step->mapping.lanes / 64;
}

int emit_launch_cost(const Plan *plan, const Launch *launch)
{
    int cost = 0;
    if (launch->kind != LAUNCH_LIBRARY)
        VEC_EACH (step, launch->steps)
            cost += emit_step_cost(&plan->steps.items[*step]);
    return cost;
}

const Step *launch_step(const LaunchWriter *w, int position)
{
    return &w->plan->steps.items[w->launch->steps.items[position]];
}

static bool is_resident(const LaunchWriter *w)
{
    return w->launch->kind == LAUNCH_RESIDENT;
}

static bool calls_repeats(const LaunchWriter *w)
{
    return is_resident(w) && w->launch->steps.count > MOST_INLINED_STEPS &&
           2 * w->functions.count < w->launch->steps.count;
}

static void find_functions(LaunchWriter *w)
{
    Table known = {.arena = w->arena};
    w->functions.items = ARENA_ARRAY(w->arena, Function, w->launch->steps.count);
    w->functions.capacity = w->launch->steps.count;
    w->calls = ARENA_ARRAY(w->arena, Call, w->launch->steps.count);
    for (int i = 0; i < w->launch->steps.count; i++) {
        StepWriter s = w->context;
        s.step = launch_step(w, i);
        emit_step(&s);
        Text code = {.arena = w->arena};
        text_printf(&code, "(Context c, unsigned thread%s)\n{\n%s%s}\n\n",
                    text_string(&s.parameters), text_string(&s.pointers), text_string(&s.body));
        int function = table_intern(&known, code.bytes, code.length, w->functions.count);
        if (function == w->functions.count)
            VEC_PUSH(w->arena, w->functions,
                     (Function){code.bytes, s.offsets.count, .step = s.step});
        w->calls[i] = (Call){function, s.offsets.items};
        VEC_PUSH(w->arena, w->functions.items[function].calls, &w->calls[i]);
    }
}

static const char *piece_head(const LaunchWriter *w, int piece)
{
    if (piece > 0)
        return arena_format(w->arena, "PIECE void launch_%d_%d(char *memory, int frame)", w->number,
                            piece);
    int threads = w->launch->threads;
    return arena_format(w->arena,
                        "extern \"C\" __global__ void __launch_bounds__(%d, %d) launch_%d(char "
                        "*memory, int frame%s)",
                        threads, PROCESSOR_REGISTERS / threads / w->launch->registers, w->number,
                        w->arguments ? arena_format(w->arena, ", Offsets_%d offsets", w->number)
                                     : "");
}

/* The head and the opening brace. A replica's kernel begins by finding its memory. */
static const char *piece_start(const LaunchWriter *w, int piece)
{
    static const char find_memory[] =
        "    memory = replica_memory(memory, frame);\n    if (!memory)\n        return;\n";
    return arena_format(w->arena, "%s\n{\n%s", piece_head(w, piece),
                        piece == 0 && w->context.map->is_replica ? find_memory : "");
}

static void open_piece(LaunchWriter *w)
{
    w->definitions = w->text = (Text){.arena = w->arena};
    if (w->launch->persistent_blocks)
        text_printf(&w->text,
                    "static __device__ __noinline__ void turn_%d(char *memory, int frame, unsigned "
                    "block)\n{\n",
                    w->number);
    else
        text_printf(&w->text, "%s    unsigned block = blockIdx.x;\n",
                    piece_start(w, w->pieces.count));
    if (w->pieces.count == 0 && step_has_effect(launch_step(w, 0)))
        text_puts(&w->text, "    release_successor();\n");
    text_printf(&w->text, "    Context c = begin_launch(memory, frame, %s);\n",
                is_resident(w) ? arena_format(w->arena, "block / %d * %d, block", w->launch->parts,
                                              w->launch->rows)
                               : "0");
}

static void close_piece(LaunchWriter *w, const char *ending)
{
    text_printf(&w->definitions, "%s    %s;\n}\n\n", text_string(&w->text), ending);
    /* The turn is not inlined, or its addresses would be hoisted out of the loop and spilled. */
    if (w->launch->persistent_blocks)
        text_printf(
            &w->definitions,
            "%s    for (unsigned block = blockIdx.x; block < %d; block += gridDim.x) {\n"
            "        turn_%d(memory, frame, block);\n        __syncthreads();\n    }\n}\n\n",
            piece_start(w, 0), w->launch->blocks, w->number);
    VEC_PUSH(w->arena, w->pieces, text_string(&w->definitions));
}

void emit_make_room(LaunchWriter *w, int64_t cost)
{
    int next = w->pieces.count + 1;
    if (next < w->wanted_pieces && w->spent > 0 && w->spent + cost / 2 > w->piece_cost) {
        text_printf(&w->definitions, "%s;\n\n", piece_head(w, next));
        close_piece(w, arena_format(w->arena, "launch_%d_%d(memory, frame)", w->number, next));
        open_piece(w);
        w->spent = 0;
    }
    w->spent += cost;
}

const char *emit_leave(const LaunchWriter *w)
{
    return w->pieces.count ? "end_thread()" : "return";
}

void emit_name(LaunchWriter *w, int number)
{
    Function *function = &w->functions.items[number];
    bool called = calls_repeats(w) && function->calls.count > 1;
    if (function->defined_in <= w->pieces.count)
        text_printf(&w->definitions, "static %s void step_%d_%d%s",
                    called ? "__device__ __noinline__" : "DEVICE", w->number, number,
                    function->code);
    function->defined_in = w->pieces.count + 1;
    text_printf(&w->text, "step_%d_%d", w->number, number);
}

const char *emit_offset(LaunchWriter *w, int64_t offset)
{
    if (!w->arguments)
        return arena_format(w->arena, "%" PRId64, offset);
    VEC_PUSH(w->arena, *w->arguments, offset);
    return arena_format(w->arena, "offsets.item[%d]", w->arguments->count - 1);
}

void emit_call(LaunchWriter *w, const Call *call)
{
    emit_name(w, call->function);
    text_puts(&w->text, "(c, thread");
    for (int i = 0; i < w->functions.items[call->function].offset_count; i++) {
        Offset offset = call->offsets[i];
        if (offset.in_shared)
            text_printf(&w->text, ", %" PRId64, offset.value);
        else
            text_printf(&w->text, ", %s", emit_offset(w, offset.value));
    }
    text_puts(&w->text, ");");
}

static void emit_pieces(LaunchWriter *w)
{
    find_functions(w);
    int64_t cost = 0;
    VEC_EACH (function, w->functions)
        cost +=
            (int64_t)emit_step_cost(function->step) * (is_resident(w) ? function->calls.count : 1);
    w->wanted_pieces = calls_repeats(w) || w->launch->persistent_blocks
                           ? 1
                           : (int)max64(1, (cost + PIECE_COST / 2) / PIECE_COST);
    w->piece_cost = cost / w->wanted_pieces;
    open_piece(w);
    (is_resident(w) ? emit_resident : emit_grid)(w);
    close_piece(w, emit_leave(w));
}

Sources emit_launch(StepWriter context, int number)
{
    const Plan *plan = context.plan;
    LaunchWriter w = {context, context.arena, plan, &plan->launches.items[number],
                      .number = number};
    emit_pieces(&w);
    return w.pieces;
}

const char *emit_reusable_launch(StepWriter context, int number, int name, KernelOffsets *offsets)
{
    const Plan *plan = context.plan;
    LaunchWriter w = {context, context.arena,       plan, &plan->launches.items[number],
                      name,    .arguments = offsets};
    *offsets = (KernelOffsets){0};
    emit_pieces(&w);
    if (w.pieces.count > 1 || w.launch->persistent_blocks || offsets->count > MOST_ARGUMENTS)
        return NULL;
    /* The parameter's size is a multiple of 16 bytes. */
    while (offsets->count == 0 || offsets->count % 2)
        VEC_PUSH(w.arena, *offsets, 0);
    return arena_format(w.arena, "using Offsets_%d = Packed<size_t, %d>;\n\n%s", name,
                        offsets->count, w.pieces.items[0]);
}
