#include "program/augment/test_augment.h"

#include "model/scope.h"
#include "model/scores.h"
#include "model/tensor.h"
#include "program/augment/moves.h"

#include <string.h>

typedef struct {
    int pixels[2];
} TranslateOptions;

static const Option translate_options[] = {
    OPTION(TranslateOptions, pixels, PAIR, "The shift, vertically and horizontally.",
           .fallback = "1", .range = "[0, 32768]"),
};

enum { FLIP, TRANSLATE };

static const Schema schemas[] = {
    [FLIP] = {.name = "flip", .help = "The image and its mirror count alike."},
    [TRANSLATE] = SCHEMA("translate", TranslateOptions, translate_options,
                         .help = "The image counts for a half, and its shifts up and left, and "
                                 "down and right, for a quarter each. Its edges are reflected."),
};

static const Schema *schema_at(int index)
{
    return index < COUNT_OF(schemas) ? &schemas[index] : NULL;
}

const Variants test_augment_variants = {.name = "test-time augmentation", .at = schema_at};

/* Each pixel is taken from `shift` further on, and then the image is mirrored. */
typedef struct {
    double weight;
    bool mirrored;
    int shift[2];
    const Frame *frame; /* of the model, once it has run on this view */
    Value output;
} View;

/* The first is the image as it is. */
typedef struct {
    View items[2 * 3];
    int count;
    Shape image;
} Views;

static void add_mirrors(Views *views)
{
    for (int i = 0; i < views->count; i++) {
        views->items[i].weight /= 2;
        views->items[views->count + i] = views->items[i];
        views->items[views->count + i].mirrored = true;
    }
    views->count *= 2;
}

static void add_shifts(Views *views, const int pixels[2])
{
    for (int i = 0, count = views->count; i < count; i++) {
        views->items[i].weight /= 2;
        for (int sign = -1; sign <= 1; sign += 2)
            views->items[views->count++] =
                (View){views->items[i].weight / 2, views->items[i].mirrored,
                       .shift = {sign * pixels[0], sign * pixels[1]}};
    }
}

static Views list_views(Lowering *lw, VariantList list, Value image)
{
    Graph *g = lw->graph;
    Views views = {{{.weight = 1}}, 1, ir_shape(g, image)};
    bool listed[COUNT_OF(schemas)] = {false};
    for (int i = 0; i < list.count && !g->failed; i++) {
        const Variant *item = &list.items[i];
        const TranslateOptions *opt = item->options;
        lowering_point(lw, item->tree->position, "test_augment");
        if (listed[item->index])
            graph_fail(g, "%s is listed twice; remove one", item->schema->name);
        else if (item->index == FLIP)
            add_mirrors(&views);
        else if (moves_can_reflect(g, views.image.dim, opt->pixels))
            add_shifts(&views, opt->pixels);
        listed[item->index] = true;
    }
    return views;
}

static Value view_of(Graph *g, const View *view, Value x)
{
    PixelSources sources = moves_none(g, x);
    if (view->mirrored)
        sources.at[1] = moves_mirror(g, sources.at[1], sources.extent[1]);
    for (int axis = 0; axis < 2; axis++)
        if (view->shift[axis])
            sources.at[axis] = moves_reflect(g, ir_shift(g, sources.at[axis], view->shift[axis]),
                                             sources.extent[axis]);
    return moves_resample(g, &sources, x);
}

static bool has_size_of(Shape shape, Shape image)
{
    return shape.rank >= 2 && shape.dim[0] == image.dim[0] && shape.dim[1] == image.dim[1];
}

/* Every field of the image's size is moved with it, but only while the model reads it. */
static void run_model(Lowering *lw, View *view, Shape image, bool moves)
{
    Graph *g = lw->graph;
    size_t bytes = (size_t)lw->fields.count * sizeof(NamedValue);
    const NamedValue *plain = arena_copy(g->arena, lw->fields.items, bytes);
    VEC_EACH (field, lw->fields) {
        if (!moves || !has_size_of(ir_shape(g, field->value), image))
            continue;
        Facts facts = *lowering_facts(lw, field->value);
        field->value = view_of(g, view, field->value);
        *lowering_facts(lw, field->value) = facts;
    }
    lw->pass.main = NULL;
    lw->pass.output = 0;
    lw->pass.layers = 0;
    memset(lw->pass.outputs, 0, (size_t)lw->model->outputs.count * sizeof(Value));
    view->output = scope_find(lw, "output");
    view->frame = lw->pass.main;
    memcpy(lw->fields.items, plain, bytes);
}

