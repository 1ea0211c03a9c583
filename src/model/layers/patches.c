#include "model/layers/weights.h"
#include "model/layers/window.h"
#include "model/tensor.h"

typedef struct {
    int size[2], units;
    WeightOptions weights;
} PatchesOptions;

static const Option patches_options[] = {
    OPTION(PatchesOptions, size, PAIR, "Height and width of a patch.", .required = true,
           .range = WINDOW_RANGE),
    OPTION(PatchesOptions, units, INT, "Output channels.", .required = true, .range = "[1, inf)"),
    OPTION_INCLUDE(PatchesOptions, weights, &weight_schema),
};

/* It is a convolution whose stride is its size, and has that one's tensors. Its windows do not
 * overlap, so a plain matrix product does the work. */
static Value patches_lower(Lowering *lw, const void *options, Value x)
{
    const PatchesOptions *opt = options;
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, "patches"))
        return 0;
    Shape in = ir_shape(g, x);
    if (in.dim[0] % opt->size[0] || in.dim[1] % opt->size[1])
        return graph_fail(g, "patches of %dx%d do not divide the image %s", opt->size[0],
                          opt->size[1], lowering_shape_text(lw, x));
    int64_t down = in.dim[0] / opt->size[0];
    int64_t across = in.dim[1] / opt->size[1];
    int64_t line = opt->size[1] * in.dim[2];
    Value grid = ir_reshape(g, padding_fill(lw, x, 0), SHAPE(down, opt->size[0], across, line));
    Value patches = ir_reshape(g, ir_transpose(g, grid, (const int[]){0, 2, 1, 3}),
                               SHAPE(down * across, opt->size[0] * line));
    Value weight =
        weights_make_filter(lw, "weight", SHAPE(opt->units, opt->size[0], opt->size[1], in.dim[2]),
                            opt->weights.init, 1);
    Value y = ir_matmul(g, patches, ir_reshape(g, weight, SHAPE(opt->units, opt->size[0] * line)));
    Value rows = padding_resized(g, padding_length(lw, x, 0), 1, opt->size[0] - 1, opt->size[0]);
    y = padding_cut(lw, y, 0, padding_resized(g, rows, across, 0, 1));
    return weights_add_bias(lw, &opt->weights, weight, y);
}

const LayerKind patches_layer = {
    SCHEMA("patches", PatchesOptions, patches_options,
           .help = "Cuts an image into patches, row by row, and projects each: [patches, units]."),
    .lower = patches_lower,
    .takes_images = true,
    .changes_axes = true,
};
