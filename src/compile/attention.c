/* Attention and its gradient, each as one product, where the target has kernels for them. The
 * decomposition would keep a weight for every pair of steps. */
#include "compile/rules.h"
#include "ir/build.h"

/* A GPU needs tensor cores for tf32 and bf16. Past this head size, a thread's sums outgrow its
 * registers. */
enum { LEAST_ARCHITECTURE = 80, MOST_HEAD_SIZE = 128 };

static bool has_kernel(const Target *target, const Attention *attention)
{
    return target->architecture == 0 ||
           (target->architecture >= LEAST_ARCHITECTURE && attention->head_size <= MOST_HEAD_SIZE);
}

void rewrite_attention(Rewriter *r, const Composite *composite)
{
    const Value *in = composite->in;
    const Value *out = composite->out;
    Value pairs = in[ATTENTION_PAIRS] ? in[ATTENTION_PAIRS] : in[ATTENTION_QUERIES];
    if (!has_kernel(r->target, &composite->attention))
        return;
    Node node = {composite->kind == &attention_composite ? OP_ATTENTION : OP_ATTENTION_GRAD,
                 .shape = ir_shape(r->source, out[0])};
    node.as.attention = composite->attention;
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] = rewriter_operand(r, i == ATTENTION_PAIRS ? pairs : in[i]);
    r->copies[out[0]] = graph_add(r->g, node);
    if (out[1])
        r->copies[out[1]] = ir_result(r->g, r->copies[out[0]], 1, ir_shape(r->source, out[1]));
}
