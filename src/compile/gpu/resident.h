/* What resident launches take on. In one, each thread block carries a few rows of the batch through
 * many steps, with their values in shared memory, so a barrier stands where a launch would.
 *
 * Any plan for a GPU uses them to keep a row on chip through a norm or a softmax. Under the
 * resident engine they also take products: the implementations in compile/products that are marked
 * `resident`. And there, if all blocks can run at once, they sum over the batch without ending the
 * launch. */
#pragma once

#include "compile/gpu/geometry.h"
#include "compile/plan.h"

/* The most rows that a block takes, and the most elements of one value. */
enum { MOST_BLOCK_ROWS = 256, MOST_BLOCK_ELEMENTS = 64 << 10 };
/* A sum that can wait is put off only if each value that must be kept for it has at most this many
 * elements, over the whole batch. */
enum { MOST_PUT_OFF_ELEMENTS = 1 << 20 };
/* The fewest elements that are worth a block, where rows of so many are cut into parts. */
int64_t resident_part_elements(const Plan *plan, int64_t row_elements);
/* The Step.region of blocks that take whole rows. Those above it take parts: see parts.c. */
enum { REGION_OF_ROWS = 1 };

/* NULL if the target can run the resident engine; else why not. */
const char *resident_target_refusal(const Target *target);
/* The shared memory that one block may use. */
int resident_shared_bytes(const Plan *plan);
/* About how much of that a product's rings take, to stream weights of this size. */
double resident_ring_bytes(const Plan *plan, double weight_bytes);
/* Whether blocks should take a value of this many elements. Each would have its own rows of a
 * batched one, and all of any other. */
bool resident_takes_elements(const Plan *plan, int64_t count, bool batched);
/* Whether a sum over the batch, of rows of this many elements, should start in each block. */
bool resident_sums_rows(const Plan *plan, int64_t count);
/* How many of `count` sums one thread sends to the other blocks. */
int resident_exchange_lanes(int64_t count);
/* Whether the blocks can exchange that many sums within a launch. */
bool resident_can_exchange(const Plan *plan, int64_t count);
/* NULL if a block has room for a contraction's operands; else why not. A w that can be streamed
 * needs little. */
const char *resident_operands_refusal(const Plan *plan, const Product *product, bool streams_w);

/* Whether only a resident block can run the step. */
bool step_needs_block(const Step *step);
/* Whether it adds up the rows that the blocks have left, or a product's partial sums. */
bool step_sums_blocks(const Step *step);
/* Whether it does so within a resident launch, whose blocks then exchange their sums. */
bool step_exchanges_sums(const Step *step);
/* The rows of the batch that a block of the step's region takes. */
int step_block_rows(const Plan *plan, const Step *step);
/* The rows that its kernel runs for: in a block, or if it has no region in a grid. */
int step_rows(const Plan *plan, const Step *step);
