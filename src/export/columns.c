#include "export/columns.h"

#include "data/columns/column.h"

#include <math.h>

bool columns_need_encoding(const Field *field)
{
    int64_t width = 0;
    bool any = false;
    for (int i = 0; i < field->column_count && !field->classes.count; i++) {
        const FieldColumn *column = &field->columns[i];
        const ColumnType *type = column_type_find(column->type);
        if (!type || (type->ramp && type->width(column) + column->flags_gaps != column->width))
            return false;
        any |= type->ramp || column->flags_gaps;
        width += column->width;
    }
    return any && !field->bytes && width == field_channels(field);
}

/* For each value of the encoding: which input it is made of, and how. */
enum { START, LENGTH, LEAST, MOST, IS_FLAG, ROWS };

/* Returns the number of inputs. */
static int64_t describe_values(const Field *field, int64_t *sources, float *rows)
{
    int64_t width = field_channels(field);
    int64_t inputs = 0;
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        const ColumnType *type = column_type_find(column->type);
        int64_t first = inputs;
        for (int k = 0; k < column->width; k++) {
            bool is_flag = column->flags_gaps && k == column->width - 1;
            Ramp ramp = type->ramp && !is_flag ? type->ramp(column, k)
                                               : (Ramp){is_flag ? 0 : k, .length = 1};
            int64_t at = column->first + k;
            sources[at] = first + ramp.input;
            inputs = max64(inputs, sources[at] + 1);
            rows[START * width + at] = (float)ramp.start;
            rows[LENGTH * width + at] = (float)ramp.length;
            rows[LEAST * width + at] = ramp.is_clamped ? 0 : -INFINITY;
            rows[MOST * width + at] = ramp.is_clamped ? 1 : INFINITY;
            rows[IS_FLAG * width + at] = is_flag;
        }
    }
    return inputs;
}

/* Where clamps, since it passes a NaN on in every runtime, as Min and Max do not. */
const char *columns_add_input(OnnxModel *model, const Field *field, int64_t *dim)
{
    int64_t width = field_channels(field);
    int64_t *sources = ARENA_ARRAY(model->arena, int64_t, (size_t)width);
    float *values = ARENA_ARRAY(model->arena, float, (size_t)(ROWS * width));
    dim[field->rank] = describe_values(field, sources, values);
    onnx_input(model, field->name, ONNX_FLOAT, dim, 1 + field->rank);
    const char *rows[ROWS];
    for (int row = 0; row < ROWS; row++)
        rows[row] = onnx_tensor(model, NULL, &width, 1, values + row * width);
    const char *given =
        onnx_node(model, (OnnxNode){"Gather",
                                    {field->name, onnx_integers(model, sources, (int)width)},
                                    .attributes = {{"axis", .integer = field->rank}}});
    const char *x = ONNX_OP(model, "Div", ONNX_OP(model, "Sub", given, rows[START]), rows[LENGTH]);
    x = ONNX_OP(model, "Where", ONNX_OP(model, "Less", x, rows[LEAST]), rows[LEAST], x);
    x = ONNX_OP(model, "Where", ONNX_OP(model, "Greater", x, rows[MOST]), rows[MOST], x);
    const char *gaps = onnx_cast(model, ONNX_OP(model, "IsNaN", given), ONNX_FLOAT);
    return ONNX_OP(model, "Where", onnx_cast(model, rows[IS_FLAG], ONNX_BOOL), gaps, x);
}
