/* Any product on the CPU, in fp32. The back end picks among its loops, since that depends on
 * the processor and on how sparse the operands are. */
#include "compile/lowerer.h"

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return op_kind(product->op) == OP_KIND_PRODUCT;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] =
            lower_operand(l, node.in[i], graph_node(l->source, node.in[i])->shape, STORAGE_F32);
    return lower_add_product(l, node, product, STORAGE_F32);
}

const Implementation cpu_implementation = {"cpu", RUNS_ON_CPU, .handles = handles, .lower = lower};
