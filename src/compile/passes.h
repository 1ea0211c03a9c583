/* The compiler's passes, in the order that they run. For src/compile alone. */
#pragma once

#include "compile/plan.h"

/* Who reads a buffer, once the waves are final. */
typedef struct {
    int first_wave, last_wave; /* 0 if nothing does */
    int ready_wave;            /* the one after its writer's; 0 if it has none, as the state has */
    bool by_library;           /* a library reads it, and so reads the rows past the live ones */
} Readers;

typedef struct Compiler {
    Arena *arena;   /* the plan's */
    Arena *scratch; /* freed when the plan is done */
    Plan *plan;
    Table *too_large; /* sizes of products that have outgrown a block's shared memory */

    Graph *graph;          /* the lowered graph */
    Table product_of;      /* from each of its products to a place in `products` */
    VEC(Product) products; /* without their buffers */
    Table noted;           /* the plan's notes so far */
    int *buffer_of;  /* for each of its nodes, a buffer, or -1 if it is computed where it is used */
    bool *per_block; /* and whether it has a row for each resident block */
    int registers;   /* that a thread has in the launch that is being mapped */
    int64_t unbatched_elements; /* of all its kernels, if that is a fused launch */
    Readers *readers;           /* for each buffer that there was when pass_launch began */
} Compiler;

/* Copies the needed nodes to c->graph, in the forms that the target runs. Every operand of a
 * product is then in memory, padded and in the type that the product takes. */
bool pass_lower(Compiler *c, Error *error);
/* Decides which nodes are kept in memory, and gives them buffers. */
void pass_materialize(Compiler *c);
/* Makes a step of each effect, and of each computed buffer that a step reads. */
void pass_make_steps(Compiler *c);
/* Merges steps, and puts them in waves with the effects last. */
void pass_fuse(Compiler *c);
/* Copies aside any state that the last wave would read while another thread assigns it. */
void pass_protect_state(Compiler *c);
/* For a GPU: has products sum their own results over each block's rows, in place of the steps that
 * would. */
void pass_sum_columns(Compiler *c);
/* Finds the steps that resident blocks take, and numbers the waves again. */
void pass_schedule(Compiler *c);
/* Groups the steps into launches. False if one outgrows shared memory. The products that are to
 * blame are then added to c->too_large. */
bool pass_launch(Compiler *c);
/* Gives scratch buffers their offsets, sharing memory among those whose lives do not overlap. */
void pass_place(Compiler *c);

/* Runs the passes on a plan that so far names only its graph, target, batch size and strategy. */
bool passes_run(Arena *arena, Plan *plan, Table *too_large, Error *error);

/* Shared by the passes. */

/* Fills an empty kernel with code for its own element of the value, and returns the instruction
 * that holds it. With `afresh`, the value is computed from its inputs even if it has a buffer. */
int translate_element(Compiler *c, Kernel *kernel, Value value, bool afresh);
/* Sets the step's mapping. If it has a region it may count on `threads` of a resident block, and
 * else it runs in a grid. Returns the shared memory that each block needs for this step alone. */
int step_map(Compiler *c, Step *step, int threads);
/* Gives a region and a partition to each group of steps that could stay in one block if that took
 * only a part of a row. Regions are numbered from `first_region`. */
void parts_find_regions(Compiler *c, const int *writers, int first_region);
/* Moves a resident launch's values into shared memory. False if those that must be there do not
 * fit. */
bool launch_lay_out(Compiler *c, Launch *launch);
/* Whether a step that would join its wave's fused launch is to trail, and so needs its own. */
bool trailing_needs_own_launch(const Compiler *c, const Step *step);
/* Sets Launch.trails_until, once all the launches are there. */
void trailing_choose(Compiler *c);

/* For each step, its level: the most all-reduces on any path that leads to it. All-reduces of one
 * level do not depend on each other. */
int *buckets_find_levels(Compiler *c, const int *writers, int *level_count);
/* Makes buckets of a level's all-reduces, which are put off to their bucket's wave. Returns the
 * first wave that may read them. */
int buckets_add_level(Compiler *c, const int *levels, int level);
/* Tells each bucket its steps, once those are sorted. */
void buckets_list_steps(Compiler *c);

/* Records that a product of the plan's graph outgrows a block, or says whether it is known to. */
void compiler_blame(Compiler *c, Value product);
bool compiler_blames(const Compiler *c, Value product);
int compiler_add_buffer(Compiler *c, Buffer buffer);
/* A slot, or with STORAGE_BF16 its shadow. */
Buffer compiler_state_buffer(const Compiler *c, int slot, Storage storage);
/* How a node of the lowered graph is computed; NULL if it is no product. */
const Product *compiler_product(const Compiler *c, Value value);
/* Whether a reduction is short enough to be written out term by term where it is used. */
bool reduction_is_unrolled(const Graph *g, const Node *node);
/* The node beneath any reshapes. */
Value skip_reshapes(const Graph *g, Value value);
/* Stably sorts the plan's steps by wave. */
void plan_sort_steps(Compiler *c);
