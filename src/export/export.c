#include "export/export.h"

#include "base/memory.h"
#include "export/columns.h"
#include "export/translate.h"
#include "formats/csv.h"
#include "formats/safetensors.h"

#include <string.h>

bool export_safetensors(Arena *arena, const Export *export, const char *path, Error *error)
{
    Safetensors file = {0};
    VEC_EACH (slot, export->program->state->slots) {
        if (!slot_is_of_model(slot) || slot->is_adapter)
            continue;
        Shape shape = slot_file_shape(slot);
        float *values = memory_take(arena, shape_count(shape), sizeof(float), slot->name, error);
        if (!values)
            return false;
        slot_to_file_order(slot, export->state, values);
        Array array = {.type = ELEMENT_F32, .rank = shape.rank, .data = values};
        memcpy(array.dim, shape.dim, sizeof shape.dim);
        VEC_PUSH(arena, file.tensors, (NamedArray){slot->name, array});
    }
    VEC_PUSH(arena, file.metadata, (Metadatum){"format", "pt"});
    VEC_PUSH(arena, file.metadata,
             (Metadatum){"nntrain.fields", fields_to_json(arena, export->program->fields)});
    return safetensors_write(path, &file, error);
}

/* Bytes go in as bytes, so that pixels that were scaled already are refused and not scaled again.
 */
static OnnxType input_type(const Field *field)
{
    if (field->classes.count)
        return ONNX_INT64;
    return field->bytes ? ONNX_UINT8 : ONNX_FLOAT;
}

static const char *add_offsets(OnnxModel *model, const Field *field)
{
    int64_t count = field_channels(field);
    float *offsets = ARENA_ARRAY(model->arena, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        offsets[i] = (float)field->offsets[i];
    return onnx_tensor(model, NULL, &count, 1, offsets);
}

/* Where labels are their own indices, a caller would leave the void one as it is too. */
static const char *mark_voids(OnnxModel *model, const Field *field, const char *label,
                              const char *x)
{
    double number;
    if (!cell_number(label, false, &number))
        return x;
    const char *is_void = ONNX_OP(model, "Equal", x, onnx_scalar(model, number));
    return ONNX_OP(model, "Where", is_void, onnx_scalar(model, field->classes.count), x);
}

/* Declares a field, and does to it what loading does. The graph itself scales and standardises. */
static const char *add_input(OnnxModel *model, const Field *field, const FieldSpec *options)
{
    int64_t dim[1 + FIELD_MAX_RANK] = {ONNX_BATCH};
    memcpy(dim + 1, field->dim, sizeof field->dim);
    OnnxAttribute perm = {"perm", .list = {0, 2, 1, 3, 4, 5, 6, 7, 8}, .count = 1 + field->rank};
    bool is_transposed = options->transpose && field->rank >= 2;
    if (is_transposed) {
        dim[1] = field->dim[1];
        dim[2] = field->dim[0];
    }
    const char *x = field->name;
    if (columns_need_encoding(field))
        x = columns_add_input(model, field, dim);
    else
        onnx_input(model, x, input_type(field), dim, 1 + field->rank);
    if (input_type(field) != ONNX_FLOAT)
        x = onnx_cast(model, x, ONNX_FLOAT);
    if (options->void_label && field->classes.count && !field->classes.names)
        x = mark_voids(model, field, options->void_label, x);
    if (is_transposed)
        x = onnx_node(model, (OnnxNode){"Transpose", {x}, .attributes = {perm}});
    if (options->invert)
        x = ONNX_OP(model, "Sub", onnx_scalar(model, field->black + field->white), x);
    if (field->offsets)
        x = ONNX_OP(model, "Sub", x, add_offsets(model, field));
    if (!field->fills)
        return x;
    const char *fills = onnx_tensor(model, NULL, field->dim, field->rank, field->fills);
    return ONNX_OP(model, "Where", ONNX_OP(model, "IsNaN", x), fills, x);
}

static OnnxSources add_inputs(OnnxModel *model, const Export *export, const Prediction *prediction)
{
    Fields fields = export->program->fields;
    const char **columns = ARENA_ARRAY(model->arena, const char *, fields.count);
    OnnxSources sources = {prediction->graph, export->state, .columns = columns};
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        if (!prediction->reads[i])
            continue;
        model->scope = field->name;
        columns[i] = add_input(model, field, data_spec_field(export->data, field->name));
        if (!sources.batch_size)
            sources.batch_size = onnx_node(
                model, (OnnxNode){"Shape", {field->name}, .attributes = {{"end", .integer = 1}}});
    }
    if (!sources.batch_size) {
        sources.batch_size = strcmp(prediction->name, "count") ? "count" : "count_";
        onnx_input(model, sources.batch_size, ONNX_INT64, &(int64_t){1}, 1);
    }
    return sources;
}

