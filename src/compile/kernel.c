#include "compile/kernel.h"

#include "base/numbers.h"

int kernel_emit(KernelWriter *writer, Instr instr)
{
    Kernel *kernel = writer->kernel;
    int at = table_intern(&writer->known, &instr, sizeof instr, kernel->instrs.count);
    if (at == kernel->instrs.count)
        VEC_PUSH(writer->known.arena, kernel->instrs, instr);
    return at;
}

void kernel_prune(Kernel *kernel, Arena *scratch)
{
    Instr *instrs = kernel->instrs.items;
    bool *needed = ARENA_ARRAY(scratch, bool, kernel->instrs.count);
    VEC_EACH (result, kernel->results)
        needed[result->instr] = true;
    for (int at = kernel->instrs.count - 1; at >= 0; at--)
        for (int i = 0; needed[at] && i < instr_arity(&instrs[at]); i++)
            needed[instrs[at].arg[i]] = true;

    int *moved = ARENA_ARRAY(scratch, int, kernel->instrs.count);
    int kept = 0;
    for (int at = 0; at < kernel->instrs.count; at++) {
        if (!needed[at])
            continue;
        for (int i = 0; i < instr_arity(&instrs[at]); i++)
            instrs[at].arg[i] = moved[instrs[at].arg[i]];
        moved[at] = kept;
        instrs[kept++] = instrs[at];
    }
    kernel->instrs.count = kept;
    VEC_EACH (result, kernel->results)
        result->instr = moved[result->instr];
}

int instr_arity(const Instr *instr)
{
    return instr->kind == INSTR_SCALAR ? op_arity(instr->op)
                                       : instr->kind == INSTR_LOOKUP || instr->kind == INSTR_NARROW;
}

bool instr_reads_buffer(const Instr *instr)
{
    return instr->kind == INSTR_LOAD || instr->kind == INSTR_LOOKUP;
}

bool instr_loads_in_place(const Plan *plan, const Kernel *kernel, const Instr *instr)
{
    if (instr->kind != INSTR_LOAD)
        return false;
    Shape shape = plan->buffers.items[instr->buffer].shape;
    return shape.batched == kernel->batched && shape_count(shape) == kernel->count &&
           (kernel->count == 1 || index_node(&plan->indices, instr->index)->kind == INDEX_ELEMENT);
}

bool kernel_reduces(const Kernel *kernel)
{
    return kernel->reduction.extent > 0;
}

bool result_reduces(const Result *result)
{
    return result->kind == RESULT_SUM || result->kind == RESULT_LARGEST;
}

int product_arity(const Product *product)
{
    return op_arity(product->op) + (product->unpools || product->library_epilogue);
}

bool step_has_effect(const Step *step)
{
    VEC_EACH (result, step->kernel.results)
        if (result->kind == RESULT_ASSIGN || result->kind == RESULT_METER)
            return true;
    return false;
}

Accesses step_reads(const Plan *plan, const Step *step, Arena *arena)
{
    Accesses reads = {0};
    for (int i = 0; step->kind == STEP_PRODUCT && i < product_arity(&step->product); i++)
        VEC_PUSH(arena, reads, (Access){.buffer = step->product.in[i]});
    VEC_EACH (instr, step->kernel.instrs)
        if (instr_reads_buffer(instr) && plan->buffers.items[instr->buffer].space != SPACE_REGISTER)
            VEC_PUSH(arena, reads,
                     (Access){instr->buffer, instr_loads_in_place(plan, &step->kernel, instr)});
    return reads;
}

Accesses step_writes(const Step *step, Arena *arena)
{
    Accesses writes = {0};
    if (step->kind == STEP_PRODUCT && step->kernel.results.count == 0)
        VEC_PUSH(arena, writes, (Access){.buffer = step->product.out});
    for (int i = 0; step->kind == STEP_PRODUCT && i < MAX_RESULTS - 1; i++)
        if (step->product.more[i] >= 0)
            VEC_PUSH(arena, writes, (Access){.buffer = step->product.more[i]});
    VEC_EACH (result, step->kernel.results)
        VEC_PUSH(arena, writes, (Access){result->buffer, !result_reduces(result)});
    return writes;
}

int *plan_writers(const Plan *plan, Arena *arena)
{
    int *writers = ARENA_ARRAY(arena, int, plan->buffers.count);
    for (int buffer = 0; buffer < plan->buffers.count; buffer++)
        writers[buffer] = -1;
    for (int step = 0; step < plan->steps.count; step++) {
        Accesses writes = step_writes(&plan->steps.items[step], arena);
        VEC_EACH (write, writes)
            if (plan->buffers.items[write->buffer].space != SPACE_STATE)
                writers[write->buffer] = step;
    }
    return writers;
}

int64_t plan_blocks(const Plan *plan)
{
    return ceil_div(plan->batch_size, plan->strategy.block_rows);
}

int64_t buffer_rows(const Plan *plan, const Buffer *buffer)
{
    if (!buffer->shape.batched)
        return 1;
    return (buffer->space == SPACE_SHARED ? 1 : plan_blocks(plan)) *
           (buffer->per_block ? 1 : plan->strategy.block_rows);
}

int64_t buffer_bytes(const Plan *plan, const Buffer *buffer)
{
    int64_t count = shape_count(buffer->shape);
    if (buffer->gap)
        count += count / buffer->line * buffer->gap;
    return count * storage_size(buffer->storage) * buffer_rows(plan, buffer);
}

static const Result *first_alike(const Kernel *kernel, const Result *result)
{
    const Result *first = kernel->results.items;
    while (first->kind != result->kind || first->instr != result->instr)
        first++;
    return first;
}

static int count_before(const Kernel *kernel, const Result *stop, bool reduced)
{
    int count = 0;
    for (const Result *result = kernel->results.items; result < stop; result++)
        count += result_reduces(result) == reduced && first_alike(kernel, result) == result;
    return count;
}

int kernel_result_number(const Kernel *kernel, const Result *result)
{
    return count_before(kernel, first_alike(kernel, result), result_reduces(result));
}

int kernel_count_results(const Kernel *kernel, bool reduced)
{
    return count_before(kernel, kernel->results.items + kernel->results.count, reduced);
}

int64_t instr_transposing_stride(const Plan *plan, const Kernel *kernel, const Instr *instr)
{
    int64_t count =
        instr->kind == INSTR_LOAD ? shape_count(plan->buffers.items[instr->buffer].shape) : 0;
    if (count != kernel->count || count < 2)
        return 0;
    int64_t stride = index_evaluate(&plan->indices, instr->index, 1) -
                     index_evaluate(&plan->indices, instr->index, 0);
    return stride > 1 && count % stride == 0 ? stride : 0;
}
