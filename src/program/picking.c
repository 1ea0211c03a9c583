#include "program/picking.h"
#include "model/scores.h"

#include <float.h>

/* Together these narrow a range by 2^24, which is all that a float resolves. */
enum { CUTS = 16, ROUNDS = 6 };

/* A logit so far below the largest is never drawn. */
static const double WIDEST_RANGE = 1e4;

static Value literal(Graph *g, double number)
{
    return ir_literal(g, (Shape){0}, &(float){(float)number});
}

/* The IR cannot sort. So each round cuts a range of thresholds into parts, and goes on in the
 * highest that k logits still reach. */
static Value kth_largest(Graph *g, Value logits, int64_t k)
{
    Value high = ir_largest(g, logits, 0, 1);
    Value low = ir_neg(g, ir_largest(g, ir_neg(g, logits), 0, 1));
    low = ir_max(g, low, ir_shift(g, high, -WIDEST_RANGE));
    Value part = ir_sub(g, high, low);
    Value cuts = ir_reshape(g, ir_iota(g, CUTS), SHAPE(CUTS, 1));
    Value wanted = literal(g, (double)k);
    for (int round = 0; round < ROUNDS; round++) {
        part = ir_scale(g, part, 1.0 / CUTS);
        Value thresholds = ir_add(g, low, ir_mul(g, cuts, part));
        Value reach = ir_sum(g, ir_sub(g, ir_const(g, 1), ir_less(g, logits, thresholds)), 1, 1);
        Value reached = ir_select(g, ir_less(g, reach, wanted), low, thresholds);
        low = ir_reshape(g, ir_largest(g, reached, 0, 1), SHAPE(1));
    }
    return low;
}

/* The largest of the logits, once each has Gumbel noise, is a draw from their softmax. */
Value picking_draw(Lowering *lw, Value logits, double temperature, int64_t top_k)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, logits);
    if (temperature == 0 || top_k == 1)
        return scores_argmax(g, logits, 0);
    Value noise = ir_log(g, ir_neg(g, ir_log(g, lowering_uniform(lw, shape, "token"))));
    Value noisy = ir_sub(g, logits, ir_mul(g, noise, literal(g, temperature)));
    if (top_k && top_k < shape.dim[0])
        noisy = ir_select(g, ir_less(g, logits, kth_largest(g, logits, top_k)),
                          ir_const(g, -FLT_MAX), noisy);
    return scores_argmax(g, noisy, 0);
}
