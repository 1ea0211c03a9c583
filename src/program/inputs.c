#include "program/inputs.h"

#include "model/scope.h"
#include "model/tensor.h"
#include "program/augment.h"

#include <string.h>

bool inputs_read(Config *config, const DataSpec *data, Fields fields, Inputs *inputs, Error *error)
{
    static const Option option = {.name = "augment",
                                  .type = OPTION_VARIANTS,
                                  .size = sizeof(VariantList),
                                  .variants = &augmentation_variants};
    *inputs = (Inputs){.fields = fields};
    const Tree *augment = data->augment;
    return definitions_read(config, data->generate, &inputs->generated, error) &&
           (!augment ||
            options_read_value(config, &option, augment, &inputs->augmentations, error));
}

static Value read_column(Graph *g, const Field *field, int column)
{
    Shape shape = {.rank = field->rank};
    for (int axis = 0; axis < field->rank; axis++)
        shape.dim[axis] = field->dim[axis];
    return ir_field(g, column, shape, field->bytes ? STORAGE_U8 : STORAGE_F32);
}

/* One number for all channels is a constant, which costs no load. */
static Value statistic(Graph *g, const Field *field, const float *values)
{
    return field->statistic_count == 1 ? ir_const(g, values[0])
                                       : ir_literal(g, SHAPE(field->statistic_count), values);
}

static Value normalize(Graph *g, const Field *field, Value stored)
{
    Value x = ir_scale(g, stored, field->scale);
    if (field->statistic_count == 0)
        return x;
    Value mean = statistic(g, field, field->mean);
    return ir_div(g, ir_sub(g, x, mean), statistic(g, field, field->std));
}

/* A row and its partner are moved alike, which is the same as moving their blend. */
static Value lower_column(Lowering *lw, const Field *field, Value column, VariantList augmentations,
                          Value mix)
{
    Graph *g = lw->graph;
    Value partner = mix ? ir_partner(g, column) : 0;
    Value x = augment_stored(lw, augmentations, field->name, column);
    if (mix && !field->classes.count)
        x = tensor_blend(g, x, augment_stored(lw, augmentations, field->name, partner), mix);
    x = augment_scaled(lw, augmentations, field->name, normalize(g, field, x));
    lowering_facts(lw, x)->classes = field->classes.count;
    if (mix && field->classes.count) {
        partner = normalize(g, field, partner);
        lowering_facts(lw, partner)->classes = field->classes.count;
        lowering_facts(lw, x)->partner = partner;
        lowering_facts(lw, x)->mix = mix;
    }
    return x;
}

static void lower_columns(Lowering *lw, Fields fields, VariantList augmentations)
{
    Value mix = augment_mix(lw, augmentations);
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        lowering_point(lw, tree_position(lw->model->config->root, "data"), "data");
        Value column = read_column(lw->graph, field, i);
        scope_add_field(lw, field->name, lower_column(lw, field, column, augmentations, mix));
    }
}

/* Augmented only once all are drawn, so that each is made from the others as they were. */
static void lower_generated(Lowering *lw, const Definitions *generated, VariantList augmentations)
{
    Graph *g = lw->graph;
    for (int i = 0; i < generated->count; i++) {
        Value x = scope_evaluate(lw, "data.generate", &generated->items[i]);
        Shape shape = ir_shape(g, x);
        x = ir_broadcast(g, x, shape_batched(shape.rank ? shape : SHAPE(1)));
        scope_add_field(lw, generated->items[i].name, ir_stop_grad(g, x));
    }
    VEC_EACH (field, lw->fields) {
        Value moved = augment_stored(lw, augmentations, field->name, field->value);
        field->value = augment_scaled(lw, augmentations, field->name, moved);
    }
}

void inputs_lower(Lowering *lw, const Inputs *inputs, Feed feed)
{
    VariantList augmentations = feed == FEED_TRAINING ? inputs->augmentations : (VariantList){0};
    lowering_begin_pass(lw, feed == FEED_TRAINING ? "data.train" : "data.val");
    if (inputs->generated.count && feed != FEED_COLUMNS)
        lower_generated(lw, &inputs->generated, augmentations);
    else
        lower_columns(lw, inputs->fields, augmentations);
}

static Fields describe_generated(const Lowering *lw)
{
    Field *fields = ARENA_ARRAY(lw->graph->arena, Field, lw->fields.count);
    for (int i = 0; i < lw->fields.count; i++) {
        Shape shape = ir_shape(lw->graph, lw->fields.items[i].value);
        fields[i] = (Field){.name = lw->fields.items[i].name, .rank = shape.rank, .scale = 1};
        for (int axis = 0; axis < shape.rank; axis++)
            fields[i].dim[axis] = shape.dim[axis];
    }
    return (Fields){fields, lw->fields.count};
}

static bool check_mixup(const Inputs *inputs, const Variant *item, const char *field, Error *error)
{
    const char *problem = "needs a field that does not hold class labels";
    for (int i = 0; i < inputs->fields.count; i++)
        if (!inputs->fields.items[i].classes.count)
            problem = NULL;
    if (inputs->generated.count)
        problem = "needs data from files; blend generated fields in their expressions";
    if (strcmp(field, "x") != 0)
        problem = "blends all of the fields; remove 'field'";
    for (const Variant *before = inputs->augmentations.items; before < item; before++)
        if (augment_mixes(before))
            problem = "is listed twice; remove one";
    return !problem || error_at(error, item->tree->position, "mixup %s", problem);
}

bool inputs_describe(Inputs *inputs, const Lowering *lw, Error *error)
{
    if (inputs->generated.count)
        inputs->fields = describe_generated(lw);
    for (int i = 0; i < inputs->augmentations.count; i++) {
        const Variant *item = &inputs->augmentations.items[i];
        const char *name = ((const AugmentationCommon *)item->common)->field;
        if (augment_mixes(item)) {
            if (!check_mixup(inputs, item, name, error))
                return false;
            continue;
        }
        int index = fields_find(inputs->fields, name);
        if (index < 0 || inputs->fields.items[index].classes.count)
            return error_at(error, tree_position(item->tree, "field"),
                            "%s cannot change '%s', which %s; name another in 'field'",
                            item->schema->name, name,
                            index < 0 ? "is not a field" : "holds class labels");
    }
    return true;
}
