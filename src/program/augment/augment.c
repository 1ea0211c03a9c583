#include "program/augment/augment.h"

#include "base/suggest.h"
#include "model/tensor.h"
#include "program/augment/colours.h"
#include "program/augment/warps.h"

#include <string.h>

/* Has one of the functions. */
typedef struct {
    Schema schema;
    void (*move)(Lowering *lw, const MoveOptions *options, Value turn, PixelSources *sources);
    Value (*alter)(Lowering *lw, const void *options, Value x);
    Value (*recolour)(Lowering *lw, const JitterOptions *options, Value x);
    void (*mix)(Lowering *lw, const MixOptions *options, Shape image, Mix *mix);
    bool takes_images;
} AugmentationKind;

typedef struct {
    int size[2];
} CutoutOptions;

static Value cutout_alter(Lowering *lw, const void *options, Value x)
{
    const int *size = ((const CutoutOptions *)options)->size;
    Graph *g = lw->graph;
    if (!tensor_need_image(g, x, "cutout"))
        return 0;
    PixelSources sources = moves_none(g, x);
    Value covered = ir_const(g, 1);
    for (int axis = 0; axis < 2; axis++) {
        Value start = moves_draw(lw, -(size[axis] / 2), sources.extent[axis]);
        covered =
            ir_mul(g, covered, moves_within(g, ir_sub(g, sources.at[axis], start), size[axis]));
    }
    return ir_select(g, ir_reshape(g, covered, SHAPE(sources.extent[0], sources.extent[1], 1)),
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

static const Option mixup_options[] = {
    OPTION(MixOptions, alpha, NUMBER, "The shares are drawn from Beta(alpha, alpha).",
           .fallback = "0.2", .range = "[0.001, 1000]"),
};

static const Option cutmix_options[] = {
    OPTION(MixOptions, alpha, NUMBER, "The shares of the area are drawn from Beta(alpha, alpha).",
           .fallback = "1", .range = "[0.001, 1000]"),
};

static const Option jitter_options[] = {
    OPTION(JitterOptions, brightness, NUMBER, "The largest change in brightness, as a share.",
           .fallback = "0.2", .range = "[0, 1]"),
    OPTION(JitterOptions, contrast, NUMBER, "The same for contrast.", .fallback = "0.2",
           .range = "[0, 1]"),
    OPTION(JitterOptions, saturation, NUMBER, "The same for saturation.", .fallback = "0.2",
           .range = "[0, 1]"),
    OPTION(JitterOptions, hue, NUMBER, "The largest turn of the hue, as a share of the circle.",
           .fallback = "0", .range = "[0, 0.5]"),
};

#define WITH_OPTION                                                                                \
    OPTION(MoveOptions, with, STRINGS,                                                             \
           "The other fields that move with it. The default is a per-pixel y, and every field of " \
           "its height and width that has no move of its own.")

static const Option flip_options[] = {
    OPTION(MoveOptions, alternate, BOOL,
           "Mirror each image in every other epoch, in place of tossing a coin each time.",
           .fallback = "false"),
    WITH_OPTION,
};

static const Option translate_options[] = {
    OPTION(MoveOptions, pixels, PAIR, "The largest shift, vertically and horizontally.",
           .required = true, .range = "[0, 32768]"),
    OPTION(MoveOptions, edges, CHOICE,
           "What fills the gap: black, or the image reflected in its edge.", .fallback = "black",
           .choices = CHOICES("black", "reflect")),
    WITH_OPTION,
};

static const Option resized_crop_options[] = {
    OPTION(MoveOptions, area, NUMBERS,
           "The least and the greatest share of the image that is kept.", .fallback = "[0.08, 1]",
           .length = 2, .range = "(0, 1]"),
    OPTION(MoveOptions, aspect, NUMBERS,
           "The least and the greatest ratio of its width to its height, relative to the image's.",
           .fallback = "[3/4, 4/3]", .length = 2, .range = "[0.01, 100]"),
    WITH_OPTION,
};

static const Option rotate_options[] = {
    OPTION(MoveOptions, degrees, NUMBER, "The largest angle, either way.", .required = true,
           .range = "[0, 180]"),
    WITH_OPTION,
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
    {SCHEMA("flip", MoveOptions, flip_options,
            .help = "Mirrors half of the images from left to right."),
     .move = moves_flip, .takes_images = true},
    {SCHEMA("translate", MoveOptions, translate_options, .help = "Shifts each image."),
     .move = moves_translate, .takes_images = true},
    {SCHEMA("resized_crop", MoveOptions, resized_crop_options,
            .help = "Enlarges a random part of each image to the whole."),
     .move = warps_resized_crop, .takes_images = true},
    {SCHEMA("rotate", MoveOptions, rotate_options,
            .help = "Turns each image about its centre. The corners are black."),
     .move = warps_rotate, .takes_images = true},
    {SCHEMA("color_jitter", JitterOptions, jitter_options,
            .help =
                "Changes each image's brightness, contrast, saturation and hue, in that order."),
     .recolour = colours_jitter, .takes_images = true},
    {SCHEMA("cutout", CutoutOptions, cutout_options,
            .help = "Zeroes a rectangle round a random pixel."),
     .alter = cutout_alter, .takes_images = true},
    {SCHEMA("noise", NoiseOptions, noise_options, .help = "Adds normal noise to each element."),
     .alter = noise_alter},
    {SCHEMA("mixup", MixOptions, mixup_options,
            .help = "Blends each sample, in all of its fields, with another of its batch."),
     .mix = mixing_mixup},
    {SCHEMA("cutmix", MixOptions, cutmix_options,
            .help =
                "Pastes a rectangle of another sample into each image, and blends their labels."),
     .mix = mixing_cutmix, .takes_images = true},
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

static const char *field_of(const Variant *item)
{
    return ((const AugmentationCommon *)item->common)->field;
}

/* Makes item `index` the site of errors and of streams. Each visit draws the same numbers. */
static void visit(Lowering *lw, VariantList list, int index)
{
    lw->site = (Site){.path = arena_format(lw->graph->arena, "data.augment.%d", index), .row = -1};
    lowering_point(lw, list.items[index].tree->position, lw->site.path);
}

/* The kind of item `index`, which is then visited, if it is for that field; else NULL. */
static const AugmentationKind *visit_for(Lowering *lw, VariantList list, int index,
                                         const char *field)
{
    if (strcmp(field_of(&list.items[index]), field) != 0)
        return NULL;
    visit(lw, list, index);
    return &kinds[list.items[index].index];
}

static bool has_own_move(VariantList list, const char *field)
{
    bool found = false;
    for (int i = 0; i < list.count; i++)
        found |= kinds[list.items[i].index].move && strcmp(field_of(&list.items[i]), field) == 0;
    return found;
}

/* -1 if there is none of that name. */
static int stored_fields_find(StoredFields fields, const char *name)
{
    for (int i = 0; i < fields.count; i++)
        if (strcmp(fields.items[i].name, name) == 0)
            return i;
    return -1;
}

static bool is_listed(Lowering *lw, const Variant *move, StoredFields fields, int field)
{
    StringList with = ((const MoveOptions *)move->options)->with;
    bool listed = false;
    for (int i = 0; i < with.count; i++) {
        int index = stored_fields_find(fields, with.items[i]);
        if (index < 0 || ir_shape(lw->graph, fields.items[index].value).rank < 2)
            graph_fail(lw->graph, "'%s' cannot move with the image: it is %s", with.items[i],
                       index < 0 ? "not a field" : "not made of pixels");
        listed |= index == field;
    }
    return listed && !lw->graph->failed;
}

/* Whether a move of the image also takes that other field along. */
static bool follows(Lowering *lw, VariantList list, const Variant *move, Shape image,
                    StoredFields fields, int index)
{
    if (tree_get(move->tree, "with"))
        return is_listed(lw, move, fields, index);
    const StoredField *field = &fields.items[index];
    Shape shape = ir_shape(lw->graph, field->value);
    bool same_size =
        shape.rank >= 2 && shape.dim[0] == image.dim[0] && shape.dim[1] == image.dim[1];
    if (strcmp(field->name, "y") != 0)
        return same_size && !has_own_move(list, field->name);
    int64_t pixels = image.dim[0] * image.dim[1];
    if (shape.rank == 1 && min64(image.dim[0], image.dim[1]) > 2 &&
        (shape.dim[0] == pixels || shape.dim[0] == shape_count(image)))
        lowering_object(
            lw,
            "y seems to have a value for each pixel, but is flat and so would stay behind; give "
            "it a 'shape', or if it must stay in place, add 'with: []'");
    /* A small table of numbers is more likely to hold points or boxes than pixels. */
    bool has_pixels = shape.rank == 3 ||
                      (shape.rank == 2 && (field->holds_labels || shape.dim[0] > image.dim[0]));
    if (!same_size && !(has_pixels && moves_covers(image, shape)))
        return false;
    if (has_own_move(list, field->name))
        lowering_object(lw,
                        "y moves with %s already, and a move of its own would "
                        "part them; remove the one with 'field: y'",
                        field_of(move));
    return true;
}

static Moved move_field(Lowering *lw, VariantList list, StoredFields fields, int field, Value x)
{
    Graph *g = lw->graph;
    PixelSources sources = {0};
    bool led = false;
    /* Going from a pixel of the result back to its source meets the last move first. */
    for (int i = list.count - 1; i >= 0; i--) {
        const Variant *item = &list.items[i];
        int leader = kinds[item->index].move ? stored_fields_find(fields, field_of(item)) : -1;
        if (leader < 0)
            continue;
        visit(lw, list, i);
        Shape image = ir_shape(g, fields.items[leader].value);
        if (!tensor_need_image(g, fields.items[leader].value, item->schema->name) ||
            (leader != field && !follows(lw, list, item, image, fields, field)))
            continue;
        if (!sources.at[0])
            sources = moves_none(g, x);
        sources.zoom = moves_zoom(image, ir_shape(g, x));
        sources.is_resized = sources.extent[0] != image.dim[0] || sources.extent[1] != image.dim[1];
        sources.is_cropped = moves_is_cropped(image, ir_shape(g, x));
        kinds[item->index].move(lw, item->options, fields.items[leader].turn, &sources);
        led |= leader != field;
    }
    if (!sources.at[0])
        return (Moved){.value = x};
    Value moved = sources.is_fractional && !fields.items[field].holds_labels
                      ? moves_interpolate(g, &sources, x)
                      : moves_resample(g, &sources, x);
    return (Moved){moved, led && sources.has_gap ? moves_inside(g, &sources) : 0};
}

Moved augment_stored(Lowering *lw, VariantList list, StoredFields fields, int field, Value x)
{
    Graph *g = lw->graph;
    const StoredField *stored = &fields.items[field];
    double range = stored->white - stored->black;
    Moved moved = move_field(lw, list, fields, field, x);
    for (int i = 0; i < list.count; i++) {
        const AugmentationKind *kind = visit_for(lw, list, i, stored->name);
        if (!kind || !kind->recolour)
            continue;
        Value unit =
            ir_scale(g, ir_shift(g, moved.value, -stored->black), range > 0 ? 1 / range : 1);
        unit = kind->recolour(lw, list.items[i].options, unit);
        moved.value = ir_shift(g, ir_scale(g, unit, range > 0 ? range : 1), stored->black);
    }
    return moved;
}

bool augment_alternates(VariantList list)
{
    bool alternates = false;
    for (int i = 0; i < list.count; i++)
        alternates |= kinds[list.items[i].index].move &&
                      ((const MoveOptions *)list.items[i].options)->alternate;
    return alternates;
}

bool augment_mixes(const Variant *item)
{
    return kinds[item->index].mix != NULL;
}

Mix augment_mix(Lowering *lw, VariantList list, StoredFields fields)
{
    int x = stored_fields_find(fields, "x");
    Mix mix = {0};
    for (int i = 0; i < list.count; i++) {
        const AugmentationKind *kind = visit_for(lw, list, i, "x");
        if (!kind || !kind->mix)
            continue;
        kind->mix(lw, list.items[i].options, ir_shape(lw->graph, x < 0 ? 0 : fields.items[x].value),
                  &mix);
        mixing_choose(lw, &mix);
    }
    return mix;
}

Value augment_scaled(Lowering *lw, VariantList list, const char *field, Value x)
{
    for (int i = 0; i < list.count; i++) {
        const AugmentationKind *kind = visit_for(lw, list, i, field);
        if (kind && kind->alter)
            x = kind->alter(lw, list.items[i].options, x);
    }
    return x;
}
