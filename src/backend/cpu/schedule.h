/* The order in which tasks run, and where their values lie.
 *
 * Tasks that work row by row are gathered into groups, and a thread takes each chunk through its
 * whole group while the chunk is in cache. For a small network one group is the whole forward and
 * backward pass, and its activations never exist for more than a few rows. */
#pragma once

#include "backend/cpu/task.h"

typedef struct {
    Task *tasks;
    int task_count;
    int stage;
    int shard_rows, chunk_rows; /* 1 for an unbatched task */
} Group;

/* One thread's work at a time. */
typedef struct {
    int group, shard, part;
} Piece;

/* Pieces that may run at once. */
typedef struct {
    VEC(Piece) pieces;
    VEC(int) all_reduced; /* cells */
    double cycles;
} Stage;

typedef struct {
    TaskList list; /* with its tasks in the order that they run */
    VEC(Group) groups;
    VEC(Stage) stages;
    int *outputs; /* for each of the graph's outputs, its cell */
    int64_t scratch_floats;
    int64_t local_floats, workspace_bytes; /* for each thread */
} Schedule;

/* Allocates nothing large, so it can be asked what another batch size would need. */
Schedule schedule_plan(Arena *arena, const Plan *plan, const Simd *simd, int batch_size);
/* Makes the tasks' tables. False if memory ran out. */
bool schedule_prepare(Schedule *schedule);

/* For schedule_plan: gives each group its chunk and each scratch cell its place. */
void schedule_place(Schedule *schedule);
