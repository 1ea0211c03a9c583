/* A Kernel, ready to be interpreted. Each instruction is applied to a whole tile of elements before
 * the next, which spreads the cost of dispatch and keeps every value in the first-level cache. */
#pragma once

#include "backend/cpu/task.h"

enum {
    TILE_FLOATS = 1024,
    TILE_BLOCKS = TILE_FLOATS / SIMD_BLOCK,
    /* With room for Simd.load to overshoot. And a load that is near a recent store, but for some
     * multiple of 4 KiB, is taken to depend on it. */
    REGISTER_FLOATS = TILE_FLOATS + 9 * SIMD_BLOCK,
};

/* Elements of a cell, counted from the start of the next tile. */
typedef struct {
    int cell;
    int32_t first, end;
} Prefetch;

typedef struct {
    const Instr *instr;
    MapLoop *loop;                 /* of a scalar op, or of the pattern whose root it is */
    int args[MAP_OPERANDS], arity; /* the ops that it reads */
    bool absorbed;                 /* it is computed within a later op's pattern */
    bool uniform;       /* the same for every element and row, so computed once, as one block */
    double density;     /* as in Cell */
    int64_t place;      /* of its register, in floats */
    int cell;           /* that it loads */
    int64_t row_stride; /* of that cell */
    int store;          /* a cell that it can be computed straight into, or -1 */
    bool may_alias;     /* a load may point at its source, and not copy it */
    IndexTable index;
    const int32_t *blocks; /* of a load that can be read block by block where it lies; or NULL */
    Prefetch ahead;
    const float *table; /* of an INSTR_INDEX: each element's value */
} TileOp;

/* The workspace holds the registers, the first of them spare, and then an Operand for each op. */
typedef struct {
    const Kernel *kernel;
    TileOp *ops;  /* one for each instruction */
    int *targets; /* for each result, its cell */

    VEC(int)
    streams; /* cells that it goes straight through, and that are unlikely to be in cache */
    const TileOp *given; /* a load whose values the caller gives; or NULL */

    int64_t register_floats;
    int64_t part_elements;
    int32_t tile_width;
} TileProgram;

/* Gives each op its operands, and each scalar op its loop: its own, or one of patterns.def, which
 * absorbs the ops beneath it. */
void kernel_choose_loops(Arena *arena, const Simd *simd, TileProgram *program);

/* A Task.run, whose detail is a TileProgram. */
void kernel_run(const Task *task, const Frame *frame);

/* If the task is a kernel that only assigns state, and loads `cell` in place, that load becomes its
 * given one. It must then be run by kernel_run_given. */
bool kernel_take_given(const TaskList *list, const Task *task, int cell);

/* The given load's values for some runs of elements. Run i begins at `first + i * stride`. */
typedef struct {
    Lines values;
    int64_t first, stride;
    bool is_prefetched; /* the streams' elements are */
} Given;

/* Runs the kernel on those elements alone. */
void kernel_run_given(const Task *task, const Frame *frame, const Given *given);
