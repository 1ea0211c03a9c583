#include "compile/gpu/search.h"

#include "base/numbers.h"
#include "compile/gpu/estimate.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "compile/passes.h"

#include <math.h>
#include <stdlib.h>

enum { SQUARE_ROWS = 16, SOME_BLOCK_ELEMENTS = 16 << 10, FEW_BLOCK_ELEMENTS = 2 << 10 };

static const double SHORT_US = 40;
/* The factor by which the ratio of two plans' estimates may well be off. */
static const double DOUBT = 1.4;
/* The same for plans that take this long. The errors of their many steps partly cancel, and a rival
 * takes seconds to compile and to tune. */
static const double LONG_US = 500, LONG_DOUBT = 1.15;

typedef struct {
    Plan empty;
    Candidates *tried;
    Arena *tried_arena;
    Plan best;
    Arena arena; /* the best plan's */
    double least_us;
    bool failed;
    Error error; /* the first */
} Search;

/* A product that turns out not to fit is left to a library, and the rest are tried again. */
static bool compile(Arena *arena, Plan *plan, Error *error)
{
    const Plan empty = *plan;
    Arena scratch = {0};
    Table too_large = {.arena = &scratch};
    bool ok = false;
    for (bool again = true; again;) {
        size_t before = too_large.count;
        arena_free(arena);
        *plan = empty;
        ok = passes_run(arena, plan, &too_large, error);
        again = !ok && too_large.count > before;
    }
    arena_free(&scratch);
    return ok;
}

static int count_breaks(const Plan *plan)
{
    int count = 0;
    VEC_EACH (step, plan->steps)
        count += step_breaks_launches(step);
    return count;
}

/* Returns the plan's cost, which is infinite if there is none. */
static double try_strategy(Search *s, Strategy strategy)
{
    Arena arena = {0};
    Arena scratch = {0};
    Plan plan = s->empty;
    plan.strategy = strategy;
    Error error;
    double us = INFINITY;
    if (compile(&arena, &plan, &error)) {
        us = plan_estimate_us(&plan, &scratch);
        VEC_PUSH(s->tried_arena, *s->tried,
                 (Candidate){plan.target.engine, strategy, us, count_breaks(&plan)});
    } else if (!s->failed) {
        s->failed = true;
        s->error = error;
    }
    if (us < s->least_us) {
        arena_free(&s->arena);
        arena_adopt(&s->arena, &arena);
        s->best = plan;
        s->least_us = us;
    }
    arena_free(&arena);
    arena_free(&scratch);
    return us;
}

/* The elements in a row of the graph's largest value. */
static int64_t widest_row(const Graph *graph)
{
    int64_t widest = 1;
    VEC_EACH (node, graph->nodes)
        if (node->shape.batched)
            widest = max64(widest, shape_count(node->shape));
    return widest;
}

/* Starts with the rows that give each multiprocessor one block, if a block can take them, and
 * halves them for as long as that helps. */
static void try_block_rows(Search *s, Strategy strategy)
{
    const Plan *plan = &s->empty;
    int64_t wanted = ceil_div(plan->batch_size, plan->target.processors);
    int64_t most = min64(MOST_BLOCK_ROWS, strategy.block_elements / widest_row(plan->graph));
    strategy.block_rows = plan->target.block_rows ? plan->target.block_rows : 1;
    while (!plan->target.block_rows && strategy.block_rows < wanted &&
           2 * strategy.block_rows <= most)
        strategy.block_rows *= 2;
    /* Where the weights' traffic is the cost, half as many blocks may do better. */
    if (!plan->target.block_rows && strategy.resident && strategy.block_rows > 2 &&
        2 * strategy.block_rows <= most)
        strategy.block_rows *= 2;
    /* So may a few blocks that each fill a square of the tensor cores. */
    if (!plan->target.block_rows && strategy.resident && strategy.block_rows < SQUARE_ROWS &&
        most >= SQUARE_ROWS && plan->batch_size >= 4 * SQUARE_ROWS) {
        Strategy few = strategy;
        few.block_rows = SQUARE_ROWS;
        try_strategy(s, few);
    }
    for (double before = INFINITY; strategy.block_rows > 0; strategy.block_rows /= 2) {
        strategy.paired = false;
        double us = try_strategy(s, strategy);
        strategy.paired = true;
        if (ceil_div(plan->batch_size, strategy.block_rows) > plan->target.processors)
            us = fmin(us, try_strategy(s, strategy));
        if (us > before || plan->target.block_rows)
            break;
        before = us;
    }
}

