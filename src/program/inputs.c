#include "program/inputs.h"

#include "model/padding.h"
#include "model/scope.h"
#include "model/steps.h"
#include "model/tensor.h"
#include "program/augment/augment.h"
#include "program/embeddings.h"

#include <string.h>

bool inputs_read(const Spec *spec, const DataSpec *data, const Dataset *dataset, Inputs *inputs,
                 Error *error)
{
    static const Option option = {.name = "augment",
                                  .type = OPTION_VARIANTS,
                                  .size = sizeof(VariantList),
                                  .variants = &augmentation_variants};
    Config *config = spec->config;
    *inputs = (Inputs){.fields = dataset->fields};
    const Tree *augment = data->augment;
    return class_weights_read(spec, dataset, &inputs->class_weights, error) &&
           definitions_read(config, data->generate, &inputs->generated, error) &&
           (!augment ||
            options_read_value(config, &option, augment, &inputs->augmentations, error));
}

static Value read_column(Graph *g, const Field *field, int column)
{
    Shape shape = {.rank = field->rank};
    for (int axis = 0; axis < field->rank; axis++)
        shape.dim[axis] = field->dim[axis];
    if (field->integer_bytes)
        return ir_field(g, column, shape,
                        field->integer_bytes == sizeof(int32_t) ? STORAGE_I32 : STORAGE_U16);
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

double inputs_own_scale(const Field *field)
{
    return field->rank == 3 && field_is_image(field) ? 1 : field->scale;
}

static void note_units(Lowering *lw, const Field *field, Value x)
{
    Graph *g = lw->graph;
    double scale = inputs_own_scale(field);
    if (embeddings_first(field) || (field->statistic_count == 0 && scale == 1 && !field->offsets))
        return;
    int64_t count = field->offsets || field->statistic_count > 1 ? field_channels(field) : 1;
    float *units = ARENA_ARRAY(g->arena, float, count);
    float *origins = ARENA_ARRAY(g->arena, float, count);
    for (int64_t i = 0; i < count; i++) {
        double deviation = field->statistic_count ? field->std[i % field->statistic_count] : 1;
        units[i] = (float)(deviation / scale);
        origins[i] = (float)(field_restore(field, i, 0) * field->scale / scale);
    }
    lowering_facts(lw, x)->unit = ir_literal(g, SHAPE(count), units);
    lowering_facts(lw, x)->origin = ir_literal(g, SHAPE(count), origins);
}

/* Labels get a void in the gap, so that even their one_hot is zero there. */
static Value lower_labels(Lowering *lw, const Field *field, Moved moved)
{
    Graph *g = lw->graph;
    Value labels = moved.value;
    Value counted = moved.inside;
    Value no_class = ir_const(g, field->classes.count);
    Shape shape = ir_shape(g, labels);
    if (counted && shape_count(shape) == shape_count(ir_shape(g, counted)))
        labels = ir_select(g, ir_reshape(g, counted, shape), labels, no_class);
    if (field->has_void) {
        shape.rank -= shape.rank == 3 && shape_channels(shape) == 1;
        counted = ir_reshape(g, ir_less(g, labels, no_class), shape);
    }
    lowering_facts(lw, labels)->classes = field->classes.count;
    lowering_facts(lw, labels)->labels = field->classes.numeric ? field->classes.names : NULL;
    lowering_facts(lw, labels)->counted = counted;
    lowering_facts(lw, labels)->is_next_token = field->is_next_token;
    if (field->is_next_token)
        steps_note_future(lw, labels, "the target itself");
    else if (field->rank == 1)
        steps_start(lw, labels, field->has_void ? padding_length_of(lw, counted) : 0);
    return labels;
}

/* A row and its partner are moved alike, which is the same as moving their blend. */
static Value lower_column(Lowering *lw, const Field *field, StoredFields stored, int index,
                          VariantList augmentations, const Mix *mixing)
{
    Graph *g = lw->graph;
    Value column = stored.items[index].value;
    Moved own = augment_stored(lw, augmentations, stored, index, column);
    Moved partner = {0};
    bool pastes = mixing_pastes(mixing, ir_shape(g, column));
    Value mix = pastes ? mixing->blend : mixing_share(g, mixing);
    if (mix || pastes)
        partner = augment_stored(lw, augmentations, stored, index, ir_partner(g, column));
    if (pastes)
        own.value = mixing_paste(g, mixing, own.value, partner.value);
    if (field->classes.count) {
        Value labels = lower_labels(lw, field, own);
        Value others = mix ? lower_labels(lw, field, partner) : 0;
        lowering_facts(lw, labels)->partner = others;
        lowering_facts(lw, labels)->mix = mix;
        return labels;
    }
    Value x = embeddings_apply(lw, field, own.value, normalize(g, field, own.value));
    if (mix) {
        Value other =
            embeddings_apply(lw, field, partner.value, normalize(g, field, partner.value));
        x = tensor_blend(g, x, other, mix);
    }
    x = augment_scaled(lw, augmentations, field->name, x);
    lowering_facts(lw, x)->counted = own.inside;
    note_units(lw, field, x);
    return x;
}

/* A sample's coin (see program_coins) in even epochs, and its opposite in odd ones. */
static Value lower_turn(Graph *g, const Inputs *inputs)
{
    Value coin = ir_field(g, inputs->fields.count, (Shape){0}, STORAGE_U8);
    Value steps = ir_literal(g, (Shape){0}, &(float){(float)inputs->steps_per_epoch});
    Value pairs = ir_scale(g, ir_div(g, ir_shift(g, ir_control(g, CONTROL_STEP), 0.5), steps), 0.5);
    Value is_even = ir_less(g, ir_sub(g, pairs, ir_floor(g, pairs)), ir_const(g, 0.5));
    return ir_equal(g, coin, is_even);
}

static void lower_columns(Lowering *lw, const Inputs *inputs, VariantList augmentations)
{
    Graph *g = lw->graph;
    Fields fields = inputs->fields;
    Position position = tree_position(lw->model->config->root, "data");
    StoredFields stored = {0};
    lowering_point(lw, position, "data");
    Value turn = augment_alternates(augmentations) ? lower_turn(g, inputs) : 0;
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        VEC_PUSH(g->arena, stored,
                 (StoredField){field->name, read_column(g, field, i), field->classes.count > 0,
                               turn, field->black, field->white});
    }
    Mix mix = augment_mix(lw, augmentations, stored);
    for (int i = 0; i < fields.count; i++) {
        lowering_point(lw, position, "data");
        scope_add_field(lw, fields.items[i].name,
                        lower_column(lw, &fields.items[i], stored, i, augmentations, &mix));
    }
    /* The view gives an original facts of its own, even where augmentation left the value alone. */
    for (int i = 0; augmentations.count && i < fields.count; i++) {
        lowering_point(lw, position, "data");
        stored.items[i].value = ir_stop_grad(g, stored.items[i].value);
        Value original = lower_column(lw, &fields.items[i], stored, i, (VariantList){0}, &(Mix){0});
        lowering_facts(lw, original)->field = fields.items[i].name;
        lowering_facts(lw, lw->fields.items[i].value)->original = original;
    }
}

