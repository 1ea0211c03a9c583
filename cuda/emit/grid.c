/* The body of a fused launch, in which each block finds its own step. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "emit/launch.h"

#include <inttypes.h>

/* A function that has several calls finds the offsets of each in a table. */
static void emit_table_call(LaunchWriter *w, int number, int64_t blocks)
{
    const Function *function = &w->functions.items[number];
    text_printf(&w->text, "static const Packed<size_t, %d> table[] = {",
                (int)round_up(function->offset_count, 2));
    VEC_EACH (call, function->calls) {
        text_puts(&w->text, "\n            {{");
        for (int i = 0; i < function->offset_count; i++)
            text_printf(&w->text, "%s%" PRId64, i ? ", " : "", (*call)->offsets[i].value);
        text_puts(&w->text, "}},");
    }
    text_printf(&w->text, "};\n        auto at = table[block / %" PRId64 "];\n        ", blocks);
    emit_name(w, number);
    text_puts(&w->text, "(c, thread");
    for (int i = 0; i < function->offset_count; i++)
        text_printf(&w->text, ", at.item[%d]", i);
    text_puts(&w->text, ");");
}

/* Of one call. */
static int64_t blocks_of(const LaunchWriter *w, const Function *function)
{
    return ceil_div(function->step->mapping.threads, w->launch->threads);
}

static bool needs_all_registers(const Function *function)
{
    const Step *step = function->step;
    return step->kind == STEP_PRODUCT && step->product.implementation->needs_all_registers;
}

/* Blocks start in the order of their numbers. Long products go first. But a function with more
 * blocks than can run at once goes last, or the short ones would be left to run by themselves at
 * the end. */
static int turn_of(const LaunchWriter *w, const Function *function)
{
    int64_t at_once = blocks_at_once(&w->plan->target, w->launch->threads, w->launch->registers);
    return 2 * (blocks_of(w, function) * function->calls.count > at_once) +
           !needs_all_registers(function);
}

/* The first block of each function. Its calls take consecutive ones. */
static const int64_t *deal_blocks(const LaunchWriter *w)
{
    enum { TURNS = 4 };
    int64_t *firsts = ARENA_ARRAY(w->arena, int64_t, w->functions.count);
    int64_t block = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < w->functions.count; i++) {
            const Function *function = &w->functions.items[i];
            if (turn_of(w, function) == turn) {
                firsts[i] = block;
                block += blocks_of(w, function) * function->calls.count;
            }
        }
    }
    return firsts;
}

static void emit_grid_case(LaunchWriter *w, int number, int64_t first)
{
    const Function *function = &w->functions.items[number];
    int64_t blocks = blocks_of(w, function);
    text_printf(&w->text,
                "    if (unsigned block = blockIdx.x - %" PRId64 "; block < %" PRId64 ") {\n"
                "        unsigned thread = block %% %" PRId64 " * %d + threadIdx.x;\n",
                first, blocks * function->calls.count, blocks, w->launch->threads);
    text_puts(&w->text, "        ");
    if (function->calls.count == 1)
        emit_call(w, function->calls.items[0]);
    else
        emit_table_call(w, number, blocks);
    text_printf(&w->text, "\n        %s;\n    }\n", emit_leave(w));
}

void emit_grid(LaunchWriter *w)
{
    const int64_t *firsts = deal_blocks(w);
    /* Some products need every register. Only the first piece has them all, so they go there, even
     * if that makes it up to twice as long as the others. */
    for (int i = 0; i < w->functions.count && w->spent < 2 * w->piece_cost; i++) {
        if (needs_all_registers(&w->functions.items[i])) {
            w->spent += emit_step_cost(w->functions.items[i].step);
            emit_grid_case(w, i, firsts[i]);
        }
    }
    for (int i = 0; i < w->functions.count; i++) {
        if (!w->functions.items[i].defined_in) {
            emit_make_room(w, emit_step_cost(w->functions.items[i].step));
            emit_grid_case(w, i, firsts[i]);
        }
    }
}
