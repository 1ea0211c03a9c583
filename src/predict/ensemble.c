#include "predict/ensemble.h"

#include "base/storage.h"

#include <float.h>
#include <math.h>
#include <string.h>

static int64_t row_size(const Answers *answers)
{
    return shape_count(answers->prediction.shape);
}

/* How many consecutive values go through one softmax; 1 if each goes through a sigmoid; and 0 if
 * they are not logits. */
static int64_t logits_at_once(const Answers *answers)
{
    if (answers->prediction.probabilities)
        return 0;
    if (answers->prediction.logits_at_once)
        return answers->prediction.logits_at_once;
    if (answers->mask_classes)
        return shape_channels(answers->prediction.shape);
    return answers->classes ? row_size(answers) : answers->is_multi_label;
}

bool ensemble_suits_side_by_side(const Answers *answers, const Inference *inference, int models)
{
    /* So little that the device will surely hold it, and the host its copies of the weights. */
    const double most_bytes = 2e9;
    double state = (double)inference->experiment->program.state->floats * sizeof(float);
    double bytes = models * ((double)inference->backend->memory_bytes + 2 * state + (4 << 20));
    double sums =
        (double)(answers->inputs * answers->draws) * (double)row_size(answers) * sizeof(double);
    return bytes < fmin(sums, most_bytes);
}

bool ensemble_open(Ensemble *ensemble, Arena *arena, const Answers *answers, bool side_by_side,
                   Error *error)
{
    int64_t rows = side_by_side ? 1 : answers->inputs * answers->draws;
    int64_t size = row_size(answers);
    *ensemble = (Ensemble){arena, answers, side_by_side, .mean = ARENA_ARRAY(arena, float, size)};
    ensemble->counts = storage_take(arena, rows, sizeof(int), "the answers", error);
    if (ensemble->counts)
        ensemble->sums =
            storage_take(arena, rows, size * (int64_t)sizeof(double), "the answers", error);
    return ensemble->sums;
}

static void add_softmax(const float *logits, int64_t count, double *sums)
{
    double largest = -INFINITY;
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, logits[i]);
    for (int64_t i = 0; i < count; i++)
        total += exp(logits[i] - largest);
    for (int64_t i = 0; i < count; i++)
        sums[i] += exp(logits[i] - largest) / total;
}

static void add_row(const Answers *member, const float *values, double *sums)
{
    int64_t logits = logits_at_once(member);
    for (int64_t i = 0; i < row_size(member); i += max64(logits, 1)) {
        if (logits > 1)
            add_softmax(values + i, logits, sums + i);
        else if (logits)
            sums[i] += 1 / (1 + exp(-(double)values[i]));
        else
            sums[i] += answer_value(member, &(Answer){.values = values}, i);
    }
}

/* What the values stand for, one name on each line: classes, labels or a table's columns. */
static const char *meaning_of(Arena *arena, const Answers *answers)
{
    const Field *target = answers->prediction.target;
    Text names = {.arena = arena};
    for (int i = 0; target && i < target->classes.count; i++)
        text_printf(&names, "%s\n", classes_name(arena, &target->classes, i));
    for (int i = 0; answers->is_multi_label && i < row_size(answers); i++)
        text_printf(&names, "%s\n", answers_class_name(arena, answers, i));
    for (int i = 0; target && !target->classes.count && i < target->column_count; i++)
        text_printf(&names, "%s\n", target->columns[i].name ? target->columns[i].name : "");
    return text_string(&names);
}

static bool has_same_rows(const Answers *a, const Answers *b)
{
    return a->inputs == b->inputs && !a->positions == !b->positions &&
           (!a->positions ||
            memcmp(a->positions, b->positions, (size_t)a->inputs * sizeof *a->positions) == 0);
}

static bool check_member(const Answers *first, const Answers *member, Error *error)
{
    Arena arena = {0};
    const char *wanted = shape_text(&arena, first->prediction.shape);
    const char *found = shape_text(&arena, member->prediction.shape);
    const char *difference = NULL;
    if (strcmp(wanted, found) != 0)
        difference = arena_format(&arena, "its output is %s and not %s", found, wanted);
    else if (strcmp(meaning_of(&arena, first), meaning_of(&arena, member)) != 0)
        difference = "it was trained on other classes, or another target";
    else if (!has_same_rows(first, member))
        difference =
            "it answers for other rows of the inputs, as another look-back or data.missing does";
    if (difference)
        error_fill(error, STATUS_INPUT, "this model cannot be averaged with the first: %s",
                   difference);
    arena_free(&arena);
    return !difference;
}

bool ensemble_add(Ensemble *ensemble, const Answers *member, Inference *inference,
                  const uint32_t *places, Error *error)
{
    if (!check_member(ensemble->answers, member, error))
        return false;
    if (ensemble->is_side_by_side) {
        VEC_PUSH(ensemble->arena, ensemble->open, (OpenModel){member, .inference = inference});
        return true;
    }
    int64_t size = row_size(member);
    OutputRows rows;
    do {
        if (!inference_next(inference, &rows, error))
            return false;
        for (int64_t i = 0; i < rows.count; i++) {
            int64_t row = places ? places[rows.first + i] : rows.first + i;
            add_row(member, rows.values + i * size, ensemble->sums + row * size);
            ensemble->counts[row]++;
        }
    } while (rows.count);
    return true;
}

/* What the first model would have given for that mean. */
static double as_output(const Answers *answers, int64_t element, double mean)
{
    int64_t logits = logits_at_once(answers);
    const Field *units = answers->prediction.units_of;
    if (logits && !isnan(mean))
        return log(fmax(mean, DBL_MIN)) - (logits == 1 ? log(fmax(1 - mean, DBL_EPSILON)) : 0);
    if (!units)
        return mean;
    double zero = field_restore(units, element, 0);
    return (mean - zero) / (field_restore(units, element, 1) - zero);
}

static bool sum_open_models(Ensemble *ensemble, int64_t row, Error *error)
{
    int64_t size = row_size(ensemble->answers);
    memset(ensemble->sums, 0, (size_t)size * sizeof *ensemble->sums);
    *ensemble->counts = ensemble->open.count;
    VEC_EACH (model, ensemble->open) {
        OutputRows *rows = &model->rows;
        if (row == rows->first + rows->count && !inference_next(model->inference, rows, error))
            return false;
        add_row(model->answers, rows->values + (row - rows->first) * size, ensemble->sums);
    }
    return true;
}

bool ensemble_next(Ensemble *ensemble, OutputRows *rows, Error *error)
{
    const Answers *answers = ensemble->answers;
    *rows = (OutputRows){ensemble->next, .values = ensemble->mean};
    if (rows->first == answers->inputs * answers->draws)
        return true;
    if (ensemble->is_side_by_side && !sum_open_models(ensemble, rows->first, error))
        return false;
    int64_t row = ensemble->is_side_by_side ? 0 : rows->first;
    int64_t size = row_size(answers);
    for (int64_t i = 0; i < size; i++)
        ensemble->mean[i] =
            (float)as_output(answers, i, ensemble->sums[row * size + i] / ensemble->counts[row]);
    rows->count = 1;
    ensemble->next++;
    return true;
}
