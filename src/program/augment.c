#include "program/augment.h"

#include "base/suggest.h"
#include "model/layer.h"
#include "model/tensor.h"

#include <math.h>
#include <string.h>

/* For each pixel of the result, the row ([height, 1]) and column ([width]) that it is taken from.
 */
typedef struct {
    Value at[2];
    int64_t extent[2];
} Grid;

/* Has one of the functions. */
typedef struct {
    Schema schema;
    void (*move)(Lowering *lw, const void *options, Grid *grid);
    Value (*alter)(Lowering *lw, const void *options, Value x);
    Value (*mix)(Lowering *lw, const void *options);
    bool takes_images;
} AugmentationKind;

static Grid grid_of(Graph *g, Value image)
{
    Shape shape = ir_shape(g, image);
    Value rows = ir_reshape(g, ir_iota(g, shape.dim[0]), SHAPE(shape.dim[0], 1));
    return (Grid){{rows, ir_iota(g, shape.dim[1])}, {shape.dim[0], shape.dim[1]}};
}

/* For each sample, a whole number from `low` up, one of `count`. */
static Value draw_integer(Lowering *lw, int64_t low, int64_t count)
{
    Graph *g = lw->graph;
    Value uniform = lowering_uniform(lw, (Shape){0}, "integer");
    return ir_shift(g, ir_floor(g, ir_scale(g, uniform, (double)count)), (double)low);
}

/* Whether 0 <= x < count, for whole numbers. */
static Value within(Graph *g, Value x, int64_t count)
{
    return ir_mul(g, ir_less(g, ir_const(g, -1), x), ir_less(g, x, ir_const(g, (double)count)));
}

static void flip_move(Lowering *lw, NO_OPTIONS, Grid *grid)
{
    Graph *g = lw->graph;
    Value mirrored = ir_sub(g, ir_const(g, (double)grid->extent[1] - 1), grid->at[1]);
    grid->at[1] = ir_select(g, draw_integer(lw, 0, 2), mirrored, grid->at[1]);
}

typedef struct {
    int pixels[2];
} TranslateOptions;

static void translate_move(Lowering *lw, const void *options, Grid *grid)
{
    const int *pixels = ((const TranslateOptions *)options)->pixels;
    for (int axis = 0; axis < 2; axis++)
        grid->at[axis] = ir_add(lw->graph, grid->at[axis],
                                draw_integer(lw, -pixels[axis], 2 * pixels[axis] + 1));
}

typedef struct {
    int size[2];
} CutoutOptions;

static Value cutout_alter(Lowering *lw, const void *options, Value x)
{
    const int *size = ((const CutoutOptions *)options)->size;
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, "cutout"))
        return 0;
    Grid grid = grid_of(g, x);
    Value covered = ir_const(g, 1);
    for (int axis = 0; axis < 2; axis++) {
        Value start = draw_integer(lw, -(size[axis] / 2), grid.extent[axis]);
        covered = ir_mul(g, covered, within(g, ir_sub(g, grid.at[axis], start), size[axis]));
    }
    return ir_select(g, ir_reshape(g, covered, SHAPE(grid.extent[0], grid.extent[1], 1)),
                     ir_const(g, 0), x);
}

typedef struct {
    double std;
} NoiseOptions;

static Value noise_alter(Lowering *lw, const void *options, Value x)
{
    Graph *g = lw->graph;
    Value noise = lowering_normal(lw, ir_shape(g, x), "noise");
    return ir_add(g, x, ir_scale(g, noise, ((const NoiseOptions *)options)->std));
}

typedef struct {
    double alpha;
} MixupOptions;

/* The smaller of b and 1 - b, for b from Beta(alpha, alpha). There is no rejection loop: b is a
 * function of Student's t with 2 alpha degrees of freedom, and Bailey's polar formula gives that
 * from two uniform numbers. */
static Value mixup_mix(Lowering *lw, const void *options)
{
    Graph *g = lw->graph;
    Value radius = lowering_uniform(lw, (Shape){0}, "radius");
    Value angle = lowering_uniform(lw, (Shape){0}, "angle");
    Value exponent = ir_scale(g, ir_log(g, radius), 1 / ((const MixupOptions *)options)->alpha);
    Value cosine = ir_cos(g, ir_scale(g, angle, M_PI));
    Value spread = ir_mul(g, ir_neg(g, ir_expm1(g, exponent)), ir_mul(g, cosine, cosine));
    Value total = ir_max(g, ir_add(g, spread, ir_exp(g, exponent)), ir_const(g, 1e-30));
    return ir_shift(g, ir_scale(g, ir_sqrt(g, ir_div(g, spread, total)), -0.5), 0.5);
}

static const Option mixup_options[] = {
    OPTION(MixupOptions, alpha, NUMBER, "The shares are drawn from Beta(alpha, alpha).",
           .fallback = "0.2", .range = "[0.001, 1000]"),
};

static const Option translate_options[] = {
    OPTION(TranslateOptions, pixels, PAIR, "The largest shift, vertically and horizontally.",
           .required = true, .range = "[0, 32768]"),
};

