/* Placing cells. The plan's own places will not do: they assume that a step has finished with every
 * row before the next begins. */
#include "backend/cpu/schedule.h"

#include "base/numbers.h"
#include "compile/lifetimes.h"

#include <limits.h>

/* Of a chunk's local cells, to suit the second-level cache. */
enum { CHUNK_FLOATS = 48 << 10 };

/* More than any machine has, and far enough from overflow to be summed. */
static const int64_t TOO_MANY_FLOATS = (int64_t)1 << 44;

/* Each cell's life, in tasks. Throughout this file a Lifetime's `bytes` count floats. */
static Lifetime *trace_lives(const Schedule *schedule)
{
    const TaskList *list = &schedule->list;
    Lifetime *lives = ARENA_ARRAY(list->arena, Lifetime, list->cells.count);
    for (int i = 0; i < list->tasks.count; i++) {
        VEC_EACH (cell, list->tasks.items[i].reads)
            lives[*cell].last = i;
        VEC_EACH (cell, list->tasks.items[i].writes)
            lives[*cell].first = lives[*cell].last = i;
    }
    for (int i = 0; i < list->plan->graph->outputs.count; i++)
        lives[schedule->outputs[i]].last = list->tasks.count;
    return lives;
}

/* Lays out one row of the cells that never leave the group, and then scales that to the chunk. */
static void place_locals(Schedule *schedule, Group *group, const Lifetime *lives)
{
    TaskList *list = &schedule->list;
    const Task *end = group->tasks + group->task_count;
    VEC(Cell *) cells = {0};
    VEC(Lifetime) locals = {0};
    for (const Task *task = group->tasks; task < end; task++) {
        VEC_EACH (number, task->writes) {
            Cell *cell = &list->cells.items[*number];
            Lifetime life = {lives[*number].first, lives[*number].last, .bytes = cell->floats};
            cell->shard_rows = group->shard_rows;
            cell->local = cell->kind == CELL_PER_ROW && life.last < end - list->tasks.items;
            if (cell->local) {
                VEC_PUSH(list->arena, cells, cell);
                VEC_PUSH(list->arena, locals, life);
            }
        }
    }
    int64_t floats = lifetimes_place(locals.items, locals.count, SIMD_BLOCK, list->arena);
    int64_t most = group->tasks->solo_rows ? 2 * (int64_t)group->tasks->solo_rows - 1
                                           : max64(1, CHUNK_FLOATS / max64(1, floats));
    int rows = (int)ceil_div(group->shard_rows, ceil_div(group->shard_rows, most));
    for (int i = 0; i < cells.count; i++)
        cells.items[i]->offset = locals.items[i].offset * rows;
    group->chunk_rows = rows;
    schedule->local_floats = max64(schedule->local_floats, floats * rows);
    for (const Task *task = group->tasks; task < end; task++)
        schedule->workspace_bytes =
            max64(schedule->workspace_bytes,
                  task->workspace_bytes + task->workspace_bytes_per_row * rows);
}

static int64_t shared_floats(const Cell *cell, int batch_size)
{
    if (cell->space != SPACE_SCRATCH || cell->local)
        return 0;
    int64_t copies = cell->kind == CELL_PER_ROW     ? batch_size
                     : cell->kind == CELL_PER_SHARD ? ceil_div(batch_size, cell->shard_rows)
                                                    : 1;
    return min64(cell->floats, TOO_MANY_FLOATS / copies) * copies;
}

void schedule_place(Schedule *schedule)
{
    TaskList *list = &schedule->list;
    Lifetime *lives = trace_lives(schedule);
    int *stage_of = ARENA_ARRAY(list->arena, int, list->tasks.count + 1);
    int task = 0;
    VEC_EACH (group, schedule->groups) {
        place_locals(schedule, group, lives);
        for (int i = 0; i < group->task_count; i++)
            stage_of[task++] = group->stage;
    }
    stage_of[task] = INT_MAX;

    for (int i = 0; i < list->cells.count; i++)
        lives[i] = (Lifetime){stage_of[lives[i].first], stage_of[lives[i].last],
                              .bytes = shared_floats(&list->cells.items[i], list->batch_size)};
    schedule->scratch_floats = lifetimes_place(lives, list->cells.count, SIMD_BLOCK, list->arena);
    for (int i = 0; i < list->cells.count; i++)
        if (lives[i].bytes)
            list->cells.items[i].offset = lives[i].offset;
}
