/* Layer, group and RMS norm, before their weights. */
#include "ir/build.h"
#include "ir/composite.h"

/* Neighbouring axes are summed together, the first ones first. */
static Value mean_over(Graph *g, Value x, unsigned axes)
{
    Shape shape = ir_shape(g, x);
    for (int first = 0, stop = 0; first < shape.rank; first = ++stop) {
        while (stop < shape.rank && axes >> stop & 1)
            stop++;
        x = ir_sum(g, x, first, stop - first);
    }
    return ir_scale(g, x, (double)shape_count(ir_shape(g, x)) / (double)shape_count(shape));
}

/* With r the inverse deviation, dx = r * (dy - y * mean(dy * y) - mean(dy)), where the last term is
 * the centring's. Neither mean waits for the other, as they would in the decomposition's gradient.
 */
static Value gradient(Graph *g, const Composite *norm, Value dy, bool centres)
{
    Value y = norm->out[0];
    Value along_y = ir_mul(g, y, mean_over(g, ir_mul(g, dy, y), norm->axes));
    Value rest = centres ? ir_sub(g, dy, mean_over(g, dy, norm->axes)) : dy;
    return ir_mul(g, ir_sub(g, rest, along_y), norm->saved);
}

static Value standardize_gradient(Graph *g, const Composite *norm, const Value *dy, int input)
{
    (void)input;
    return gradient(g, norm, dy[0], true);
}

static Value rms_gradient(Graph *g, const Composite *norm, const Value *dy, int input)
{
    (void)input;
    return gradient(g, norm, dy[0], false);
}

static const CompositeKind standardize_composite = {standardize_gradient};
static const CompositeKind rms_composite = {rms_gradient};

static Value divide_by_rms(Graph *g, Composite norm, Value centred, double eps)
{
    Value square = mean_over(g, ir_mul(g, centred, centred), norm.axes);
    norm.saved = ir_div(g, ir_const(g, 1), ir_sqrt(g, ir_shift(g, square, eps)));
    norm.out[0] = ir_mul(g, centred, norm.saved);
    composite_record(g, norm);
    return norm.out[0];
}

Value ir_standardize(Graph *g, Value x, unsigned axes, double eps)
{
    return divide_by_rms(g, (Composite){&standardize_composite, {x}, .axes = axes},
                         ir_sub(g, x, mean_over(g, x, axes)), eps);
}

Value ir_rms_normalize(Graph *g, Value x, unsigned axes, double eps)
{
    return divide_by_rms(g, (Composite){&rms_composite, {x}, .axes = axes}, x, eps);
}
