#include "report/findings.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SUBJECT_NONE,
    SUBJECT_CLASS,
    SUBJECT_VECTOR,
    SUBJECT_FORECAST,
    SUBJECT_MASK
} Subject;

static Subject subject_of(const Prediction *prediction)
{
    const Field *target = prediction->target;
    if (!target)
        return SUBJECT_NONE;
    int64_t size = field_size(target);
    int64_t scores = shape_count(prediction->shape);
    int classes = target->classes.count;
    if (target->timing)
        return scores == size && strcmp(target->name, "y") == 0 ? SUBJECT_FORECAST : SUBJECT_NONE;
    if (size == 1 && prediction_picks_class(prediction))
        return SUBJECT_CLASS;
    if (target->rank <= 1)
        return scores == size && classes <= 2 ? SUBJECT_VECTOR : SUBJECT_NONE;
    bool is_mask = classes && size == target->dim[0] * target->dim[1] &&
                   (scores == size * classes || (scores == size && classes == 2));
    return is_mask ? SUBJECT_MASK : SUBJECT_NONE;
}

const Prediction *findings_subject(const Experiment *experiment)
{
    const Prediction *classifier = confusion_find_classifier(experiment);
    const Program *program = &experiment->program;
    if (classifier || program->generated)
        return classifier;
    Prediction *prediction = ARENA_NEW(experiment->config.arena, Prediction);
    VEC_EACH (name, program->outputs) {
        Error ignored;
        if (program_predict(program, *name, false, prediction, &ignored) &&
            subject_of(prediction) != SUBJECT_NONE)
            return prediction;
    }
    return NULL;
}

/* The model's output for any sample of the split. It holds one batch at a time. */
typedef struct {
    Session *session;
    Arena *arena;
    Findings *findings;
    Error *error;
    Cursor cursor;
    int64_t size; /* of one sample's output */
    float *values;
    int64_t batch; /* that `values` holds, or -1 */
} Reader;

/* Valid until the next call; NULL if the back end has failed. */
static const float *output_of(Reader *reader, int64_t sample)
{
    int64_t batch = sample / reader->cursor.batch_size;
    if (batch != reader->batch &&
        !session_predict(reader->session, reader->findings->split, reader->cursor, (uint64_t)batch,
                         reader->values, reader->error))
        return NULL;
    reader->batch = batch;
    return reader->values + sample % reader->cursor.batch_size * reader->size;
}

static float actual_of(const Findings *findings, int64_t sample, int64_t index)
{
    return field_stored(findings->target, findings->actual,
                        sample * field_size(findings->target) + index);
}

static const char *column_name(Arena *arena, const Field *field, int column)
{
    const char *name = field_channel_name(arena, field, column);
    if (name)
        return name;
    return field_channels(field) == 1 ? field->name
                                      : arena_format(arena, "%s[%d]", field->name, column);
}

/* Of two classes the second; of many, those with the least recall. Returns how many. */
static int choose_classes(const Confusion *confusion, int chosen[FINDINGS_CURVES])
{
    int classes = confusion->classes->count;
    int count = 0;
    for (int class = classes == 2; class < classes; class ++) {
        double recall = class_recall(confusion->counts[class]);
        if (isnan(recall))
            continue;
        int place = count;
        for (; classes > FINDINGS_CURVES && place > 0 &&
               recall < class_recall(confusion->counts[chosen[place - 1]]);
             place--)
            if (place < FINDINGS_CURVES)
                chosen[place] = chosen[place - 1];
        if (place < FINDINGS_CURVES)
            chosen[place] = class;
        count += count < FINDINGS_CURVES;
    }
    return count;
}

/* Scores that order samples as each class's probability does. */
static const float *class_scores_of(const Prediction *prediction, const float *output, float *room)
{
    int64_t size = shape_count(prediction->shape);
    if (size == 1) {
        room[1] = *output;
        return room;
    }
    if (prediction->probabilities)
        return output;
    roc_log_odds(output, size, room);
    return room;
}

