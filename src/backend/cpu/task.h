/* Tasks: a Plan's steps in the form that the CPU runs, each able to do a few rows at a time.
 *
 * A batch is cut into shards of consecutive rows. One thread does a shard, a chunk of rows at a
 * time. A sum over the batch is kept apart for each shard, and a later task adds those up in order.
 * The cuts depend on the plan alone, which is why results do not depend on the threads. */
#pragma once

#include "backend/backend.h"
#include "backend/cpu/simd.h"

/* The most pieces that one task is cut into, and so the most threads that can share it. */
enum { MAX_PIECES = 32 };

typedef enum {
    CELL_WHOLE,     /* `floats` in all */
    CELL_PER_ROW,   /* `floats` for each row */
    CELL_PER_SHARD, /* `floats` for each shard */
} CellKind;

/* A value in memory. A scratch cell has one writer, and is placed anew by the schedule. */
typedef struct {
    Space space;
    Storage storage;
    CellKind kind;
    int64_t floats;
    int64_t offset; /* in floats; a field's column; a meter's number */
    bool local;     /* only a chunk's rows exist, in the memory of the thread that has the chunk */
    bool partner;   /* as in Buffer */
    int shard_rows; /* of its writer */
    double density; /* a guess at the share of its elements that are not zero */
} Cell;

/* What one thread needs to run a task. */
typedef struct {
    const Simd *simd;
    const Cell *cells;
    float *scratch, *state, *literals;
    float *local;
    void *workspace; /* holds nothing from one task to the next */

    World *world;
    const SampleSet *set;
    uint32_t *samples; /* for each live row */
    const Cursor *cursor;
    Batch batch;
    double *meters;
    bool trains; /* the graph has assignments */
    bool frozen; /* an earlier batch diverged */
    _Atomic bool *diverged;

    int row, rows; /* the chunk */
    int shard;
    bool opens_shard;
    int part;
} Frame;

/* Where the chunk's rows, or the shard's sums, begin. Not for fields and meters. */
static inline float *frame_cell(const Frame *frame, int cell)
{
    const Cell *c = &frame->cells[cell];
    if (c->local)
        return frame->local + c->offset;
    float *base = c->space == SPACE_SCRATCH ? frame->scratch
                  : c->space == SPACE_STATE ? frame->state
                                            : frame->literals;
    int before = c->kind == CELL_PER_ROW     ? frame->row
                 : c->kind == CELL_PER_SHARD ? frame->shard
                                             : 0;
    return base + c->offset + before * c->floats;
}

typedef struct Task Task;

/* What tasks share while they make their tables. */
typedef struct {
    Arena *arena;
    const IndexPool *indices;
    Table known;
    VEC(void *) tables;
} Tables;

struct Task {
    /* Makes the tables for chunks of up to `rows` rows; false if memory ran out. May be NULL. */
    bool (*prepare)(Task *task, Tables *tables, int rows);
    void (*run)(const Task *task, const Frame *frame);
    void *detail;
    VEC(int) reads, writes; /* cells */
    int step;               /* of the plan */

    bool all_reduces; /* when its stage ends, what it wrote is summed over the ranks */
    bool batched;
    /* 0 for a batched task that can take any chunk, and so can run straight after another on the
     * same rows. Otherwise it runs by itself, and wants so many rows at a time. */
    int solo_rows;
    int parts;     /* pieces, other than shards, that can run at once; 1 unless it runs by itself */
    double cycles; /* a guess, for one row if it is batched */
    int64_t workspace_bytes, workspace_bytes_per_row;
};

typedef struct {
    Arena *arena;
    const Plan *plan;
    const Simd *simd;
    int batch_size;
    VEC(Cell) cells;
    VEC(Task) tasks;
    Table known; /* from a buffer, or a state slot, to its cell */
} TaskList;

/* The cell for one of the plan's buffers. */
int tasks_cell(TaskList *list, int buffer);
int tasks_new_cell(TaskList *list, CellKind kind, int64_t floats);
/* Adds a task, which also reads `from` and writes `to`. */
void tasks_add_simple(TaskList *list, Task task, int from, int to);

/* 0, step, 2 * step and so on: Multiply's offsets for an operand that has a fixed stride. */
const int64_t *spaced_offsets(Arena *arena, int64_t count, int64_t step);
/* One of so many equal shares of the terms. Run in order, they make the whole product. */
Multiply multiply_share(Multiply whole, int64_t number, int64_t shares);
/* Runs the loop on a few hundred terms at a time. */
void multiply_in_blocks(MultiplyLoop *multiply, Multiply whole);

/* Adds the later shards of a CELL_PER_SHARD into the first, over `count` floats from `first`, and
 * returns where those are. */
const float *frame_sum_shards(const Frame *frame, int cell, int64_t first, int64_t count);
/* A new CELL_PER_SHARD for a task to sum into. Once that task is added, tasks_add_total adds the
 * task that fills `total` from it. */
int tasks_new_partial(TaskList *list, int total);
void tasks_add_total(TaskList *list, int partial, int total);

/* Each adds the tasks of one step. */
void kernel_add_tasks(TaskList *list, const Kernel *kernel);
void product_add_tasks(TaskList *list, const Product *product);
