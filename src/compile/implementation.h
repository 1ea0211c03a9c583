/* The ways to compute a product.
 *
 * A product is a step that a fused scalar kernel cannot express, such as a contraction, attention,
 * a recurrent layer or an all-reduce. Each way to compute one is an Implementation, which is one
 * file in compile/products and one line in compile/products/list.def. pass_lower gives each product
 * to the cheapest implementation that fits it. The later passes and the back ends know an
 * implementation only by the members below. */
#pragma once

#include "base/text.h"
#include "compile/plan.h"

typedef struct Compiler Compiler;
typedef struct Lowerer Lowerer;

typedef enum {
    RUNS_ON_CPU,     /* backend/cpu/product.c picks the loops */
    RUNS_IN_BLOCK,   /* in a resident launch, by the block that has the rows */
    RUNS_IN_GRID,    /* in a fused launch, with blocks of its own */
    RUNS_ALONE,      /* as a launch of its own, with blocks of any size */
    RUNS_IN_LIBRARY, /* as a launch of its own, which also computes the rows past the live ones */
    RUNS_ON_RANKS,   /* as a collective, on any target */
    RUNS_AS_KERNELS, /* it lowers to other ops for a GPU, and leaves no product */
} Runs;

struct Implementation {
    const char *name;
    Runs runs;
    bool resident; /* it belongs to the resident engine, and is tried only where that is */

    /* The choice. `product` has its op, shapes and window, and no buffers yet. */

    /* Whether it is written for products of this kind. */
    bool (*handles)(const Target *target, const Product *product);
    /* NULL if this product fits; else why not, for a user. The member is NULL if all fit. */
    const char *(*refusal)(const Plan *plan, const Product *product);
    /* Microseconds for a batch. The member is NULL if it never has a rival. */
    double (*cost)(const Plan *plan, const Product *product);

    /* Adds the product to the lowered graph, with the tools of compile/lowerer.h, and returns the
     * value that stands for `node`, whose inputs are the source graph's. This is where operands are
     * padded, and where their storage and the result's are decided. */
    Value (*lower)(Lowerer *l, Node node, Product product);
    /* The same for an OP_RESULT, whose input is already the node that `lower` added. If the member
     * is NULL, the result keeps its shape and its storage. */
    Value (*lower_result)(Lowerer *l, Node node);

    /* The rest is for generated code, which runs in a block, in a grid or alone. */

    /* It hands each result to the step's kernel in a register, so what follows it can fuse. */
    bool takes_epilogue;
    /* It takes that kernel as a Deferred (cuda/kernels/tile.cuh): one function that computes the
     * results, and another that stores them. */
    bool defers_stores;
    /* It runs in a grid, and is a break unless it gives a dense weight's gradient, which can wait:
     * see step_breaks_launches. */
    bool breaks_launches;
    bool needs_shared_operands; /* both must be in the block's shared memory */
    bool streams_w;             /* w may stream, which `map` sees as a nonzero tiling.stages */
    bool may_unpool;   /* its template takes Product.unpools' third operand, or else nullptr */
    bool waits_itself; /* it takes a Deferred, and calls wait_for_predecessor when it must */
    bool needs_all_registers; /* so it goes in the first piece of its launch's code */
    /* Its result 1 may take the memory of its first operand, if that is as large. */
    bool works_in_place;
    int registers; /* that each thread of its fused launch needs, if more than usual */
    int code_size; /* what compiling it costs, where a small map costs 1 */
    /* Fills in step->mapping. `threads` is how many of a resident block's it may count on, or 0 in
     * a grid. Returns the shared memory that each block needs for this step alone. */
    int (*map)(Compiler *c, Step *step, int threads);
    /* In place of `map`, if it runs alone: fills in the launch's blocks, threads, shared_bytes,
     * registers and `cooperates`, and any workspace and counters in step->mapping. Where a library
     * reads a result, its rows past the live ones must be written as zeros. */
    void (*launch)(Compiler *c, Step *step, Launch *launch);
    /* Writes the call of its template in cuda/kernels, up to the operands: "name<...>(thread". The
     * emitter adds those, and then the epilogue or the results, with nullptr for a result that
     * nothing reads. */
    void (*call)(Text *text, const Plan *plan, const Step *step);
    /* Whether it can also sum its epilogue's first result over each Strategy.block_rows rows of the
     * batch. The emitter then has the epilogue hand that result back, and adds the sums' buffer
     * last. The member is NULL if it never can. */
    bool (*can_sum_columns)(const Plan *plan, const Product *product);
    /* For one that draws random numbers, their stream. The emitter adds it before the operands. */
    uint32_t (*stream)(const Product *product);
};

#define IMPLEMENTATION(name) extern const Implementation name##_implementation;
#include "compile/products/list.def"
#undef IMPLEMENTATION

typedef struct {
    const Implementation *implementation;
    /* Why an implementation of the resident engine was passed over for one that is not; or NULL. */
    const char *not_resident;
} Choice;

/* `too_large` says that the product has been found to outgrow a block. Where the target asks for
 * that engine, whatever runs in a block wins at any cost. Of equal costs, the first in the list
 * wins. */
Choice implementation_choose(const Plan *plan, const Product *product, bool too_large);

bool product_can_sum_columns(const Plan *plan, const Product *product);

/* Whether the step is a product whose implementation runs so. */
bool step_runs(const Step *step, Runs runs);
/* Whether it is a "break": a product that runs outside resident blocks, so that the resident launch
 * before it must end and another start after it. Its cost then includes BREAK_US. */
bool step_breaks_launches(const Step *step);
bool step_has_epilogue(const Step *step);
/* Whether it leaves such sums, in the first of Product.more: see Implementation.can_sum_columns. */
bool step_sums_columns(const Step *step);
bool step_needs_shared_operands(const Step *step);
/* Whether it would have its weights in a resident block's shared memory, and has no room for them.
 */
bool step_streams_weights(const Step *step);