/* `chosen` are classes if the findings have a confusion, and else columns of the target. */
static bool trace_rocs(Reader *reader, const int *chosen, int count)
{
    Findings *findings = reader->findings;
    const Field *target = findings->target;
    bool of_classes = findings->confusion != NULL;
    Roc rocs[FINDINGS_CURVES];
    for (int i = 0; i < count; i++)
        if (!roc_new(reader->arena, reader->cursor.samples, "a ROC curve", &rocs[i], reader->error))
            return false;
    float *room = ARENA_ARRAY(reader->arena, float, reader->size + 1);
    for (int64_t sample = 0; sample < reader->cursor.samples; sample++) {
        const float *scores = output_of(reader, sample);
        if (!scores)
            return false;
        if (of_classes)
            scores = class_scores_of(reader->session->prediction, scores, room);
        for (int i = 0; i < count; i++)
            if (!isnan(scores[chosen[i]]))
                roc_add(&rocs[i], scores[chosen[i]],
                        of_classes ? (int)actual_of(findings, sample, 0) == chosen[i]
                                   : actual_of(findings, sample, chosen[i]) == 1);
    }
    for (int i = 0; i < count; i++) {
        ClassRoc roc = {.name = of_classes
                                    ? classes_name(reader->arena, &target->classes, chosen[i])
                                    : column_name(reader->arena, target, chosen[i])};
        roc.area = roc_trace(&rocs[i], reader->arena, &roc.curve);
        if (!isnan(roc.area))
            VEC_PUSH(reader->arena, findings->rocs, roc);
    }
    return true;
}

static bool gather_classes(Reader *reader)
{
    Findings *findings = reader->findings;
    Confusion *confusion = ARENA_NEW(reader->arena, Confusion);
    if (!confusion_measure(reader->session, reader->arena, findings->split, confusion,
                           reader->error))
        return false;
    findings->confusion = confusion;
    int chosen[FINDINGS_CURVES];
    return trace_rocs(reader, chosen, choose_classes(confusion, chosen));
}

static bool holds_labels(const Reader *reader)
{
    const Findings *findings = reader->findings;
    for (int64_t i = 0; i < reader->cursor.samples * reader->size; i++) {
        float value = field_stored(findings->target, findings->actual, i);
        if (value != 0 && value != 1)
            return false;
    }
    return true;
}

static bool gather_labels(Reader *reader)
{
    int chosen[FINDINGS_CURVES];
    for (int i = 0; i < FINDINGS_CURVES; i++)
        chosen[i] = i;
    return trace_rocs(reader, chosen, (int)min64(reader->size, FINDINGS_CURVES));
}

static bool gather_quantities(Reader *reader)
{
    Findings *findings = reader->findings;
    const Field *target = findings->target;
    for (int column = 0; column < min64(reader->size, FINDINGS_SCATTERS); column++)
        VEC_PUSH(reader->arena, findings->scatters,
                 (Scatter){.name = column_name(reader->arena, target, column)});
    int64_t points = min64(reader->cursor.samples, FINDINGS_POINTS);
    for (int64_t point = 0; point < points; point++) {
        int64_t sample = point * reader->cursor.samples / points;
        const float *output = output_of(reader, sample);
        if (!output)
            return false;
        for (int column = 0; column < findings->scatters.count; column++) {
            double seen = field_normalize(target, column, actual_of(findings, sample, column));
            Pair pair = {field_restore(target, column, seen),
                         field_restore(target, column, output[column])};
            if (isfinite(pair.actual) && isfinite(pair.predicted))
                VEC_PUSH(reader->arena, findings->scatters.items[column].pairs, pair);
        }
    }
    return true;
}

/* The windows are spread evenly through the split, and take the columns in turn. */
static bool gather_forecasts(Reader *reader)
{
    enum { LEAST_PAST = 24 };
    Findings *findings = reader->findings;
    const Field *target = findings->target;
    const Field *fields = findings->dataset->fields.items;
    const Field *x = &fields[fields_find(findings->dataset->fields, "x")];
    int horizon = (int)target->dim[0];
    int past = (int)min64(x->dim[0], max64(2 * (int64_t)horizon, LEAST_PAST));
    int64_t count = min64(reader->cursor.samples, FINDINGS_FORECASTS);
    for (int64_t i = 0; i < count; i++) {
        int column = (int)(i % target->dim[1]);
        Forecast forecast = {column_name(reader->arena, target, column),
                             i * (reader->cursor.samples - 1) / max64(count - 1, 1),
                             past,
                             horizon,
                             ARENA_ARRAY(reader->arena, double, (size_t)(past + horizon)),
                             ARENA_ARRAY(reader->arena, double, (size_t)horizon)};
        const float *output = output_of(reader, forecast.sample);
        if (!output)
            return false;
        const float *actual =
            split_row(&findings->dataset->splits[findings->split], target,
                      fields_find(findings->dataset->fields, target->name), forecast.sample);
        for (int step = -past; step < horizon; step++) {
            int64_t at = step * target->dim[1] + column;
            forecast.actual[past + step] =
                field_restore(target, column, field_normalize(target, column, actual[at]));
            if (step >= 0)
                forecast.predicted[step] = field_restore(target, column, output[at]);
        }
        VEC_PUSH(reader->arena, findings->forecasts, forecast);
    }
    return true;
}