/* The mean of results that have a value for each pixel. Each is first moved back, and counts only
 * where it then has a pixel. 0 if a shift is no whole number of their pixels. */
static Value average_pixels(Graph *g, const Views *views, const Value *results)
{
    Shape shape = ir_shape(g, results[0]);
    int64_t zoom = moves_zoom(views->image, shape);
    Shape each_pixel = {.rank = shape.rank, .dim = {shape.dim[0], shape.dim[1], 1}};
    Value sum = ir_const(g, 0);
    Value weight = ir_const(g, 0);
    for (int i = 0; i < views->count; i++) {
        const View *view = &views->items[i];
        if (zoom == 0 && (view->shift[0] || view->shift[1]))
            return 0;
        PixelSources sources = moves_none(g, results[i]);
        for (int axis = 0; axis < 2; axis++)
            sources.at[axis] = ir_shift(g, sources.at[axis], (double)(-view->shift[axis] * zoom));
        if (view->mirrored)
            sources.at[1] = moves_mirror(g, sources.at[1], sources.extent[1]);
        Value back = i == 0 ? results[i] : moves_resample(g, &sources, results[i]);
        sum = ir_add(g, sum, ir_scale(g, back, view->weight));
        weight = ir_add(g, weight, ir_scale(g, moves_inside(g, &sources), view->weight));
    }
    return ir_div(g, sum, ir_reshape(g, weight, each_pixel));
}

static Value average_values(Graph *g, const Views *views, const Value *results)
{
    Shape shape = ir_shape(g, results[0]);
    if ((shape.rank == 3 && moves_covers(views->image, shape)) ||
        (shape.rank == 2 && has_size_of(shape, views->image)))
        return average_pixels(g, views, results);
    Value sum = ir_const(g, 0);
    for (int i = 0; i < views->count; i++)
        sum = ir_add(g, sum, ir_scale(g, results[i], views->items[i].weight));
    return sum;
}

/* Scores are averaged as logits, so a model means the same with a last softmax or without. */
static Value average(Lowering *lw, const Views *views, Value *results)
{
    Graph *g = lw->graph;
    Facts facts = *lowering_facts(lw, results[0]);
    bool is_sigmoid = !facts.logits && scores_beneath_sigmoid(lw, results[0]);
    for (int i = 0; i < views->count; i++)
        results[i] = scores_logits(lw, results[i]);
    Value mean = average_values(g, views, results);
    if (!mean || !facts.logits)
        return mean && is_sigmoid ? ir_sigmoid(g, mean) : mean;
    Value scores = facts.probabilities ? ir_softmax(g, mean) : ir_log_softmax(g, mean);
    lowering_facts(lw, scores)->logits = mean;
    lowering_facts(lw, scores)->probabilities = facts.probabilities;
    return scores;
}

/* Leaves the averages in the frame of the plain view, which is the one that names are found in. */
static void average_layers(Lowering *lw, const Views *views)
{
    Value results[COUNT_OF(views->items)] = {0};
    for (int local = 0; local < lw->pass.main->locals.count; local++) {
        for (int i = 0; i < views->count; i++)
            results[i] = views->items[i].frame->locals.items[local].value;
        Value mean = average(lw, views, results);
        if (mean)
            lw->pass.main->locals.items[local].value = mean;
    }
    for (int i = 0; i < views->count; i++)
        results[i] = views->items[i].output;
    lw->pass.output = average(lw, views, results);
    if (!lw->pass.output)
        graph_fail(lw->graph,
                   "translate would shift the output, of the shape %s, by a part of one of its "
                   "pixels; use flip alone",
                   lowering_shape_text(lw, views->items[0].output));
}

void test_augment_lower(Lowering *lw, VariantList list)
{
    Graph *g = lw->graph;
    if (list.count == 0)
        return;
    Position position = tree_position(lw->model->config->root, "test_augment");
    lowering_point(lw, position, "test_augment");
    int x = table_get(&lw->field_names, "x", 1);
    if (!lw->model->main || x == TABLE_ABSENT)
        graph_fail(g, "test_augment runs 'model' on views of the field x, so it needs both");
    if (g->failed || !tensor_need_image(g, lw->fields.items[x].value, "test_augment"))
        return;
    Views views = list_views(lw, list, lw->fields.items[x].value);
    for (int i = views.count - 1; i >= 0 && !g->failed; i--)
        run_model(lw, &views.items[i], views.image, i > 0);
    lowering_point(lw, position, "test_augment");
    if (!g->failed)
        average_layers(lw, &views);
}
