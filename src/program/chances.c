#include "program/chances.h"

#include <math.h>

enum { VALUES_CHECKED = 1 << 18 };

/* The first that is not from 0 to 1, but for rounding; or NaN. */
static double find_stray(const Split *train, const Field *field, int index)
{
    int64_t size = field_size(field);
    for (int64_t sample = 0; sample < train->count && sample * size < VALUES_CHECKED; sample++) {
        const void *row = split_row(train, field, index, sample);
        for (int64_t i = 0; i < size; i++) {
            double value = field_normalize(field, i, field_stored(field, row, i));
            if (fabs(value - 0.5) > 0.501)
                return value;
        }
    }
    return NAN;
}

void chances_check(Lowering *survey, const Dataset *dataset)
{
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    for (int i = 0; !dataset->invented && train->rows && i < dataset->fields.count; i++) {
        const Field *field = &dataset->fields.items[i];
        if (!train->rows[i] || field->classes.count ||
            !lowering_facts(survey, survey->fields.items[i].value)->is_chance)
            continue;
        double stray = find_stray(train, field, i);
        lowering_point(survey, tree_position(survey->model->config->root, "loss"), NULL);
        if (!isnan(stray))
            lowering_object(
                survey, "bce needs a target from 0 to 1, but gets %g from %s; %s, or use mse",
                stray, field->name,
                field->statistic_count ? "remove its 'mean' or 'standardize'"
                                       : "give that field a 'scale', or a 'mean' and 'std'");
    }
}
