#include "emit/step.h"

#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/kernel.h"

#include <inttypes.h>

const char *storage_type(Storage storage)
{
    static const char *const types[] = {[STORAGE_F32] = "float",
                                        [STORAGE_BF16] = "bf16",
                                        [STORAGE_U8] = "uint8_t",
                                        [STORAGE_U16] = "uint16_t",
                                        [STORAGE_I32] = "int32_t"};
    return types[storage];
}

static const Buffer *buffer_of(const StepWriter *w, int buffer)
{
    return &w->plan->buffers.items[buffer];
}

static int add_pointer(StepWriter *w, const char *type, bool shared, int64_t offset,
                       const char *first)
{
    int number = w->offsets.count;
    VEC_PUSH(w->arena, w->offsets, (Offset){offset, shared});
    text_printf(&w->parameters, ", %s at%d", shared ? "unsigned" : "size_t", number);
    text_printf(&w->pointers, "    auto *b%d = (%s *)(%s + at%d)", number, type,
                shared ? "shared_memory" : "c.memory", number);
    text_printf(&w->pointers, "%s;\n", first);
    return number;
}

const char *emit_memory_pointer(StepWriter *w, const char *type, int64_t offset)
{
    return arena_format(w->arena, "b%d", add_pointer(w, type, false, offset, ""));
}

const char *emit_stream(StepWriter *w, uint32_t stream)
{
    text_printf(&w->parameters, ", uint32_t at%d", w->offsets.count);
    VEC_PUSH(w->arena, w->offsets, (Offset){.value = stream});
    return arena_format(w->arena, "at%d", w->offsets.count - 1);
}

/* What to add to a buffer's address for the block's first row. */
static const char *first_row(const StepWriter *w, const Buffer *buffer)
{
    if (!w->step->region || !buffer->shape.batched)
        return "";
    return arena_format(w->arena, " + %s * %" PRId64, buffer->per_block ? "c.block" : "c.row",
                        shape_count(buffer->shape));
}

const char *emit_pointer(StepWriter *w, int buffer)
{
    int number = table_intern(&w->names, &buffer, sizeof buffer, w->offsets.count);
    const Buffer *b = buffer_of(w, buffer);
    const char *type = b->space == SPACE_METER ? "double" : storage_type(b->storage);
    if (number == w->offsets.count && b->space == SPACE_SHARED)
        add_pointer(w, type, true, b->offset, "");
    else if (number == w->offsets.count)
        add_pointer(w, type, false, memory_map_offset(w->map, w->plan_number, b), first_row(w, b));
    return arena_format(w->arena, "b%d", number);
}

const char *emit_address(StepWriter *w, int buffer, const char *index)
{
    const Buffer *b = buffer_of(w, buffer);
    const char *pointer = emit_pointer(w, buffer);
    bool has_rows = b->shape.batched && !b->per_block && step_rows(w->plan, w->step) > 1;
    /* Where each row is one line, its place needs no division. */
    if (has_rows && b->gap && b->line == shape_count(b->shape))
        return arena_format(w->arena, "%s + (row * %d + %s)", pointer, b->line + b->gap, index);
    if (has_rows)
        index = arena_format(w->arena, "(row * %" PRId64 " + %s)", shape_count(b->shape), index);
    if (b->gap)
        return arena_format(w->arena, "%s + spread<%d, %d>(%s)", pointer, b->line, b->gap, index);
    return arena_format(w->arena, "%s + %s", pointer, index);
}

void emit_place_in_row(Text *text, const Step *step, Partition partition)
{
    int lines = step->mapping.woven_lines;
    if (lines)
        text_printf(text, "        int i = woven<%d, %" PRId64 ", %d>(j);\n", lines,
                    step->kernel.count / lines, step->mapping.lanes);
    else if (partition.parts > 1)
        text_printf(text, "        int i = in_row<%" PRId64 ", %" PRId64 ">(j);\n", partition.parts,
                    partition.span);
    else
        text_puts(text, "        int i = j;\n");
}

void emit_store(StepWriter *w, Text *text, int buffer, const char *values)
{
    /* Every resident block has the same unbatched value, and one of them stores it. */
    const Buffer *b = buffer_of(w, buffer);
    bool once = w->step->region && !b->shape.batched && b->space != SPACE_SHARED;
    text_printf(text, "        %sstore(%s, %s);\n", once ? "if (c.row == 0) " : "",
                emit_address(w, buffer, "i"), values);
}

static bool maps_deeply(const Step *step)
{
    return step->kind == STEP_KERNEL && !kernel_reduces(&step->kernel) && step->mapping.depth > 1;
}

bool defers_stores(const Step *step)
{
    return step->kind == STEP_PRODUCT && step->product.implementation->defers_stores;
}

bool preloads(const Step *step)
{
    return !step->region && step_has_epilogue(step) && !defers_stores(step);
}

bool hands_back(const Step *step, const Result *result)
{
    if (step->kind == STEP_PRODUCT)
        return defers_stores(step);
    return kernel_reduces(&step->kernel) ? !step_has_effect(step) || result_reduces(result)
                                         : maps_deeply(step);
}

