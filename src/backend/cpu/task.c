#include "backend/cpu/task.h"

#include "base/numbers.h"

#include <string.h>

enum {
    TOTAL_PART_FLOATS = 4096,
    BLOCK_TERMS = 288, /* so that a block of one panel stays in the first-level cache */
};

int tasks_cell(TaskList *list, int buffer)
{
    const Buffer *b = &list->plan->buffers.items[buffer];
    /* A slot is read through one buffer and assigned through another. */
    int key[] = {b->space, b->space == SPACE_STATE ? b->slot : buffer};
    int cell = table_intern(&list->known, key, sizeof key, list->cells.count);
    int unit = b->space == SPACE_FIELD   ? 1
               : b->space == SPACE_METER ? sizeof(double)
                                         : sizeof(float);
    if (cell == list->cells.count)
        VEC_PUSH(list->arena, list->cells,
                 (Cell){.space = b->space,
                        .storage = b->storage,
                        .kind = b->shape.batched ? CELL_PER_ROW : CELL_WHOLE,
                        .floats = shape_count(b->shape),
                        .offset = b->offset / unit,
                        .partner = b->partner,
                        .density = 1});
    return cell;
}

int tasks_new_cell(TaskList *list, CellKind kind, int64_t floats)
{
    VEC_PUSH(list->arena, list->cells,
             (Cell){.space = SPACE_SCRATCH, .kind = kind, .floats = floats});
    return list->cells.count - 1;
}

void tasks_add_simple(TaskList *list, Task task, int from, int to)
{
    VEC_PUSH(list->arena, task.reads, from);
    VEC_PUSH(list->arena, task.writes, to);
    VEC_PUSH(list->arena, list->tasks, task);
}

const int64_t *spaced_offsets(Arena *arena, int64_t count, int64_t step)
{
    int64_t *table = ARENA_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        table[i] = i * step;
    return table;
}

Multiply multiply_share(Multiply whole, int64_t number, int64_t shares)
{
    int64_t first = whole.terms * number / shares;
    Multiply share = whole;
    share.terms = whole.terms * (number + 1) / shares - first;
    share.a_terms += first;
    share.b += first * whole.b_stride;
    share.accumulate |= number > 0;
    return share;
}

void multiply_in_blocks(MultiplyLoop *multiply, Multiply whole)
{
    if (whole.terms <= BLOCK_TERMS) {
        multiply(&whole);
        return;
    }
    int64_t blocks = ceil_div(whole.terms, BLOCK_TERMS);
    for (int64_t i = 0; i < blocks; i++) {
        Multiply block = multiply_share(whole, i, blocks);
        multiply(&block);
    }
}

const float *frame_sum_shards(const Frame *frame, int cell, int64_t first, int64_t count)
{
    const Cell *c = &frame->cells[cell];
    float *sums = frame_cell(frame, cell) + first;
    int64_t shards = ceil_div(frame->batch.live, c->shard_rows);
    for (int64_t shard = 1; shard < shards; shard++)
        frame->simd->sum(sums, sums + shard * c->floats, 1, count, count);
    return sums;
}

int tasks_new_partial(TaskList *list, int total)
{
    /* Whole cache lines, so that no two threads write to one. */
    return tasks_new_cell(list, CELL_PER_SHARD,
                          round_up(list->cells.items[total].floats, SIMD_BLOCK));
}

static void run_total(const Task *task, const Frame *frame)
{
    int total = task->writes.items[0];
    int64_t floats = frame->cells[total].floats;
    int64_t first = floats * frame->part / task->parts;
    int64_t count = floats * (frame->part + 1) / task->parts - first;
    memcpy(frame_cell(frame, total) + first,
           frame_sum_shards(frame, task->reads.items[0], first, count),
           (size_t)count * sizeof(float));
}

void tasks_add_total(TaskList *list, int partial, int total)
{
    int64_t floats = list->cells.items[total].floats;
    Task task = {.run = run_total,
                 .parts = (int)min64(ceil_div(floats, TOTAL_PART_FLOATS), MAX_PIECES),
                 .cycles = 4.0 * (double)floats};
    tasks_add_simple(list, task, partial, total);
}
