#include "backend/cpu/schedule.h"

#include "backend/cpu/dense.h"
#include "base/numbers.h"

#include <stdlib.h>

enum {
    TASK_CYCLES = 200,             /* to start a task on a chunk */
    SHARD_CYCLES = 4000,           /* to hand a shard to a thread */
    PARTIAL_CYCLES = 3,            /* to write one of a shard's sums, and to read it back */
    MAX_PARTIAL_FLOATS = 32 << 20, /* of one group's sums, over all its shards */
};

/* Time runs in rounds. In each, the tasks that run by themselves come first, level by level, and
 * then one group of all the row-by-row tasks that are ready. A Moment is ROUND times the round,
 * plus the level. That group has the last level, ROUND - 1. */
typedef int64_t Moment;
static const Moment ROUND = (Moment)1 << 32;

typedef struct {
    Moment moment;
    int task;
} Turn;

/* When a cell may be read by any task, read by a row-by-row one, and overwritten. */
typedef struct {
    Moment whole, rows, unread;
} Readiness;

static bool is_rowwise(const Task *task)
{
    return task->batched && !task->solo_rows;
}

static Moment earliest_moment(const Task *task, const Cell *cells, Readiness *ready)
{
    Moment moment = 0;
    VEC_EACH (cell, task->reads)
        moment = max64(moment, is_rowwise(task) ? ready[*cell].rows : ready[*cell].whole);
    VEC_EACH (cell, task->writes)
        moment = max64(moment, max64(ready[*cell].unread, ready[*cell].whole));
    if (is_rowwise(task))
        moment |= ROUND - 1;
    VEC_EACH (cell, task->reads)
        ready[*cell].unread = max64(ready[*cell].unread, moment + 1);
    VEC_EACH (cell, task->writes) {
        ready[*cell].whole = moment + 1;
        ready[*cell].rows = moment + !(is_rowwise(task) && cells[*cell].kind == CELL_PER_ROW);
    }
    return moment;
}

static int compare_turns(const void *left, const void *right)
{
    const Turn *a = left;
    const Turn *b = right;
    return a->moment != b->moment ? (a->moment > b->moment ? 1 : -1) : a->task - b->task;
}

/* Sorts the tasks, and returns when each then runs. */
static const Turn *order_tasks(TaskList *list)
{
    int count = list->tasks.count;
    Readiness *ready = ARENA_ARRAY(list->arena, Readiness, list->cells.count);
    Turn *turns = ARENA_ARRAY(list->arena, Turn, count);
    for (int i = 0; i < count; i++)
        turns[i] = (Turn){earliest_moment(&list->tasks.items[i], list->cells.items, ready), i};
    qsort(turns, (size_t)count, sizeof(Turn), compare_turns);
    const Task *unsorted = arena_copy(list->arena, list->tasks.items, (size_t)count * sizeof(Task));
    for (int i = 0; i < count; i++)
        list->tasks.items[i] = unsorted[turns[i].task];
    return turns;
}

static double group_cycles(const Group *group)
{
    double cycles = 0;
    for (int i = 0; i < group->task_count; i++)
        cycles += group->tasks[i].cycles;
    return cycles;
}

/* As many as are worth their fixed costs. A power of two shares out evenly over most machines. */
static int count_shards(const TaskList *list, const Group *group)
{
    int64_t partial_floats = 0;
    for (int i = 0; i < group->task_count; i++)
        VEC_EACH (cell, group->tasks[i].writes)
            if (list->cells.items[*cell].kind == CELL_PER_SHARD)
                partial_floats += list->cells.items[*cell].floats;
    double fixed = SHARD_CYCLES + (double)TASK_CYCLES * group->task_count +
                   PARTIAL_CYCLES * (double)partial_floats;
    double worthwhile = group_cycles(group) * list->batch_size / (4 * fixed);
    int64_t most = min64(MAX_PIECES / group->tasks->parts,
                         list->batch_size / max64(1, group->tasks->solo_rows));
    int shards = 1;
    while (shards * 2 <= most && shards * 2 <= worthwhile &&
           partial_floats * shards * 2 <= MAX_PARTIAL_FLOATS)
        shards *= 2;
    return shards;
}

static void add_group(Schedule *schedule, Stage *stage, Group group)
{
    TaskList *list = &schedule->list;
    int rows = group.tasks->batched ? list->batch_size : 1;
    group.shard_rows = (int)ceil_div(rows, group.tasks->batched ? count_shards(list, &group) : 1);
    for (int shard = 0; shard < ceil_div(rows, group.shard_rows); shard++)
        for (int part = 0; part < group.tasks->parts; part++)
            VEC_PUSH(list->arena, stage->pieces, (Piece){schedule->groups.count, shard, part});
    if (group.tasks->all_reduces)
        VEC_PUSH(list->arena, stage->all_reduced, group.tasks->writes.items[0]);
    stage->cycles += rows * group_cycles(&group);
    VEC_PUSH(list->arena, schedule->groups, group);
}

Schedule schedule_plan(Arena *arena, const Plan *plan, const Simd *simd, int batch_size)
{
    Schedule schedule = {.list = {.arena = arena,
                                  .plan = plan,
                                  .simd = simd,
                                  .batch_size = batch_size,
                                  .known = {.arena = arena}}};
    TaskList *list = &schedule.list;
    VEC_EACH (step, plan->steps) {
        int first = list->tasks.count;
        if (step->kind == STEP_KERNEL)
            kernel_add_tasks(list, &step->kernel);
        else
            product_add_tasks(list, &step->product);
        for (int i = first; i < list->tasks.count; i++)
            list->tasks.items[i].step = (int)(step - plan->steps.items);
    }
    schedule.outputs = ARENA_ARRAY(arena, int, plan->graph->outputs.count);
    for (int i = 0; i < plan->graph->outputs.count; i++)
        schedule.outputs[i] = tasks_cell(list, plan->outputs[i]);

    dense_join_updates(list);
    const Turn *turns = order_tasks(list);
    for (int first = 0, end = 0; first < list->tasks.count; first = end) {
        Task *task = &list->tasks.items[first];
        end = first + 1;
        while (is_rowwise(task) && end < list->tasks.count &&
               turns[end].moment == turns[first].moment)
            end++;
        if (first == 0 || turns[first].moment != turns[first - 1].moment)
            VEC_PUSH(arena, schedule.stages, (Stage){0});
        add_group(&schedule, &schedule.stages.items[schedule.stages.count - 1],
                  (Group){task, end - first, .stage = schedule.stages.count - 1});
    }
    schedule_place(&schedule);
    return schedule;
}

bool schedule_prepare(Schedule *schedule)
{
    Arena *arena = schedule->list.arena;
    Tables tables = {
        .arena = arena, .indices = &schedule->list.plan->indices, .known = {.arena = arena}};
    VEC_EACH (group, schedule->groups)
        for (Task *task = group->tasks; task < group->tasks + group->task_count; task++)
            if (task->prepare && !task->prepare(task, &tables, group->chunk_rows))
                return false;
    return true;
}
