#include "train/confusion.h"

#include "base/memory.h"

#include <math.h>

const Prediction *confusion_find_classifier(const Experiment *experiment)
{
    const Program *program = &experiment->program;
    Prediction *prediction = ARENA_NEW(experiment->config.arena, Prediction);
    VEC_EACH (name, program->outputs) {
        Error ignored;
        if (!program->generated && program_predict(program, *name, false, prediction, &ignored) &&
            prediction_picks_class(prediction) && field_size(prediction->classes_of) == 1)
            return prediction;
    }
    return NULL;
}

static void keep_if_worse(Confusion *confusion, Mistake mistake)
{
    Mistake *worst = confusion->mistakes;
    int place = confusion->mistake_count;
    for (; place > 0 && mistake.actual_probability < worst[place - 1].actual_probability; place--)
        if (place < CONFUSION_MISTAKES)
            worst[place] = worst[place - 1];
    if (place < CONFUSION_MISTAKES)
        worst[place] = mistake;
    confusion->mistake_count = (int)min64(confusion->mistake_count + 1, CONFUSION_MISTAKES);
}

static void tally(Confusion *confusion, const Prediction *prediction, int64_t sample, int actual,
                  const float *scores)
{
    confusion->counts[actual].actual++;
    for (int64_t i = 0; i < shape_count(prediction->shape); i++)
        if (isnan(scores[i]))
            return; /* Such a sample is given no class, so it is never right. */
    int predicted = prediction_class(prediction, scores);
    confusion->counts[predicted].predicted++;
    if (confusion->matrix)
        confusion->matrix[actual * confusion->classes->count + predicted]++;
    if (predicted == actual)
        confusion->counts[actual].correct++;
    else
        keep_if_worse(confusion, (Mistake){sample, actual, predicted,
                                           prediction_probability(prediction, scores, actual),
                                           prediction_probability(prediction, scores, predicted)});
}

bool confusion_measure(Session *session, Arena *arena, SplitId split, Confusion *confusion,
                       Error *error)
{
    const Experiment *experiment = session->experiment;
    const Prediction *prediction = session->prediction;
    const Field *field = prediction->classes_of;
    const Split *data = &experiment->dataset.splits[split];
    int column = (int)(field - experiment->program.fields.items);
    size_t classes = (size_t)field->classes.count;
    *confusion = (Confusion){
        .classes = &field->classes,
        .counts = ARENA_ARRAY(arena, ClassCounts, classes),
        .matrix = classes <= CONFUSION_MOST_CLASSES ? ARENA_ARRAY(arena, int64_t, classes * classes)
                                                    : NULL,
    };

    Cursor cursor = session_prediction_cursor(session, data->count);
    int64_t size = shape_count(prediction->shape);
    float *scores = memory_take(arena, cursor.batch_size * size, sizeof(float), "scores", error);
    if (!scores)
        return false;
    for (uint64_t number = 0; number < cursor.batches_per_epoch; number++) {
        if (!session_predict(session, split, cursor, number, scores, error))
            return false;
        Batch batch = cursor_batch(&cursor, number);
        for (int64_t row = 0; row < batch.live; row++)
            tally(confusion, prediction, batch.position + row,
                  (int)field_stored(field, split_row(data, field, column, batch.position + row), 0),
                  scores + row * size);
    }
    return true;
}

double class_precision(ClassCounts counts)
{
    return counts.predicted ? (double)counts.correct / (double)counts.predicted : NAN;
}

double class_recall(ClassCounts counts)
{
    return counts.actual ? (double)counts.correct / (double)counts.actual : NAN;
}
