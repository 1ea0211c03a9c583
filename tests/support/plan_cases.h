/* Tables of models that each take a particular path through a GPU's plan. The plan is checked too,
 * so that no row can quietly stop covering what it is for. */
#pragma once

#include "compile/plan.h"
#include "support/programs.h"

typedef struct {
    const char *why, *layers;
    Field x;
    int batch_size;
    bool (*takes_path)(const Plan *plan);
    Engine engine;
    int block_rows, shared_kib, processors; /* 0 for the card's own */
    int tf32_kib;                           /* in place of shared_kib, for that precision */
} PlanCase;

/* Parts of `layers`. */
#define DENSE(units) "{type: dense, units: " #units ", activation: tanh}, "
#define CONV(filters, options)                                                                     \
    "{type: conv, filters: " #filters ", " options ", activation: tanh}, "
#define SAME "kernel: 3, padding: same"
#define NORM "{type: batch_norm, activation: tanh}, "
#define PLAIN(type, size) "{type: " type ", " size ", bias: false}, "
#define POOLED(filters, kernel, size)                                                              \
    "{type: conv, filters: " #filters ", kernel: " #kernel                                         \
    ", padding: 1}, {type: max_pool, size: " size "}, tanh, "
#define POOLS POOLED(20, 3, "2") POOLED(40, 2, "[1, 2]") POOLED(6, 3, "[2, 1]") "flatten, "

/* Both are for tf32 and bf16. The first needs no GPU. */
void plan_cases_check_paths(Arena *arena, const PlanCase *cases, int count);
void plan_cases_check_results(Arena *arena, const PlanCase *cases, int count, TestDevice device);
