/* A sum over the ranks of a job, by MPI or NCCL. */
#include "compile/lowerer.h"

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_ALL_REDUCE;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    node.in[0] = lower_in_memory(l, l->lowered[node.in[0]], STORAGE_F32);
    return lower_add_product(l, node, product, STORAGE_F32);
}

const Implementation all_reduce_implementation = {"all-reduce", RUNS_ON_RANKS, .handles = handles,
                                                  .lower = lower};
