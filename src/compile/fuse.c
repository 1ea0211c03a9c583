/* Steps join into groups, and each group becomes one step. Two steps can share a kernel if they
 * loop over the same elements, and the later reads of the earlier only its own element, which then
 * stays in a register. There are three reasons to join, tried in this order:
 *
 *  1. All of a step's readers are in one group: it sinks into that group.
 *  2. A step waits only for steps that it could join: it rises into them, and saves a wave.
 *  3. Two steps of a wave read the same large buffer: together they read it once. */
#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

enum {
    MAX_GROUP_INSTRS = 1024,
    /* The limit for a kernel with less than a warp of work. So few threads run a long chain of
     * instructions slowly, while as separate steps of a resident block they run beside other
     * work. */
    MAX_NARROW_INSTRS = 128,
    SHORT_EPILOGUE_INSTRS = 8,
    MAX_GROUP_REDUCTIONS = 16, /* each takes registers, and up to 2 KiB of shared memory */
};

/* What the one kernel of a group would be like, as far as that decides what else may join it. */
typedef struct {
    int64_t count; /* 0 for a library's product, which joins nothing */
    bool batched, per_block, has_product, has_effect;
    bool sums_blocks;
    bool is_urgent; /* it must not wait for the effects, which run last */
    Reduction reduction;
    int reductions, instrs, most_instrs;
} Form;

/* A step, and the group of which it may be the root. */
typedef struct {
    Accesses reads;
    VEC(int) readers;
    bool forwards; /* whether every reader could take its result from a register */
    int parent;
    Form form;
    int wave;
    VEC(int) members; /* in order */
} Task;

typedef struct {
    Compiler *c;
    Plan *plan;
    Task *tasks;
    int count;
    const int *writers;
    bool *kept; /* for each buffer, whether it is read from outside its writer's group */
} Fuser;

static int root_of(Fuser *f, int task)
{
    while (f->tasks[task].parent != task)
        task = f->tasks[task].parent = f->tasks[f->tasks[task].parent].parent;
    return task;
}

static Task *group_of(Fuser *f, int task)
{
    return &f->tasks[root_of(f, task)];
}

static bool same_reduction(Reduction a, Reduction b)
{
    return a.outer == b.outer && a.extent == b.extent && a.inner == b.inner &&
           a.over_batch == b.over_batch && a.per_block == b.per_block;
}

/* A resident launch exchanges the sums of a batch's statistics side by side. If one of them took
 * the code that combines them all as its epilogue, it would have to wait for the others. So such a
 * sum takes only a short epilogue, unless that is the optimizer. */
static bool may_take_epilogue(Form product, Form other)
{
    return !product.sums_blocks || product.has_effect || other.has_effect ||
           product.instrs + other.instrs <= SHORT_EPILOGUE_INSTRS;
}

/* Widens `form` to take in `other`, if one kernel can be both. */
static bool form_join(Form *form, Form other)
{
    Reduction reduction = form->reduction.extent ? form->reduction : other.reduction;
    int products = form->has_product + other.has_product;
    if (!form->count || form->count != other.count || form->batched != other.batched ||
        form->per_block != other.per_block || form->instrs + other.instrs > form->most_instrs ||
        products + (reduction.extent > 0) > 1 ||
        ((form->is_urgent || other.is_urgent) && (form->has_effect || other.has_effect)) ||
        form->reductions + other.reductions > MAX_GROUP_REDUCTIONS ||
        !may_take_epilogue(*form, other) || !may_take_epilogue(other, *form) ||
        (other.reduction.extent && !same_reduction(reduction, other.reduction)))
        return false;
    form->reduction = reduction;
    form->has_product = products;
    form->sums_blocks |= other.sums_blocks;
    form->is_urgent |= other.is_urgent;
    form->has_effect |= other.has_effect;
    form->reductions += other.reductions;
    form->instrs += other.instrs;
    return true;
}

/* Joins the groups of all the tasks, or of none. The first one's root stays the root. */
static bool join(Fuser *f, const int *tasks, int count)
{
    Table seen = {.arena = f->c->scratch};
    int root = root_of(f, tasks[0]);
    Form form = f->tasks[root].form;
    for (int i = 1; i < count; i++) {
        int other = root_of(f, tasks[i]);
        if (other != root && table_intern(&seen, &other, sizeof other, i) == i &&
            !form_join(&form, f->tasks[other].form))
            return false;
    }
    for (int i = 1; i < count; i++)
        group_of(f, tasks[i])->parent = root;
    f->tasks[root].form = form;
    return true;
}

static bool can_forward(const Fuser *f, const Access *read)
{
    const Kernel *writer = &f->plan->steps.items[f->writers[read->buffer]].kernel;
    return read->in_place && writer->count && !kernel_reduces(writer);
}

