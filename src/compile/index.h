/* Integer expressions of a kernel's one loop variable, the flat index of an element. Views and
 * pools become these, which is how they fuse into a load. Equal expressions have equal ids. */
#pragma once

#include "base/table.h"

typedef int32_t Index;

typedef enum {
    INDEX_ELEMENT, /* the loop variable, from 0 to `high` */
    INDEX_SUM,     /* `constant` plus the terms */
    INDEX_DIV,     /* `operand` / `constant`; the operand is never negative */
    INDEX_MOD,     /* `operand` % `constant`; the same */
    INDEX_CLAMP,   /* `operand`, kept from `low` to `high` */
} IndexKind;

typedef struct {
    int64_t factor, atom;
} IndexTerm;

typedef struct {
    IndexKind kind;
    Index operand;
    int64_t constant;
    int64_t low, high; /* bounds on the value, both inclusive */
    const IndexTerm *terms;
    int term_count;
} IndexNode;

/* Starts as index_pool(arena). An expression's parts have lower ids than itself. */
typedef struct {
    VEC(IndexNode) nodes;
    Table known;
} IndexPool;

IndexPool index_pool(Arena *arena);
const IndexNode *index_node(const IndexPool *pool, Index x);

Index index_element(IndexPool *pool, int64_t count);
Index index_const(IndexPool *pool, int64_t value);
/* a + factor * b */
Index index_add(IndexPool *pool, Index a, int64_t factor, Index b);
/* factor * x + offset */
Index index_affine(IndexPool *pool, Index x, int64_t factor, int64_t offset);
Index index_div(IndexPool *pool, Index x, int64_t divisor);
Index index_mod(IndexPool *pool, Index x, int64_t divisor);
Index index_clamp(IndexPool *pool, Index x, int64_t low, int64_t high);

int64_t index_evaluate(const IndexPool *pool, Index x, int64_t element);

/* Within each group of `length` elements that starts at a multiple of `length`, the expression
 * rises by `step` (0 or 1) from one element to the next. A group's first value is a multiple of
 * `align` (0 if it is always 0). Any divisor of `length` serves as well. */
typedef struct {
    int64_t length, step, align;
} IndexRun;

/* The longest run that can be proved for a loop over `count` elements. Its length divides that. */
IndexRun index_run(const IndexPool *pool, Index x, int64_t count);