/* Augmented only once all are drawn, so that each is made from the others as they were. */
static void lower_generated(Lowering *lw, const Definitions *generated, VariantList augmentations)
{
    Graph *g = lw->graph;
    StoredFields drawn = {0};
    for (int i = 0; i < generated->count; i++) {
        Value x = scope_evaluate(lw, "data.generate", &generated->items[i]);
        Shape shape = ir_shape(g, x);
        x = ir_stop_grad(g, ir_broadcast(g, x, shape_batched(shape.rank ? shape : SHAPE(1))));
        scope_add_field(lw, generated->items[i].name, x);
        VEC_PUSH(g->arena, drawn, (StoredField){.name = generated->items[i].name, .value = x});
    }
    for (int i = 0; i < drawn.count; i++) {
        NamedValue *field = &lw->fields.items[i];
        Moved moved = augment_stored(lw, augmentations, drawn, i, field->value);
        field->value = augment_scaled(lw, augmentations, field->name, moved.value);
        lowering_facts(lw, field->value)->counted = moved.inside;
        lowering_facts(lw, field->value)->original = drawn.items[i].value;
    }
}

static void weigh_classes(Lowering *lw, const ClassWeights *weights)
{
    Value target = lw->fields.items[weights->field].value;
    Value partner = lowering_facts(lw, target)->partner;
    Value original = lowering_facts(lw, target)->original;
    Value values = ir_literal(lw->graph, weights->shape, weights->values);
    lowering_facts(lw, target)->class_weights = values;
    lowering_facts(lw, partner ? partner : target)->class_weights = values;
    lowering_facts(lw, original ? original : target)->class_weights = values;
}

void inputs_lower(Lowering *lw, const Inputs *inputs, Feed feed)
{
    VariantList augmentations = feed == FEED_TRAINING ? inputs->augmentations : (VariantList){0};
    lowering_begin_pass(lw, feed == FEED_TRAINING ? "data.train" : "data.val");
    if (inputs->generated.count && feed != FEED_COLUMNS)
        lower_generated(lw, &inputs->generated, augmentations);
    else
        lower_columns(lw, inputs, augmentations);
    if (inputs->class_weights.values && !lw->graph->failed)
        weigh_classes(lw, &inputs->class_weights);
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

static bool check_mix(const Inputs *inputs, const Variant *item, const char *field, Error *error)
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
        if (before->schema == item->schema)
            problem = "is listed twice; remove one";
    return !problem || error_at(error, item->tree->position, "%s %s", item->schema->name, problem);
}

static void check_targets(const Inputs *inputs, Lowering *lw)
{
    const Tree *root = lw->model->config->root;
    lowering_point(lw, tree_position(root, "class_weights"), NULL);
    if (inputs->class_weights.values && !lw->weighs_classes)
        lowering_object(lw,
                        "class_weights would do nothing, since no loss is a cross_entropy or a "
                        "bce of %s",
                        inputs->fields.items[inputs->class_weights.field].name);
    lowering_point(lw, tree_position(root, "data"), NULL);
    for (int i = 0; i < inputs->fields.count; i++) {
        const Field *field = &inputs->fields.items[i];
        const FieldColumn *column = embeddings_first(field);
        if (column && lowering_facts(lw, lw->fields.items[i].value)->is_target)
            lowering_object(lw,
                            "%s cannot be a target: its column %d has so many categories that it "
                            "is a learned vector, which would shrink to fit any answer; leave that "
                            "column out",
                            field->name, column->index + 1);
    }
}

bool inputs_describe(Inputs *inputs, Lowering *lw, Error *error)
{
    check_targets(inputs, lw);
    if (inputs->generated.count)
        inputs->fields = describe_generated(lw);
    for (int i = 0; i < inputs->augmentations.count; i++) {
        const Variant *item = &inputs->augmentations.items[i];
        const char *name = ((const AugmentationCommon *)item->common)->field;
        if (augment_mixes(item)) {
            if (!check_mix(inputs, item, name, error))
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