static void find_tasks(Fuser *f)
{
    for (int i = 0; i < f->count; i++) {
        const Step *step = &f->plan->steps.items[i];
        const Kernel *kernel = &step->kernel;
        bool narrow = f->plan->strategy.resident && kernel->batched &&
                      kernel->count * f->plan->strategy.block_rows < WARP_THREADS;
        Form form = {kernel->count,
                     kernel->batched,
                     kernel->per_block,
                     step->kind == STEP_PRODUCT,
                     step_has_effect(step),
                     step_sums_blocks(step),
                     step_sums_blocks(step) && f->plan->saves_memory,
                     kernel->reduction,
                     kernel_reduces(kernel),
                     kernel->instrs.count,
                     narrow ? MAX_NARROW_INSTRS : MAX_GROUP_INSTRS};
        f->tasks[i] = (Task){step_reads(f->plan, step, f->c->scratch), .forwards = true,
                             .parent = i, .form = form};
        VEC_EACH (read, f->tasks[i].reads) {
            if (f->writers[read->buffer] < 0)
                continue;
            Task *writer = &f->tasks[f->writers[read->buffer]];
            writer->forwards &= can_forward(f, read);
            VEC_PUSH(f->c->scratch, writer->readers, i);
        }
    }
}

static bool is_gradient(const Fuser *f, int task)
{
    const Step *step = &f->plan->steps.items[task];
    return step_runs(step, RUNS_IN_GRID) && !step_sums_blocks(step) &&
           !f->plan->buffers.items[step->product.out].shape.batched;
}

/* Whether a reader of one weight gradient also waits for another, as the sum for a tied weight
 * does. As an epilogue it would make the two run in turn, where they could share a launch. */
static bool awaits_other_gradient(Fuser *f, int gradient, int reader)
{
    VEC_EACH (read, f->tasks[reader].reads) {
        int writer = f->writers[read->buffer];
        if (writer >= 0 && writer != gradient && is_gradient(f, gradient) && is_gradient(f, writer))
            return !group_of(f, reader)->form.has_effect;
    }
    return false;
}

/* Groups with effects count as one here, since they all run in the last wave. That is what makes
 * one kernel of an optimizer's several assignments. */
static void sink(Fuser *f)
{
    for (int i = f->count - 1; i >= 0; i--) {
        Task *task = &f->tasks[i];
        if (!task->forwards || task->readers.count == 0)
            continue;
        const Task *first = group_of(f, task->readers.items[0]);
        bool together = true;
        VEC_EACH (reader, task->readers)
            together &= (group_of(f, *reader) == first ||
                         (first->form.has_effect && group_of(f, *reader)->form.has_effect)) &&
                        !awaits_other_gradient(f, i, *reader);
        VEC_PUSH(f->c->scratch, task->readers, i);
        if (together)
            join(f, task->readers.items, task->readers.count);
    }
}

/* An effect that reads a slot joins the one that assigns it, so that the read comes first. */
static void join_assignments(Fuser *f)
{
    Table assigner = {.arena = f->c->scratch};
    for (int i = 0; i < f->count; i++)
        VEC_EACH (result, f->plan->steps.items[i].kernel.results)
            if (result->kind == RESULT_ASSIGN)
                table_intern(&assigner, &f->plan->buffers.items[result->buffer].slot, sizeof(int),
                             i);
    for (int i = 0; i < f->count; i++) {
        VEC_EACH (read, f->tasks[i].reads) {
            const Buffer *buffer = &f->plan->buffers.items[read->buffer];
            if (buffer->space != SPACE_STATE || !read->in_place || !group_of(f, i)->form.has_effect)
                continue;
            const int pair[] = {table_get(&assigner, &buffer->slot, sizeof(int)), i};
            if (pair[0] != TABLE_ABSENT)
                join(f, pair, 2);
        }
    }
}

static void list_members(Fuser *f)
{
    for (int i = 0; i < f->count; i++)
        f->tasks[i].members.count = 0;
    for (int i = 0; i < f->count; i++) {
        Task *group = group_of(f, i);
        VEC_PUSH(f->c->scratch, group->members, i);
    }
}

/* Puts the group in its earliest wave: that of the last groups it reads, if it can join them. */
static void rise(Fuser *f, int root)
{
    Task *group = &f->tasks[root];
    VEC(int) latest = {0};
    int wave = -1;
    bool forwards = false;
    VEC_EACH (member, group->members) {
        VEC_EACH (read, f->tasks[*member].reads) {
            int writer = f->writers[read->buffer];
            if (writer < 0 || root_of(f, writer) == root || group_of(f, writer)->wave < wave)
                continue;
            if (group_of(f, writer)->wave > wave) {
                wave = group_of(f, writer)->wave;
                latest.count = 0;
                forwards = true;
            }
            forwards &= can_forward(f, read);
            VEC_PUSH(f->c->scratch, latest, writer);
        }
    }
    VEC_PUSH(f->c->scratch, latest, root);
    if (!forwards || !join(f, latest.items, latest.count))
        group->wave = wave + 1;
}