/* field_restore, which counts its statistics along the elements of a sample. */
static bool restore_units(OnnxModel *model, const Prediction *prediction, const char **x,
                          Error *error)
{
    const Field *field = prediction->units_of;
    if (!field || (field->scale == 1 && !field->statistic_count))
        return true;
    Shape shape = field->statistic_count > 1 ? prediction->shape : (Shape){0};
    int64_t count = shape_count(shape);
    float *gains = memory_take(model->arena, 2 * count, sizeof(float), field->name, error);
    if (!gains)
        return false;
    float *offsets = gains + count;
    for (int64_t i = 0; i < count; i++) {
        offsets[i] = (float)field_restore(field, i, 0);
        gains[i] = (float)(field_restore(field, i, 1) - field_restore(field, i, 0));
    }
    *x = ONNX_OP(model, "Mul", *x, onnx_tensor(model, NULL, shape.dim, shape.rank, gains));
    *x = ONNX_OP(model, "Add", *x, onnx_tensor(model, NULL, shape.dim, shape.rank, offsets));
    return true;
}

static void add_metadata(OnnxModel *model, const Export *export, const Prediction *prediction)
{
    onnx_metadata(model, "nntrain.fields", fields_to_json(model->arena, export->program->fields));
    if (!prediction->classes_of)
        return;
    const Classes *classes = &prediction->classes_of->classes;
    Text labels = {.arena = model->arena};
    JsonWriter json = {.text = &labels};
    json_begin_array(&json, NULL);
    for (int i = 0; i < classes->count; i++)
        classes_put(&json, NULL, classes, i);
    json_end_array(&json);
    onnx_metadata(model, "labels", text_string(&labels));
    onnx_metadata(model, "scores", prediction->probabilities ? "probabilities" : "logits");
}

bool export_onnx(Arena *arena, const Export *export, const Prediction *prediction, const char *path,
                 Error *error)
{
    int namesake = fields_find(export->program->fields, prediction->name);
    if (namesake >= 0 && prediction->reads[namesake])
        return error_set(error, STATUS_INPUT,
                         "the layer '%s' has the name of an input, which ONNX does not allow; "
                         "export it as outputs.NAME=%s with --output NAME",
                         prediction->name, prediction->name);
    OnnxModel model = onnx_model(arena, export->name);
    const char *result = NULL;
    if (!translate_to_onnx(&model, add_inputs(&model, export, prediction), &result, error))
        return false;
    model.scope = prediction->name;
    if (!restore_units(&model, prediction, &result, error))
        return false;
    onnx_node(&model, (OnnxNode){"Identity", {result}, .output = prediction->name});
    int64_t dim[1 + MAX_RANK] = {ONNX_BATCH};
    memcpy(dim + 1, prediction->shape.dim, sizeof prediction->shape.dim);
    onnx_output(&model, prediction->name, dim, 1 + prediction->shape.rank);
    add_metadata(&model, export, prediction);
    return onnx_write(&model, path, export->version, error);
}
