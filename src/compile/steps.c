/* One step for each result. Each has a kernel of its own, until pass_fuse merges them. */
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"
#include "ir/build.h"

static Kernel loop_over(Shape shape)
{
    return (Kernel){.count = shape_count(shape), .batched = shape.batched};
}

/* Has the epilogue store one of the product's results. Returns the register that it comes in. */
static int store_result(Compiler *c, Step *step, Value value, int number)
{
    Buffer source = {SPACE_REGISTER, .shape = ir_shape(c->graph, value), .offset = number};
    Instr load = {INSTR_LOAD, .buffer = compiler_add_buffer(c, source),
                  .index = index_element(&c->plan->indices, step->kernel.count)};
    VEC_PUSH(c->scratch, step->kernel.results,
             (Result){RESULT_STORE, step->kernel.instrs.count, .buffer = c->buffer_of[value]});
    VEC_PUSH(c->scratch, step->kernel.instrs, load);
    return load.buffer;
}

static void make_product(Compiler *c, Step *step, Value value)
{
    const Node *node = graph_node(c->graph, value);
    step->kind = STEP_PRODUCT;
    step->product = *compiler_product(c, value);
    for (int i = 0; i < MAX_INPUTS; i++)
        step->product.in[i] = c->buffer_of[node->in[i]];
    for (int i = 0; i < MAX_RESULTS - 1; i++)
        step->product.more[i] = -1;
    step->product.out = c->buffer_of[value];
    if (!step_has_epilogue(step))
        return;
    step->kernel = loop_over(node->shape);
    step->kernel.per_block = c->per_block[value];
    step->product.out = store_result(c, step, value, 0);
}

static void make_kernel(Compiler *c, Step *step, Value value)
{
    const Node *node = graph_node(c->graph, value);
    bool reduces = op_kind(node->op) == OP_KIND_REDUCTION && !reduction_is_unrolled(c->graph, node);
    Shape shape = ir_shape(c->graph, reduces ? node->in[0] : value);
    step->kernel = loop_over(shape);
    step->kernel.per_block = c->per_block[reduces ? node->in[0] : value];
    Result result = {RESULT_STORE, .buffer = c->buffer_of[value]};
    result.instr = translate_element(c, &step->kernel, reduces ? node->in[0] : value, !reduces);
    if (reduces) {
        int first = node->as.axes.first;
        int after = first + node->as.axes.count;
        result.kind = node->op == OP_LARGEST ? RESULT_LARGEST : RESULT_SUM;
        step->kernel.reduction =
            (Reduction){shape_span(shape, 0, first), shape_span(shape, first, after - first),
                        shape_span(shape, after, shape.rank - after), node->op == OP_BATCH_SUM,
                        node->op == OP_BATCH_SUM && node->shape.batched};
    }
    VEC_PUSH(c->scratch, step->kernel.results, result);
}

static Step step_for(const Compiler *c, Value value)
{
    const Node *node = graph_node(c->graph, value);
    return (Step){.position = node->position, .label = node->label ? node->label : ""};
}

static void add_effect(Compiler *c, ResultKind kind, Value value, Buffer destination)
{
    Step step = step_for(c, value);
    step.kernel = loop_over(destination.shape);
    Result result = {kind, translate_element(c, &step.kernel, value, false),
                     .buffer = compiler_add_buffer(c, destination)};
    VEC_PUSH(c->scratch, step.kernel.results, result);
    VEC_PUSH(c->scratch, c->plan->steps, step);
}

/* A value that the graph needs may still never be loaded, as when a slice leaves out one part of a
 * concatenation. */
static void drop_unread_steps(Compiler *c)
{
    Plan *plan = c->plan;
    bool *is_read = ARENA_ARRAY(c->scratch, bool, plan->buffers.count);
    for (int i = 0; i < plan->graph->outputs.count; i++)
        is_read[plan->outputs[i]] = true;
    int first = plan->steps.count;
    for (int i = plan->steps.count - 1; i >= 0; i--) {
        Step *step = &plan->steps.items[i];
        Accesses writes = step_writes(step, c->scratch);
        bool needed = step_has_effect(step);
        VEC_EACH (write, writes)
            needed |= is_read[write->buffer];
        if (!needed)
            continue;
        Accesses reads = step_reads(plan, step, c->scratch);
        VEC_EACH (read, reads)
            is_read[read->buffer] = true;
        plan->steps.items[--first] = *step;
    }
    if (first > 0) {
        plan->steps.items += first;
        plan->steps.capacity = plan->steps.count -= first;
    }
}

void pass_make_steps(Compiler *c)
{
    const Graph *g = c->graph;
    int *step_of = ARENA_ARRAY(c->scratch, int, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        int buffer = c->buffer_of[value];
        if (buffer < 0 || c->plan->buffers.items[buffer].space != SPACE_SCRATCH)
            continue;
        if (node->op == OP_RESULT) {
            Step *product = &c->plan->steps.items[step_of[node->in[0]]];
            if (step_has_epilogue(product))
                store_result(c, product, value, node->as.result);
            else
                product->product.more[node->as.result - 1] = buffer;
            continue;
        }
        step_of[value] = c->plan->steps.count;
        Step step = step_for(c, value);
        (compiler_product(c, value) ? make_product : make_kernel)(c, &step, value);
        VEC_PUSH(c->scratch, c->plan->steps, step);
    }
    VEC_EACH (assignment, g->assignments)
        add_effect(c, RESULT_ASSIGN, assignment->value,
                   compiler_state_buffer(c, assignment->slot, STORAGE_F32));
    for (int i = 0; i < g->meters.count; i++)
        add_effect(c, RESULT_METER, g->meters.items[i].value,
                   (Buffer){SPACE_METER, .offset = i * (int64_t)sizeof(double)});
    for (int i = 0; i < g->outputs.count; i++)
        c->plan->outputs[i] = c->buffer_of[g->outputs.items[i].value];
    drop_unread_steps(c);
}