/* Fills `classes` with one for each pixel. */
static bool predict_mask(Reader *reader, int64_t sample, int *classes)
{
    const float *scores = output_of(reader, sample);
    int64_t pixels = field_size(reader->findings->target);
    int64_t each = reader->size / pixels;
    float threshold = reader->session->prediction->probabilities ? 0.5F : 0;
    for (int64_t pixel = 0; scores && pixel < pixels; pixel++, scores += each) {
        classes[pixel] = each == 1 && *scores > threshold;
        for (int class = 1; class < each; class ++)
            if (scores[class] > scores[classes[pixel]])
                classes[pixel] = class;
    }
    return scores != NULL;
}

/* Adds a sample's pixels to the counts, and gives its accuracy: NaN if all of it is void. */
static double count_pixels(const Findings *findings, int64_t sample, const int *predicted,
                           ClassCounts *counts)
{
    int64_t pixels = field_size(findings->target);
    double counted = 0;
    double correct = 0;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        int actual = (int)field_stored(findings->target, findings->actual, sample * pixels + pixel);
        if (actual < 0 || actual >= findings->target->classes.count)
            continue;
        counts[actual].actual++;
        counts[predicted[pixel]].predicted++;
        counts[actual].correct += actual == predicted[pixel];
        correct += actual == predicted[pixel];
        counted++;
    }
    return counted > 0 ? correct / counted : NAN;
}

static int best_first(const void *a, const void *b)
{
    const MaskExample *first = a;
    const MaskExample *second = b;
    int order = (first->accuracy < second->accuracy) - (first->accuracy > second->accuracy);
    return order ? order : (first->sample > second->sample) - (first->sample < second->sample);
}

static bool gather_masks(Reader *reader)
{
    Arena *arena = reader->arena;
    Findings *findings = reader->findings;
    int64_t pixels = field_size(findings->target);
    ClassCounts *counts = ARENA_ARRAY(arena, ClassCounts, findings->target->classes.count);
    int *room = memory_take(arena, FINDINGS_MASKS * pixels, sizeof *room, "masks", reader->error);
    if (!room)
        return false;
    VEC(MaskExample) all = {0};
    for (int64_t sample = 0; sample < reader->cursor.samples; sample++) {
        if (!predict_mask(reader, sample, room))
            return false;
        double accuracy = count_pixels(findings, sample, room, counts);
        if (!isnan(accuracy))
            VEC_PUSH(arena, all, (MaskExample){sample, .accuracy = accuracy});
    }
    if (!all.count)
        return true;
    qsort(all.items, (size_t)all.count, sizeof *all.items, best_first);
    int64_t shown = min64(all.count, FINDINGS_MASKS);
    for (int64_t i = 0; i < shown; i++) {
        MaskExample example = all.items[i * (all.count - 1) / max64(shown - 1, 1)];
        example.predicted = room + i * pixels;
        if (!predict_mask(reader, example.sample, room + i * pixels))
            return false;
        VEC_PUSH(arena, findings->masks.examples, example);
    }
    findings->masks.counts = counts;
    return true;
}

bool findings_gather(Session *session, Arena *arena, SplitId split, Findings *findings,
                     Error *error)
{
    const Experiment *experiment = session->experiment;
    const Prediction *prediction = session->prediction;
    const Split *data = &experiment->dataset.splits[split];
    *findings = (Findings){
        .dataset = &experiment->dataset,
        .split = split,
        .target = prediction->target,
        .actual = data->rows[prediction->target - experiment->program.fields.items],
    };
    Reader reader = {session,
                     arena,
                     findings,
                     error,
                     session_prediction_cursor(session, data->count),
                     shape_count(prediction->shape),
                     .batch = -1};
    reader.values = memory_take(arena, reader.cursor.batch_size * reader.size, sizeof(float),
                                "the predictions", error);
    if (!reader.values)
        return false;
    switch (subject_of(prediction)) {
    case SUBJECT_CLASS:
        return gather_classes(&reader);
    case SUBJECT_FORECAST:
        return gather_forecasts(&reader);
    case SUBJECT_MASK:
        return gather_masks(&reader);
    default:
        return holds_labels(&reader) ? gather_labels(&reader) : gather_quantities(&reader);
    }
}
