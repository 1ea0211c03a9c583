/* Writing and reading the scalar code of steps. */
#pragma once

#include "compile/plan.h"

/* Starts as {kernel, {.arena = arena}}. */
typedef struct {
    Kernel *kernel;
    Table known;
} KernelWriter;

/* Appends the instruction, or finds its equal. */
int kernel_emit(KernelWriter *writer, Instr instr);
/* Drops the instructions that no result needs. */
void kernel_prune(Kernel *kernel, Arena *scratch);

int instr_arity(const Instr *instr);
bool instr_reads_buffer(const Instr *instr);
/* Whether it loads the kernel's own element, of a buffer with the kernel's own extent. */
bool instr_loads_in_place(const Plan *plan, const Kernel *kernel, const Instr *instr);

/* If the load transposes, the distance between what it reads for neighbouring elements; else 0. */
int64_t instr_transposing_stride(const Plan *plan, const Kernel *kernel, const Instr *instr);
bool kernel_reduces(const Kernel *kernel);
bool result_reduces(const Result *result);
/* Results that differ only in their buffers are computed once. The distinct ones are numbered from
 * 0, those that are reduced apart from those that are not. These give a result's number, and how
 * many there are of one kind. */
int kernel_result_number(const Kernel *kernel, const Result *result);
int kernel_count_results(const Kernel *kernel, bool reduced);
/* How many of Product.in it has. */
int product_arity(const Product *product);
/* Whether it assigns state or adds to a meter. */
bool step_has_effect(const Step *step);

typedef struct {
    int buffer;
    bool in_place; /* see instr_loads_in_place */
} Access;

typedef VEC(Access) Accesses;

/* A buffer may be listed more than once. */
Accesses step_reads(const Plan *plan, const Step *step, Arena *arena);
Accesses step_writes(const Step *step, Arena *arena);
/* For each buffer, the step that writes it, or -1. State counts as unwritten. */
int *plan_writers(const Plan *plan, Arena *arena);

/* How many resident blocks take a batch. */
int64_t plan_blocks(const Plan *plan);
/* The rows that it has room for: if it is batched, those of a whole number of blocks. */
int64_t buffer_rows(const Plan *plan, const Buffer *buffer);
/* Of all those rows. */
int64_t buffer_bytes(const Plan *plan, const Buffer *buffer);