bool visits_live_rows_only(const Step *step)
{
    bool only = !step->region && (step->kernel.reduction.over_batch || maps_deeply(step));
    VEC_EACH (result, step->kernel.results)
        only &= result_reduces(result) || maps_deeply(step);
    return only;
}

/* How the results of a reduction are cut into parts. */
static Partition reduced_partition(const Step *step)
{
    const Reduction *reduction = &step->kernel.reduction;
    Partition partition = step->mapping.partition;
    if (partition.parts > 1 && reduction->inner % (partition.parts * partition.span))
        partition.span /= reduction->extent;
    return partition;
}

/* Defines `name(row, j, values)`, which stores the results that `element` hands back: either those
 * that are reduced, or those that are not. Returns their number. */
static int emit_storer(StepWriter *w, const char *name, bool reduced)
{
    const Kernel *kernel = &w->step->kernel;
    text_printf(&w->body, "    auto %s = [&](int row, int j, auto *values) {\n", name);
    emit_place_in_row(&w->body, w->step,
                      reduced ? reduced_partition(w->step) : w->step->mapping.partition);
    VEC_EACH (result, kernel->results)
        if (hands_back(w->step, result) && result_reduces(result) == reduced && !result->via)
            emit_store(w, &w->body, result->buffer,
                       arena_format(w->arena, "values[%d]", kernel_result_number(kernel, result)));
    text_puts(&w->body, "    };\n");
    return kernel_count_results(kernel, reduced);
}

/* The last arguments of a template that has a workspace, and the end of its call. */
static void emit_workspace(StepWriter *w)
{
    const Mapping *mapping = &w->step->mapping;
    if (mapping->workspace)
        text_printf(&w->body, ", %s", emit_pointer(w, mapping->workspace));
    if (mapping->counters)
        text_printf(
            &w->body, ", %s",
            emit_memory_pointer(w, "unsigned",
                                w->map->counters + mapping->counter * (int64_t)sizeof(unsigned)));
    text_puts(&w->body, ");\n");
}

static void emit_map(StepWriter *w)
{
    const Step *step = w->step;
    const char *sizes = arena_format(w->arena, "%d, %" PRId64 ", %d", step_rows(w->plan, step),
                                     step_elements(step), step->mapping.lanes);
    if (!maps_deeply(step)) {
        text_printf(&w->body, "    map<%s>(thread, element);\n", sizes);
        return;
    }
    int results = emit_storer(w, "finish", false);
    text_printf(&w->body, "    map_%s<%s, %d, %d>(thread, %selement, finish);\n",
                step->region ? "deeply" : "rows", sizes, step->mapping.depth, results,
                step->region ? "" : "c.live, ");
}

static void emit_reduction(StepWriter *w)
{
    const Teams *teams = &w->step->mapping.teams;
    uint64_t largest = 0;
    int results = emit_storer(w, "finish", true);
    emit_storer(w, "keep", false);
    VEC_EACH (result, w->step->kernel.results)
        if (result->kind == RESULT_LARGEST)
            largest |= (uint64_t)1 << kernel_result_number(&w->step->kernel, result);
    const char *rows =
        visits_live_rows_only(w->step)
            ? "c.live"
            : arena_format(w->arena, "%d", teams->reduction.over_batch ? teams->rows : 1);
    text_printf(&w->body, "    reduce<%s>(thread, %s, element, finish, keep",
                teams_type(w->arena, teams, results, largest), rows);
    emit_workspace(w);
}

static void emit_product(StepWriter *w)
{
    const Product *product = &w->step->product;
    const char *epilogue = preloads(w->step) ? "preload, wait, element" : "element";
    if (step_has_epilogue(w->step))
        emit_element(w);
    if (product->implementation->defers_stores)
        epilogue =
            arena_format(w->arena, "deferred<%d>(element, keep)", emit_storer(w, "keep", false));
    text_puts(&w->body, "    ");
    product->implementation->call(&w->body, w->plan, w->step);
    if (product->implementation->stream)
        text_printf(&w->body, ", %s", emit_stream(w, product->implementation->stream(product)));
    for (int i = 0; i < product_arity(product); i++)
        text_printf(&w->body, ", %s", emit_pointer(w, product->in[i]));
    if (product->implementation->may_unpool && !product->unpools)
        text_puts(&w->body, ", nullptr");
    if (step_has_epilogue(w->step))
        text_printf(&w->body, ", %s", epilogue);
    else
        text_printf(&w->body, ", %s", emit_pointer(w, product->out));
    for (const int *more = product->more; more < product->more + op_result_count(product->op) - 1;
         more++)
        text_printf(&w->body, ", %s", *more < 0 ? "nullptr" : emit_pointer(w, *more));
    if (step_sums_columns(w->step))
        text_printf(&w->body, ", %s", emit_pointer(w, product->more[0]));
    emit_workspace(w);
}

void emit_step(StepWriter *w)
{
    const Step *step = w->step;
    w->parameters = w->pointers = w->body = (Text){.arena = w->arena};
    w->names = (Table){.arena = w->arena};
    /* A product in a grid waits by itself, once it has loaded what it can. */
    if (!step->region && !preloads(step) &&
        !(defers_stores(step) && step->product.implementation->waits_itself))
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
