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

/* A function's calls take consecutive blocks, from `first` to the one returned. */
static int64_t emit_grid_case(LaunchWriter *w, int number, int64_t first)
{
    const Function *function = &w->functions.items[number];
    int64_t blocks = ceil_div(function->step->mapping.threads, w->launch->threads);
    int64_t end = first + blocks * function->calls.count;
    text_printf(&w->text,
                "    if (blockIdx.x < %" PRId64 ") {\n"
                "        unsigned block = blockIdx.x - %" PRId64 ";\n"
                "        unsigned thread = block %% %" PRId64 " * %d + threadIdx.x;\n",
                end, first, blocks, w->launch->threads);
    text_puts(&w->text, "        ");
    if (function->calls.count == 1)
        emit_call(w, function->calls.items[0]);
    else
        emit_table_call(w, number, blocks);
    text_printf(&w->text, "\n        %s;\n    }\n", emit_leave(w));
    return end;
}

void emit_grid(LaunchWriter *w)
{
    int64_t block = 0;
    /* Some products need every register. Only the first piece has them all, so they go there, even
     * if that makes it up to twice as long as the others. */
    for (int i = 0; i < w->functions.count && w->spent < 2 * w->piece_cost; i++) {
        const Step *step = w->functions.items[i].step;
        if (step->kind == STEP_PRODUCT && step->product.implementation->needs_all_registers) {
            w->spent += emit_step_cost(step);
            block = emit_grid_case(w, i, block);
        }
    }
    for (int i = 0; i < w->functions.count; i++) {
        if (!w->functions.items[i].defined_in) {
            emit_make_room(w, emit_step_cost(w->functions.items[i].step));
            block = emit_grid_case(w, i, block);
        }
    }
}
