#include "predict/answer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_plain_integer(const char *text)
{
    enum { EXACT_DIGITS = 15 };
    size_t length = strlen(text);
    return length && length <= EXACT_DIGITS && strspn(text, "0123456789") == length &&
           (length == 1 || *text != '0');
}

/* Whether a float would round by over a ten-thousandth of the target's spread, as for dates. */
static bool needs_doubles(const Prediction *prediction)
{
    const Field *field = prediction->units_of;
    for (int64_t i = 0; field && i < shape_count(prediction->shape); i++) {
        double middle = field_restore(field, i, 0);
        if (fabs(middle) * FLT_EPSILON > 1e-4 * fabs(field_restore(field, i, 1) - middle))
            return true;
    }
    return false;
}

static bool is_multi_label(const Prediction *prediction, Names chances)
{
    const Field *target = prediction->target;
    if (!target || target->rank != 1 || field_size(target) < 2 ||
        field_size(target) != shape_count(prediction->shape))
        return false;
    VEC_EACH (name, chances)
        if (strcmp(*name, target->name) == 0)
            return true;
    return false;
}

static int mask_classes(const Prediction *prediction)
{
    const Field *target = prediction->target;
    if (!target || target->rank < 2 || prediction->shape.rank != 3)
        return 0;
    int64_t scores = prediction->shape.dim[2];
    int classes = target->classes.count;
    return classes && (scores == classes || (scores == 1 && classes == 2)) ? classes : 0;
}

void answers_describe(Answers *answers, Names chances)
{
    const Prediction *prediction = &answers->prediction;
    if (prediction_picks_class(prediction))
        answers->classes = &prediction->classes_of->classes;
    if (answers->classes && answers->classes->count <= ANSWER_MOST_CLASSES)
        answers->probabilities = answers->classes->count;
    answers->is_multi_label = is_multi_label(prediction, chances);
    if (answers->is_multi_label && shape_count(prediction->shape) <= ANSWER_MOST_CLASSES)
        answers->probabilities = (int)shape_count(prediction->shape);
    answers->is_forecast = prediction->target && prediction->target->timing &&
                           field_size(prediction->target) == shape_count(prediction->shape);
    answers->mask_classes = mask_classes(prediction);
    answers->needs_doubles = needs_doubles(prediction);
    answers->ids_are_numbers = answers->ids != NULL;
    for (int64_t i = 0; answers->ids_are_numbers && i < answers->inputs; i++)
        answers->ids_are_numbers = is_plain_integer(answers->ids[i]);
}

const char *answers_class_name(Arena *arena, const Answers *answers, int class)
{
    if (answers->classes)
        return classes_name(arena, answers->classes, class);
    const char *name = field_channel_name(arena, answers->prediction.target, class);
    return name ? name : arena_format(arena, "%d", class);
}

/* Among several scores, minus infinity only rules a class out. */
static bool is_finite(const Answers *answers, const float *values)
{
    int64_t size = shape_count(answers->prediction.shape);
    int64_t finite = 0;
    int64_t ruled_out = 0;
    for (int64_t i = 0; i < size; i++) {
        finite += isfinite(values[i]) != 0;
        ruled_out += answers->classes && values[i] == -INFINITY;
    }
    return finite && finite + ruled_out == size;
}

Answer answer_of(const Answers *answers, int64_t row, const float *values)
{
    int64_t input = row / answers->draws;
    Answer answer = {.index = answers->positions ? answers->positions[input] : input,
                     .draw = row % answers->draws,
                     .source = answers->sources ? answers->sources[input] : NULL,
                     .id = answers->ids ? answers->ids[input] : NULL,
                     .values = values,
                     .is_finite = is_finite(answers, values),
                     .probability = NAN};
    const Forecasts *forecasts = &answers->forecasts;
    int64_t ending = input - (answers->inputs - forecasts->beyond);
    answer.series = forecasts->series ? forecasts->series[input] : NULL;
    answer.is_beyond = ending >= 0;
    if (answer.is_beyond && answers->is_forecast && forecasts->times)
        answer.times = forecasts->times + ending * answers->prediction.target->dim[0];
    if (answers->classes && answer.is_finite) {
        answer.likeliest = prediction_class(&answers->prediction, values);
        answer.probability = prediction_probability(&answers->prediction, values, answer.likeliest);
    }
    return answer;
}

double answer_value(const Answers *answers, const Answer *answer, int64_t element)
{
    const Field *field = answers->prediction.units_of;
    return field ? field_restore(field, element, answer->values[element]) : answer->values[element];
}

static double answer_probability(const Answers *answers, const Answer *answer, int class)
{
    const Prediction *prediction = &answers->prediction;
    if (answers->is_multi_label)
        return prediction->probabilities ? answer->values[class]
                                         : 1 / (1 + exp(-(double)answer->values[class]));
    if (prediction->probabilities || shape_count(prediction->shape) == 1)
        return prediction_probability(prediction, answer->values, class);
    /* The softmax's sum is in the likeliest's probability already. */
    return answer->probability *
           exp((double)answer->values[class] - answer->values[answer->likeliest]);
}

int answer_pixel_class(const Answers *answers, const Answer *answer, int64_t pixel)
{
    int64_t count = answers->prediction.shape.dim[2];
    const float *scores = answer->values + pixel * count;
    if (count == 1)
        return *scores > (answers->prediction.probabilities ? 0.5 : 0);
    int likeliest = 0;
    for (int i = 1; i < count; i++)
        likeliest = scores[i] > scores[likeliest] ? i : likeliest;
    return likeliest;
}

/* The search for a float's shortest spelling would take most of the time of a large file. */
NumberText answer_probability_text(const Answers *answers, const Answer *answer, int class)
{
    NumberText number = {0};
    if (answer->is_finite && answers->classes && class == answer->likeliest)
        return float_text((float)answer->probability);
    if (answer->is_finite)
        snprintf(number.text, sizeof number.text, "%.7g",
                 answer_probability(answers, answer, class));
    return number;
}
