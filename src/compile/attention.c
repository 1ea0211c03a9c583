/* Attention and its gradient, each as one product, where the target has kernels for them. The
 * decomposition would keep a weight for every pair of steps. */
#include "compile/rules.h"
#include "ir/build.h"

/* The answer must be the same for attention and for its gradient. */
static bool has_kernel(const Target *target, const Attention *attention, Shape queries, Shape pairs)
{
    (void)attention;
    (void)queries;
    (void)pairs;
    return target->architecture == 0;
}

void rewrite_attention(Rewriter *r, const Composite *composite)
{
    const Value *in = composite->in;
    const Value *out = composite->out;
    Value pairs = in[ATTENTION_PAIRS] ? in[ATTENTION_PAIRS] : in[ATTENTION_QUERIES];
    if (!has_kernel(r->target, &composite->attention, ir_shape(r->source, in[ATTENTION_QUERIES]),
                    ir_shape(r->source, pairs)))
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
