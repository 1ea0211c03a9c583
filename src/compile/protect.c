/* A graph reads the state as it was when the graph began, and assignments run in the last wave. So
 * that wave may read an assigned slot only at the very element that the same kernel assigns. Any
 * other read, as in a swap or a transpose, goes to a copy made in a wave before all the others. */
#include "compile/kernel.h"
#include "compile/passes.h"

static Step copy_step(Compiler *c, const Step *reader, int from, int to)
{
    int64_t count = shape_count(c->plan->buffers.items[from].shape);
    Step step = {
        .wave = -1, .kernel.count = count, .position = reader->position, .label = reader->label};
    Instr load = {INSTR_LOAD, .buffer = from, .index = index_element(&c->plan->indices, count)};
    VEC_PUSH(c->arena, step.kernel.instrs, load);
    VEC_PUSH(c->arena, step.kernel.results, (Result){RESULT_STORE, .buffer = to});
    return step;
}

/* For each slot, one more than the step that assigns it; 0 if none does. */
static int *find_assigners(const Compiler *c)
{
    const Plan *plan = c->plan;
    int *assigners = ARENA_ARRAY(c->scratch, int, plan->graph->state->slots.count);
    for (int i = 0; i < plan->steps.count; i++)
        VEC_EACH (result, plan->steps.items[i].kernel.results)
            if (result->kind == RESULT_ASSIGN)
                assigners[plan->buffers.items[result->buffer].slot] = i + 1;
    return assigners;
}

void pass_protect_state(Compiler *c)
{
    Plan *plan = c->plan;
    const int *assigners = find_assigners(c);
    Table copies = {.arena = c->scratch};
    int count = plan->steps.count;
    for (int i = 0; i < count; i++) {
        Step step = plan->steps.items[i];
        if (!step_has_effect(&step))
            continue;
        VEC_EACH (instr, step.kernel.instrs) {
            if (!instr_reads_buffer(instr))
                continue;
            Buffer buffer = plan->buffers.items[instr->buffer];
            if (buffer.space != SPACE_STATE || !assigners[buffer.slot] ||
                (assigners[buffer.slot] == i + 1 &&
                 instr_loads_in_place(plan, &step.kernel, instr)))
                continue;
            int copy = table_intern(&copies, &buffer.slot, sizeof(int), plan->buffers.count);
            if (copy == plan->buffers.count) {
                compiler_add_buffer(c, (Buffer){SPACE_SCRATCH, .shape = buffer.shape});
                VEC_PUSH(c->arena, plan->steps, copy_step(c, &step, instr->buffer, copy));
            }
            instr->buffer = copy;
        }
    }
    if (plan->steps.count == count)
        return;
    VEC_EACH (step, plan->steps)
        step->wave++;
    plan_sort_steps(c);
}