static const Option cutout_options[] = {
    OPTION(CutoutOptions, size, PAIR, "The rectangle's height and width.", .required = true,
           .range = "[1, 32768]"),
};

static const Option noise_options[] = {
    OPTION(NoiseOptions, std, NUMBER, "Its standard deviation.", .required = true,
           .range = "[0, 1e30]"),
};

static const AugmentationKind kinds[] = {
    {{.name = "flip", .help = "Mirrors half of the images from left to right."},
     .move = flip_move,
     .takes_images = true},
    {SCHEMA("translate", TranslateOptions, translate_options,
            .help = "Shifts each image, and fills the gap with black."),
     .move = translate_move, .takes_images = true},
    {SCHEMA("cutout", CutoutOptions, cutout_options,
            .help = "Zeroes a rectangle round a random pixel."),
     .alter = cutout_alter, .takes_images = true},
    {SCHEMA("noise", NoiseOptions, noise_options, .help = "Adds normal noise to each element."),
     .alter = noise_alter},
    {SCHEMA("mixup", MixupOptions, mixup_options,
            .help = "Blends each sample, in all of its fields, with another of its batch."),
     .mix = mixup_mix},
};

static const Schema *schema_at(int index)
{
    return index < COUNT_OF(kinds) ? &kinds[index].schema : NULL;
}

static const Option common_options[] = {
    OPTION(AugmentationCommon, field, STRING, "The field that it changes.", .fallback = "x"),
};

static const Schema common_schema = SCHEMA("augmentation", AugmentationCommon, common_options,
                                           .help = "Options that every augmentation takes.");

const Variants augmentation_variants = {
    .name = "augmentation", .at = schema_at, .common = &common_schema};

void augment_add_images(Config *config, Names *images)
{
    const Tree *list = tree_get(tree_get(config->root, "data"), "augment");
    for (int i = 0; list && i < (list->kind == TREE_LIST ? list->count : 1); i++) {
        const Tree *item = list->kind == TREE_LIST ? list->items[i] : list;
        const Tree *type = item->kind == TREE_MAP ? tree_get(item, "type") : item;
        const Tree *field = tree_get(item, "field");
        for (int k = 0; type && type->text && k < COUNT_OF(kinds); k++)
            if (kinds[k].takes_images && words_alike(type->text, kinds[k].schema.name))
                VEC_PUSH(config->arena, *images, field && field->text ? field->text : "x");
    }
}

/* The kind of item `index` if it is for that field, and it is then the site of errors and streams.
 */
static const AugmentationKind *visit(Lowering *lw, VariantList list, int index, const char *field)
{
    const Variant *item = &list.items[index];
    if (strcmp(((const AugmentationCommon *)item->common)->field, field) != 0)
        return NULL;
    lw->site = (Site){.path = arena_format(lw->graph->arena, "data.augment.%d", index), .row = -1};
    lowering_point(lw, item->tree->position, lw->site.path);
    return &kinds[item->index];
}

static Value resample(Graph *g, Value image, const Grid *grid)
{
    enum { EXACT_IN_FLOAT = 1 << 24 };
    int64_t pixels = grid->extent[0] * grid->extent[1];
    if (pixels > EXACT_IN_FLOAT)
        return graph_fail(g, "images of more than %d pixels cannot be moved", EXACT_IN_FLOAT);
    /* A row that is out of range gives an index that is; a column would not. */
    Value index = ir_add(g, ir_scale(g, grid->at[0], (double)grid->extent[1]), grid->at[1]);
    index = ir_select(g, within(g, grid->at[1], grid->extent[1]), index, ir_const(g, -1));
    return ir_lookup(g, ir_reshape(g, image, SHAPE(pixels, shape_channels(ir_shape(g, image)))),
                     index);
}

Value augment_stored(Lowering *lw, VariantList list, const char *field, Value x)
{
    Graph *g = lw->graph;
    Grid grid = {0};
    /* Going from a pixel of the result back to its source meets the last move first. */
    for (int i = list.count - 1; i >= 0; i--) {
        const AugmentationKind *kind = visit(lw, list, i, field);
        if (!kind || !kind->move || !tensor_need_image(g, x, kind->schema.name))
            continue;
        if (!grid.at[0])
            grid = grid_of(g, x);
        kind->move(lw, list.items[i].options, &grid);
    }
    return grid.at[0] ? resample(g, x, &grid) : x;
}

bool augment_mixes(const Variant *item)
{
    return kinds[item->index].mix != NULL;
}

Value augment_mix(Lowering *lw, VariantList list)
{
    for (int i = 0; i < list.count; i++) {
        const AugmentationKind *kind = visit(lw, list, i, "x");
        if (kind && kind->mix)
            return kind->mix(lw, list.items[i].options);
    }
    return 0;
}

Value augment_scaled(Lowering *lw, VariantList list, const char *field, Value x)
{
    for (int i = 0; i < list.count; i++) {
        const AugmentationKind *kind = visit(lw, list, i, field);
        if (kind && kind->alter)
            x = kind->alter(lw, list.items[i].options, x);
    }
    return x;
}