/* After sinking, a group's root is its last member, so the roots are in an order that works. */
static void assign_waves(Fuser *f)
{
    list_members(f);
    int last = -1;
    for (int i = 0; i < f->count; i++) {
        if (f->tasks[i].members.count && !f->tasks[i].form.has_effect) {
            rise(f, i);
            last = (int)max64(last, group_of(f, i)->wave);
        }
    }
    for (int i = 0; i < f->count; i++)
        if (group_of(f, i)->form.has_effect)
            group_of(f, i)->wave = last + 1;
}

static void join_siblings(Fuser *f)
{
    Table first_reader = {.arena = f->c->scratch};
    for (int i = 0; i < f->count; i++) {
        VEC_EACH (read, f->tasks[i].reads) {
            const Task *group = group_of(f, i);
            Shape shape = f->plan->buffers.items[read->buffer].shape;
            if (group->form.has_product || shape.batched != group->form.batched ||
                shape_count(shape) < group->form.count)
                continue;
            const int64_t key[] = {group->wave, group->form.count, read->buffer};
            const int pair[] = {table_intern(&first_reader, key, sizeof key, i), i};
            join(f, pair, 2);
        }
    }
}

static void find_kept(Fuser *f)
{
    for (int i = 0; i < f->plan->graph->outputs.count; i++)
        f->kept[f->plan->outputs[i]] = true;
    for (int i = 0; i < f->count; i++)
        VEC_EACH (read, f->tasks[i].reads)
            if (f->writers[read->buffer] >= 0)
                f->kept[read->buffer] |= root_of(f, f->writers[read->buffer]) != root_of(f, i);
}

/* `stored` maps each buffer that the kernel has written so far to the instruction that it holds. */
static void append_kernel(Fuser *f, KernelWriter *writer, Table *stored, const Kernel *kernel)
{
    int *moved = ARENA_ARRAY(f->c->scratch, int, kernel->instrs.count);
    for (int at = 0; at < kernel->instrs.count; at++) {
        Instr instr = kernel->instrs.items[at];
        for (int i = 0; i < instr_arity(&instr); i++)
            instr.arg[i] = moved[instr.arg[i]];
        int value =
            instr.kind == INSTR_LOAD ? table_get(stored, &instr.buffer, sizeof(int)) : TABLE_ABSENT;
        moved[at] = value != TABLE_ABSENT ? value : kernel_emit(writer, instr);
    }
    VEC_EACH (result, kernel->results) {
        /* Readers inside the kernel must see the value rounded as those outside do, since one may
         * look for the maximum that another found. */
        int value = moved[result->instr];
        if (f->kept[result->buffer] &&
            f->plan->buffers.items[result->buffer].storage == STORAGE_BF16)
            value = kernel_emit(writer, (Instr){INSTR_NARROW, .arg = {value}});
        if (result->kind == RESULT_STORE)
            table_intern(stored, &result->buffer, sizeof(int), value);
        if (result->kind != RESULT_STORE || f->kept[result->buffer])
            VEC_PUSH(f->c->arena, writer->kernel->results,
                     (Result){result->kind, moved[result->instr], .buffer = result->buffer});
    }
}

static Step merge(Fuser *f, const Task *group)
{
    const Step *steps = f->plan->steps.items;
    Step step = steps[group->members.items[0]];
    VEC_EACH (member, group->members)
        if (steps[*member].kind == STEP_PRODUCT)
            step = steps[*member];
    step.wave = group->wave;
    step.kernel = (Kernel){group->form.count, group->form.batched, group->form.per_block,
                           .reduction = group->form.reduction};

    KernelWriter writer = {&step.kernel, {.arena = f->c->scratch}};
    Table stored = {.arena = f->c->scratch};
    VEC_EACH (member, group->members)
        append_kernel(f, &writer, &stored, &steps[*member].kernel);
    kernel_prune(&step.kernel, f->c->scratch);
    step.kernel.instrs.capacity = step.kernel.instrs.count;
    step.kernel.instrs.items = arena_copy(f->c->arena, step.kernel.instrs.items,
                                          (size_t)step.kernel.instrs.count * sizeof(Instr));
    return step;
}

void pass_fuse(Compiler *c)
{
    Plan *plan = c->plan;
    Fuser f = {c,
               plan,
               ARENA_ARRAY(c->scratch, Task, plan->steps.count),
               plan->steps.count,
               plan_writers(plan, c->scratch),
               ARENA_ARRAY(c->scratch, bool, plan->buffers.count)};
    find_tasks(&f);
    sink(&f);
    join_assignments(&f);
    assign_waves(&f);
    join_siblings(&f);

    list_members(&f);
    find_kept(&f);
    __typeof__(plan->steps) merged = {0};
    for (int i = 0; i < f.count; i++)
        if (f.tasks[i].members.count)
            VEC_PUSH(c->arena, merged, merge(&f, &f.tasks[i]));
    plan->steps = merged;
    plan_sort_steps(c);
}
