#include "model/layers/weights.h"
#include "model/padding.h"
#include "model/tensor.h"

typedef struct {
    double eps, momentum;
} BatchNormOptions;

static const Option batch_norm_options[] = {
    OPTION(BatchNormOptions, eps, NUMBER, "Added to the variance.", .fallback = "1e-5",
           .range = "(0, 1e30]"),
    OPTION(BatchNormOptions, momentum, NUMBER, "Each batch's share of the running statistics.",
           .fallback = "0.1", .range = "[0, 1]"),
};

/* The terms of each channel's mean. Padding is not among them. */
static Value count_terms(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Value real = padding_count(lw, x, 0, shape.rank - 1);
    if (real)
        return ir_batch_sum(g, real, 0);
    return ir_scale(g, ir_control(g, CONTROL_LIVE), (double)shape_span(shape, 0, shape.rank - 1));
}

static Moments moments_of(Lowering *lw, Value x)
{
    Graph *g = lw->graph;
    if (!padding_count(lw, x, 0, ir_shape(g, x).rank - 1))
        return ir_batch_moments(g, x);
    Value mean = padding_channel_mean(lw, x);
    return (Moments){mean, padding_channel_mean(lw, tensor_square(g, ir_sub(g, x, mean)))};
}

/* n / (n - 1), for the n terms of each mean; 1 where there is only one. */
static Value bessel_correction(Graph *g, Value n)
{
    return ir_div(g, n, ir_max(g, ir_shift(g, n, -1), ir_const(g, 1)));
}

/* Where a sample has many pixels, the mean is folded into the offset. The whole layer is then
 * x * a + b, and one pass over x gives both sums of its gradient. */
static Value normalize(Lowering *lw, Value x, Value mean, Value inverse_deviation)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    if (shape_span(shape, 0, shape.rank - 1) < 16)
        return weights_affine(lw, ir_mul(g, ir_sub(g, x, mean), inverse_deviation));
    Affine affine = weights_make_affine(lw, x);
    Value scaled_mean = ir_mul(g, mean, ir_mul(g, affine.weight, inverse_deviation));
    return ir_rescale(g, x, affine.weight, inverse_deviation, ir_sub(g, affine.bias, scaled_mean));
}

/* One value has no variance. So a lone row, such as an epoch's last batch may be, is normalised by
 * the running statistics, and leaves them as they are. */
static Value unless_alone(Lowering *lw, Value x, Value statistic, int running)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    if (shape_span(shape, 0, shape.rank - 1) > 1)
        return statistic;
    if (lw->model->batch_rows < 2)
        lowering_object(lw,
                        "batch_norm would have a single value for the statistics of each channel "
                        "of %s; raise train.batch_size so that each process has at least 2 "
                        "samples, or use layer_norm",
                        lowering_shape_text(lw, x));
    Value several = ir_less(g, ir_const(g, 1), ir_control(g, CONTROL_LIVE));
    return ir_select(g, several, statistic, lowering_read(lw, running));
}

static Value batch_norm_lower(Lowering *lw, const void *options, Value x)
{
    const BatchNormOptions *opt = options;
    Graph *g = lw->graph;
    if (!tensor_need_channels(g, x, "batch_norm"))
        return 0;
    x = padding_fill_along(lw, x, -1, 0);
    Shape channels = SHAPE(shape_channels(ir_shape(g, x)));
    int means = lowering_layer_slot(lw, (Slot){"running_mean", SLOT_STATISTIC, .shape = channels});
    int variances =
        lowering_layer_slot(lw, (Slot){"running_var", SLOT_STATISTIC, channels, .init.mean = 1});

    bool trains = lowering_trains(lw, "running_mean");
    Value mean = lowering_read(lw, means);
    Value variance = lowering_read(lw, variances);
    if (trains) {
        Moments moments = moments_of(lw, x);
        mean = unless_alone(lw, x, moments.mean, means);
        variance = unless_alone(lw, x, moments.variance, variances);
    }
    if (trains && lw->mode == MODE_TRAIN) {
        Value unbiased = ir_mul(g, variance, bessel_correction(g, count_terms(lw, x)));
        lowering_write(lw, means, tensor_lerp(g, lowering_read(lw, means), mean, opt->momentum));
        if (lowering_trains(lw, "running_var"))
            lowering_write(lw, variances,
                           tensor_lerp(g, lowering_read(lw, variances), unbiased, opt->momentum));
    }
    return normalize(lw, x, mean, tensor_inverse_deviation(g, variance, opt->eps));
}

const LayerKind batch_norm_layer = {
    SCHEMA(
        "batch_norm", BatchNormOptions, batch_norm_options,
        .help =
            "Normalises each channel over the batch, and by running statistics outside training."),
    .lower = batch_norm_lower,
};
