#include "emit/step.h"

#include "compile/gpu/mapping.h"
#include "compile/kernel.h"

#include <inttypes.h>

const char *storage_type(Storage storage)
{
    static const char *const types[] = {
        [STORAGE_F32] = "float", [STORAGE_BF16] = "bf16", [STORAGE_U8] = "uint8_t"};
    return types[storage];
}

static const Buffer *buffer_of(const StepWriter *w, int buffer)
{
    return &w->plan->buffers.items[buffer];
}

static int add_pointer(StepWriter *w, const char *type, bool shared, int64_t offset,
                       int64_t row_length)
{
    int number = w->offsets.count;
    VEC_PUSH(w->arena, w->offsets, offset);
    text_printf(&w->parameters, ", %s at%d", shared ? "unsigned" : "size_t", number);
    text_printf(&w->pointers, "    auto *b%d = (%s *)(%s + at%d)", number, type,
                shared ? "shared_memory" : "c.memory", number);
    if (row_length)
        text_printf(&w->pointers, " + c.row * %" PRId64, row_length);
    text_puts(&w->pointers, ";\n");
    return number;
}

const char *emit_memory_pointer(StepWriter *w, const char *type, int64_t offset)
{
    return arena_format(w->arena, "b%d", add_pointer(w, type, false, offset, 0));
}

const char *emit_pointer(StepWriter *w, int buffer)
{
    int number = table_intern(&w->names, &buffer, sizeof buffer, w->offsets.count);
    const Buffer *b = buffer_of(w, buffer);
    const char *type = b->space == SPACE_METER ? "double" : storage_type(b->storage);
    if (number == w->offsets.count && b->space == SPACE_SHARED)
        add_pointer(w, type, true, b->offset, 0);
    else if (number == w->offsets.count)
        add_pointer(w, type, false, memory_map_offset(w->map, w->plan_number, b),
                    w->resident && b->shape.batched ? shape_count(b->shape) : 0);
    return arena_format(w->arena, "b%d", number);
}

const char *emit_address(StepWriter *w, int buffer, const char *index)
{
    const Buffer *b = buffer_of(w, buffer);
    const char *pointer = emit_pointer(w, buffer);
    if (b->gap)
        return arena_format(w->arena, "%s + spread<%d, %d>(%s)", pointer, b->line, b->gap, index);
    if (b->shape.batched && !w->resident)
        return arena_format(w->arena, "%s + (row * %" PRId64 " + %s)", pointer,
                            shape_count(b->shape), index);
    return arena_format(w->arena, "%s + %s", pointer, index);
}

void emit_store(StepWriter *w, Text *text, int buffer, const char *values)
{
    /* Every resident block has the same unbatched value, and one of them stores it. */
    const Buffer *b = buffer_of(w, buffer);
    bool once = w->resident && !b->shape.batched && b->space != SPACE_SHARED;
    text_printf(text, "        %sstore(%s, %s);\n", once ? "if (c.row == 0) " : "",
                emit_address(w, buffer, "i"), values);
}

static int rows_of(const StepWriter *w)
{
    return w->step->kernel.batched && !w->resident ? w->plan->batch_size : 1;
}

static bool maps_several_rows(const Step *step)
{
    return step->kind == STEP_KERNEL && !kernel_reduces(&step->kernel) && step->mapping.down > 1;
}

bool hands_back(const Step *step, const Result *result)
{
    return result_reduces(result) || maps_several_rows(step);
}

bool visits_live_rows_only(const Step *step)
{
    bool only = step->kernel.reduction.over_batch || maps_several_rows(step);
    VEC_EACH (result, step->kernel.results)
        only &= hands_back(step, result);
    return only;
}

/* Defines `finish(row, i, values)`, which stores what `element` hands back, and counts those. */
static int emit_finish(StepWriter *w)
{
    int count = 0;
    text_puts(&w->body, "    auto finish = [&](int row, int i, auto *values) {\n");
    VEC_EACH (result, w->step->kernel.results)
        if (hands_back(w->step, result))
            emit_store(w, &w->body, result->buffer, arena_format(w->arena, "values[%d]", count++));
    text_puts(&w->body, "    };\n");
    return count;
}

static void emit_map(StepWriter *w)
{
    const Mapping *mapping = &w->step->mapping;
    const char *sizes = arena_format(w->arena, "%d, %" PRId64 ", %d", rows_of(w),
                                     w->step->kernel.count, mapping->lanes);
    if (!maps_several_rows(w->step)) {
        text_printf(&w->body, "    map<%s>(thread, element);\n", sizes);
        return;
    }
    int results = emit_finish(w);
    text_printf(&w->body, "    map_rows<%s, %d, %d>(thread, c.live, element, finish);\n", sizes,
                mapping->down, results);
}

static void emit_reduction(StepWriter *w)
{
    const Mapping *mapping = &w->step->mapping;
    int results = 0;
    uint64_t largest = 0;
    emit_finish(w);
    VEC_EACH (result, w->step->kernel.results) {
        if (result->kind == RESULT_LARGEST)
            largest |= (uint64_t)1 << results;
        results += result_reduces(result);
    }
    const char *rows =
        visits_live_rows_only(w->step)
            ? "c.live"
            : arena_format(w->arena, "%d", mapping->reduction.over_batch ? w->plan->batch_size : 1);
    text_printf(&w->body, "    reduce<%s>(thread, %s, element, finish",
                mapping_reduction_type(w->arena, w->plan, mapping, rows_of(w), results, largest),
                rows);
    if (mapping->splits > 1) {
        const char *partials = emit_pointer(w, mapping->partials);
        int64_t tickets = w->map->tickets + mapping->ticket * (int64_t)sizeof(unsigned);
        text_printf(&w->body, ", %s, %s", partials, emit_memory_pointer(w, "unsigned", tickets));
    }
    text_puts(&w->body, ");\n");
}

static void emit_product(StepWriter *w)
{
    const Product *product = &w->step->product;
    if (step_has_epilogue(w->step))
        emit_element(w);
    text_puts(&w->body, "    ");
    product->implementation->call(&w->body, w->plan, w->step);
    for (int i = 0; i < op_arity(product->op); i++)
        text_printf(&w->body, ", %s", emit_pointer(w, product->in[i]));
    if (step_has_epilogue(w->step))
        text_printf(&w->body, "%s, element);\n", w->resident ? "" : ", hold, wait");
    else
        text_printf(&w->body, ", %s);\n", emit_pointer(w, product->out));
}

void emit_step(StepWriter *w)
{
    const Step *step = w->step;
    w->parameters = w->pointers = w->body = (Text){.arena = w->arena};
    w->names = (Table){.arena = w->arena};
    /* A product in a grid waits by itself, once it has loaded what it can. */
    if (!w->resident && !step_has_epilogue(step))
        text_puts(&w->body, "    wait_for_predecessor();\n");
    if (step_has_effect(step) && w->plan->graph->assignments.count)
        text_puts(&w->body, "    bool halted = has_halted(c);\n");

    if (step->kind == STEP_PRODUCT) {
        emit_product(w);
    } else {
        emit_element(w);
        (kernel_reduces(&step->kernel) ? emit_reduction : emit_map)(w);
    }
}
