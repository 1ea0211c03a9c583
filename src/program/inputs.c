#include "program/inputs.h"

#include "model/scope.h"
#include "program/augment.h"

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

static void lower_columns(Lowering *lw, Fields fields, VariantList augmentations)
{
    Graph *g = lw->graph;
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        lowering_point(lw, tree_position(lw->model->config->root, "data"), "data");
        Value x = augment_stored(lw, augmentations, field->name, read_column(g, field, i));
        x = augment_scaled(lw, augmentations, field->name, normalize(g, field, x));
        scope_add_field(lw, field->name, x);
        lowering_facts(lw, x)->classes = field->classes.count;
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

bool inputs_describe(Inputs *inputs, const Lowering *lw, Error *error)
{
    if (inputs->generated.count)
        inputs->fields = describe_generated(lw);
    for (int i = 0; i < inputs->augmentations.count; i++) {
        const Variant *item = &inputs->augmentations.items[i];
        const char *name = ((const AugmentationCommon *)item->common)->field;
        int index = fields_find(inputs->fields, name);
        if (index < 0 || inputs->fields.items[index].classes.count)
            return error_at(error, tree_position(item->tree, "field"),
                            "%s cannot change '%s', which %s; name another in 'field'",
                            item->schema->name, name,
                            index < 0 ? "is not a field" : "holds class labels");
    }
    return true;
}