/* A grid may do better than blocks with long rows, unless those take less than a few launches. */
static void try_shorter_rows(Search *s)
{
    static const int64_t limits[] = {SOME_BLOCK_ELEMENTS, FEW_BLOCK_ELEMENTS};
    for (int i = 0; i < COUNT_OF(limits) && (count_breaks(&s->best) || s->least_us > SHORT_US);
         i++) {
        Strategy strategy = s->best.strategy;
        strategy.block_elements = limits[i];
        if (limits[i] < widest_row(s->empty.graph) * strategy.block_rows)
            try_strategy(s, strategy);
    }
}

/* Whether some dense layer is applied to each of a sample's steps. */
static bool has_steps(const Graph *graph)
{
    VEC_EACH (node, graph->nodes)
        if (node->op == OP_MATMUL && node->shape.batched &&
            shape_count(node->shape) > shape_channels(node->shape))
            return true;
    return false;
}

/* Whether its blocks stream a dense layer's weights, or only dense layers come between them. */
static bool waits_for_dense_weights(const Plan *plan)
{
    int dense_breaks = 0;
    VEC_EACH (step, plan->steps) {
        if (step->kind != STEP_PRODUCT || step->product.op != OP_MATMUL)
            continue;
        if (step_streams_weights(step))
            return true;
        dense_breaks += step_breaks_launches(step);
    }
    return dense_breaks > 0 && dense_breaks == count_breaks(plan);
}

/* Where each block would take a long row, or read large weights for itself. */
static void try_tiles(Search *s)
{
    Strategy strategy = s->best.strategy;
    strategy.tiled = true;
    if (has_steps(s->empty.graph))
        try_strategy(s, (Strategy){true, 1, FEW_BLOCK_ELEMENTS, .tiled = true});
    else if (waits_for_dense_weights(&s->best))
        try_strategy(s, strategy);
}

bool plan_search(Arena *arena, Plan *plan, Candidates *tried, Error *error)
{
    Engine engine = plan->target.engine;
    const char *refusal = resident_target_refusal(&plan->target);
    if (refusal && engine == ENGINE_RESIDENT)
        return error_set(error, STATUS_INPUT,
                         "the resident engine cannot run this model: %s; use engine: auto",
                         refusal);
    Search s = {*plan, tried, arena, .least_us = INFINITY};
    if (engine != ENGINE_LIBRARY && !refusal) {
        try_block_rows(&s, (Strategy){true, .block_elements = MOST_BLOCK_ELEMENTS});
        try_shorter_rows(&s);
        if (engine == ENGINE_AUTO && !plan->target.block_rows)
            try_tiles(&s);
    }
    bool trains = plan->graph->assignments.count > 0;
    if (engine != ENGINE_RESIDENT && (trains || isinf(s.least_us))) {
        try_block_rows(&s, (Strategy){false, .block_elements = SOME_BLOCK_ELEMENTS});
        /* With no resident launch at all, nothing can outgrow one. */
        if (isinf(s.least_us) || count_breaks(&s.best))
            try_strategy(&s,
                         (Strategy){false, (int)max64(1, plan->target.block_rows),
                                    .block_elements = isinf(s.least_us) ? 0 : FEW_BLOCK_ELEMENTS});
    }
    if (isinf(s.least_us)) {
        *error = s.error;
        return false;
    }
    arena_adopt(arena, &s.arena);
    *plan = s.best;
    plan->indices.known.arena = arena;
    if (engine == ENGINE_AUTO && !plan->strategy.resident)
        VEC_PUSH(arena, plan->notes, refusal ? refusal : "the libraries are faster for this model");
    return true;
}

