#include "model/layers/whitening.h"

#include "base/random.h"

enum {
    MOST_PATCH_VALUES = 512, /* the eigenvectors take the cube of this */
    MOST_TERMS = 1 << 29,    /* in the moments of a batch; past it, only some patches are taken */
    MOST_PIXELS = 1 << 24,   /* that a float can number */
};

/* [patches, taps]: the pixels of up to `most` windows, which are spread at random over the image.
 * Padding is -1, which a look-up gives as zero. */
static Value patch_pixels(Graph *g, Shape image, const Window *window, int64_t most)
{
    int64_t across = window_output(window, 1, image.dim[1]);
    int64_t windows = window_output(window, 0, image.dim[0]) * across;
    Shape shape = SHAPE(clamp64(most, 1, windows), (int64_t)window->size[0] * window->size[1]);
    float *pixels = ARENA_ARRAY(g->arena, float, shape_count(shape));
    for (int64_t i = 0; i < shape_count(shape); i++) {
        int64_t place = random_permute(0, 0, (uint32_t)windows, (uint32_t)(i / shape.dim[1]));
        int64_t tap = i % shape.dim[1];
        int64_t row = place / across * window->stride[0] - window->padding[0] +
                      tap / window->size[1] * window->dilation[0];
        int64_t column = place % across * window->stride[1] - window->padding[1] +
                         tap % window->size[1] * window->dilation[1];
        bool inside = row >= 0 && row < image.dim[0] && column >= 0 && column < image.dim[1];
        pixels[i] = inside ? (float)(row * image.dim[1] + column) : -1;
    }
    return ir_literal(g, shape, pixels);
}

/* [values, values]: the mean product of each two values of a patch. */
static Value patch_moments(Lowering *lw, Value x, const Window *window, int64_t values)
{
    Graph *g = lw->graph;
    Shape image = ir_shape(g, x);
    int64_t most = MOST_TERMS / (values * values * lw->model->batch_size);
    Value table = ir_reshape(g, x, SHAPE(shape_span(image, 0, 2), image.dim[2]));
    Value patches = ir_lookup(g, table, patch_pixels(g, image, window, most));
    int64_t count = ir_shape(g, patches).dim[0];
    Value products = ir_mul(g, ir_reshape(g, patches, SHAPE(count, values, 1)),
                            ir_reshape(g, patches, SHAPE(count, 1, values)));
    return ir_reshape(g, ir_batch_mean(g, products, 1), SHAPE(values, values));
}

static bool can_whiten(Graph *g, Shape shape, Value x, const Window *window)
{
    long long values = shape_span(shape, 1, 3);
    if (window->groups > 1)
        graph_fail(g, "a convolution with groups cannot start by whitening");
    else if (values > MOST_PATCH_VALUES)
        graph_fail(g, "these patches have %lld values, and at most %d can be whitened", values,
                   MOST_PATCH_VALUES);
    else if (shape.dim[0] > 2 * values)
        graph_fail(g,
                   "patches of %lld values give at most %lld whitening filters, one for each "
                   "direction and its negative; lower 'filters' or raise 'kernel'",
                   values, 2 * values);
    else if (shape_span(ir_shape(g, x), 0, 2) > MOST_PIXELS)
        graph_fail(g, "images of more than %d pixels cannot be whitened", MOST_PIXELS);
    return !g->failed;
}

Value whitening_make_filter(Lowering *lw, Shape shape, Value x, const Window *window)
{
    Graph *g = lw->graph;
    Model *model = lw->model;
    if (!can_whiten(g, shape, x, window))
        return 0;
    int filter = lowering_layer_slot(lw, (Slot){"weight", .shape = shape, .filter = true});
    model->wants_first_batch = true;
    if (lw->mode != MODE_INITIALIZE)
        return lowering_read(lw, filter);
    int64_t values = shape_span(shape, 1, 3);
    int moments = lowering_layer_slot(
        lw, (Slot){"patch_moments", SLOT_TRANSIENT, .shape = SHAPE(values, values)});
    if (!g->failed && !lowering_wrote(lw, moments)) {
        lowering_write(lw, moments, patch_moments(lw, x, window, values));
        VEC_PUSH(g->arena, model->whitenings, (Whitening){filter, moments});
    }
    return lowering_read(lw, filter);
}
