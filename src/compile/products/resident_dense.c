/* A block's few rows through a dense layer, forwards or backwards, by cuda/kernels/dense.cuh. It is
 * a reduction whose terms are products, and it reads the weights from wherever they are. */
#include "base/numbers.h"
#include "compile/gpu/costs.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/resident.h"
#include "compile/lowerer.h"

#include <inttypes.h>

enum {
    MOST_THREAD_TERMS = 12, /* that one thread adds up, where the teams could be larger */
    BANK_CHUNKS = 8,        /* that lie side by side in the banks of shared memory */
};

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_MATMUL && product->gives != GIVES_W &&
           matmul_shares_weights(product->shapes);
}

static const char *refusal(const Plan *plan, const Product *product)
{
    return resident_operands_refusal(plan, product, true);
}

static double cost(const Plan *plan, const Product *product)
{
    return cost_in_block(plan, product,
                         plan->strategy.block_rows * contraction_flops(OP_MATMUL, product->shapes) /
                             SCALAR_FLOPS_PER_US);
}

static Value lower(Lowerer *l, Node node, Product product)
{
    return lower_contraction(l, node, product, STORAGE_F32);
}

/* Many short sums go quicker with fewer threads to each. A warp then reads more lines of the
 * weights at once, so it stops before more than two of those would meet in a bank of shared memory.
 */
static void shrink_teams(Teams *teams, int threads)
{
    int64_t terms = teams_terms(teams);
    while (teams->down > 1 && teams_count(teams) * teams->down > threads &&
           2 * terms <= (int64_t)MOST_THREAD_TERMS * teams->down &&
           gcd64(terms, BANK_CHUNKS) <= teams->down)
        teams->down /= 2;
}

/* Whether teams within warps would leave half of the block idle over a few long sums, of which the
 * whole block can take all at once. */
static bool suits_whole_block(Mapping mapping)
{
    map_warp_teams(&mapping, RESIDENT_THREADS);
    Teams whole = teams_of_resident_block(mapping.teams);
    return teams_count(&whole) == 1 && mapping.threads <= RESIDENT_THREADS / 2 &&
           teams_terms(&whole) > (int64_t)MOST_THREAD_TERMS * mapping.teams.down;
}

static int map(Compiler *c, Step *step, int threads)
{
    Teams *teams = &step->mapping.teams;
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    bool forward = step->product.gives == GIVES_Y;
    Storage storage = c->plan->buffers.items[step->product.in[1]].storage;
    teams->rows = c->plan->strategy.block_rows;
    teams->lanes = (int)gcd64(sizes.in, ACCESS_BYTES / storage_size(storage));
    while (!forward && sizes.out <= FEW_TERMS && teams->lanes > 1 &&
           teams->rows * sizes.rows * sizes.in / teams->lanes < RESIDENT_THREADS / 4)
        teams->lanes /= 2;
    teams->reduction = forward ? (Reduction){sizes.rows * sizes.out, sizes.in, .inner = 1}
                               : (Reduction){sizes.rows, sizes.out, .inner = sizes.in};
    const bool is_whole = suits_whole_block(step->mapping);
    map_warp_teams(&step->mapping, threads);
    if (is_whole)
        *teams = teams_of_resident_block(*teams);
    else if (forward)
        shrink_teams(teams, threads);
    step->mapping.threads = teams_threads(teams);
    map_product_teams(&step->mapping);
    return is_whole ? teams_shared_bytes(teams, 1) : 0;
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    (void)plan;
    MatmulSizes sizes = matmul_sizes(step->product.shapes);
    text_printf(text, "dense_%s<%s, %" PRId64 ", %" PRId64 ">(thread",
                step->product.gives == GIVES_Y ? "forward" : "backward",
                teams_type(text->arena, &step->mapping.teams, 1, 0), sizes.in, sizes.out);
}

const Implementation resident_dense_implementation = {
    "resident dense",   RUNS_IN_BLOCK, .resident = true, .handles = handles,
    .refusal = refusal, .cost = cost,  .lower = lower,   .takes_epilogue = true,
    .code_size = 4,     .map = map,    .call = call,
};