bool plan_follow(Arena *arena, Plan *plan, Candidate candidate, Error *error)
{
    Strategy strategy = candidate.strategy;
    int rows = strategy.block_rows;
    if (rows < 1 || rows > MOST_BLOCK_ROWS || (rows & (rows - 1)) ||
        strategy.block_elements > MOST_BLOCK_ELEMENTS ||
        (strategy.resident && resident_target_refusal(&plan->target)))
        return error_set(error, STATUS_INPUT, "no search on this card would try that strategy");
    Arena own = {0};
    plan->target.engine = candidate.engine;
    plan->strategy = strategy;
    bool ok = compile(&own, plan, error);
    arena_adopt(arena, &own);
    plan->indices.known.arena = arena;
    return ok;
}

/* Runs the search for one engine, and gives the candidate that it keeps. `all` gains those that it
 * tried. */
static bool search_engine(const Plan *empty, Engine engine, Arena *arena, Candidates *all,
                          Candidate *best, Error *error)
{
    Arena scratch = {0};
    Candidates tried = {0};
    Plan plan = *empty;
    plan.target.engine = engine;
    bool ok = plan_search(&scratch, &plan, &tried, error);
    *best = (Candidate){.estimate_us = INFINITY};
    VEC_EACH (candidate, tried) {
        VEC_PUSH(arena, *all, *candidate);
        if (candidate->estimate_us < best->estimate_us)
            *best = *candidate;
    }
    arena_free(&scratch);
    return ok;
}

/* Whether two plans are the same but for a few small steps, so that neither can be much faster. */
static bool are_alike(Candidate a, Candidate b)
{
    return a.estimate_us == b.estimate_us ||
           (a.breaks == b.breaks && a.strategy.tiled == b.strategy.tiled &&
            a.strategy.block_rows == b.strategy.block_rows &&
            fabs(a.estimate_us - b.estimate_us) < 0.01 * a.estimate_us);
}

static void admit_rival(Rivals *rivals, Candidate candidate)
{
    double favourite_us = rivals->items[0].estimate_us;
    bool admits =
        rivals->count < MOST_RIVALS &&
        candidate.estimate_us <= (favourite_us > LONG_US ? LONG_DOUBT : DOUBT) * favourite_us;
    for (int i = 0; i < rivals->count; i++)
        admits &= !are_alike(rivals->items[i], candidate);
    if (admits)
        rivals->items[rivals->count++] = candidate;
}

static int cheapest_first(const void *one, const void *other)
{
    double a = ((const Candidate *)one)->estimate_us;
    double b = ((const Candidate *)other)->estimate_us;
    return (a > b) - (a < b);
}

bool plan_find_rivals(const Plan *plan, Rivals *rivals, Error *error)
{
    static const Engine forced[] = {ENGINE_RESIDENT, ENGINE_LIBRARY};
    Arena arena = {0};
    Candidates tried = {0};
    *rivals = (Rivals){.count = 1};
    bool ok = search_engine(plan, plan->target.engine, &arena, &tried, rivals->items, error);
    if (ok && plan->target.engine == ENGINE_AUTO && plan->graph->assignments.count) {
        for (int i = 0; i < COUNT_OF(forced); i++) {
            Candidate best;
            Error ignored;
            if (search_engine(plan, forced[i], &arena, &tried, &best, &ignored))
                admit_rival(rivals, best);
        }
        qsort(tried.items, (size_t)tried.count, sizeof *tried.items, cheapest_first);
        /* Those that differ most from the favourite go first, since the estimate may be wrong about
         * a whole kind of plan. */
        VEC_EACH (candidate, tried) {
            if (candidate->strategy.tiled != rivals->items[0].strategy.tiled) {
                admit_rival(rivals, *candidate);
                break;
            }
        }
        VEC_EACH (candidate, tried)
            admit_rival(rivals, *candidate);
    }
    arena_free(&arena);
    return ok;
}
