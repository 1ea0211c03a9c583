#include "program/fillers.h"

#include "base/numbers.h"

enum { SAMPLES_CHECKED = 10000 };

static bool is_filler(const Field *field, const void *row, int64_t step, double value)
{
    int64_t width = field_size(field) / field->dim[0];
    for (int64_t i = 0; i < width; i++)
        if (field_stored(field, row, step * width + i) != value)
            return false;
    return true;
}

/* Whether the value occurs before the real steps of some sample, and never after one. */
static bool is_padded_at_start(const Dataset *dataset, int index, double value)
{
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    const Field *field = &dataset->fields.items[index];
    bool any = false;
    for (int64_t i = 0; i < min64(train->count, SAMPLES_CHECKED); i++) {
        const void *row = split_row(train, field, index, i);
        bool has_begun = false;
        for (int64_t step = 0; step < field->dim[0]; step++) {
            bool fills = is_filler(field, row, step, value);
            if (fills && has_begun)
                return false;
            has_begun |= !fills;
        }
        any |= has_begun && is_filler(field, row, 0, value);
    }
    return any;
}

void fillers_check(Lowering *survey, const Dataset *dataset)
{
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    VEC_EACH (filler, survey->model->fillers) {
        int index = fields_find(dataset->fields, filler->field);
        if (index < 0 || dataset->invented || !train->rows || !train->rows[index] ||
            !is_padded_at_start(dataset, index, (float)filler->value))
            continue;
        lowering_point(survey, filler->position, NULL);
        lowering_object(survey,
                        "the samples of %s have their padding at the start, and it must be "
                        "at the end; pad them there, as Keras's pad_sequences does with "
                        "padding='post'",
                        filler->field);
    }
}
