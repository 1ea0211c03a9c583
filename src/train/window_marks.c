#include "train/window_marks.h"

#include "base/numbers.h"
#include "base/table.h"

/* Long enough that two stretches of text, or of measurements, seldom agree by chance. */
enum { TOKENS_OF_A_MARK = 64, SERIES_STEPS_OF_A_MARK = 16 };

/* The target of one split, as one long array of steps. */
typedef struct {
    const Split *split;
    const Field *field;
    int index;       /* of the field */
    int64_t bytes;   /* of a step */
    int64_t span;    /* the steps of a mark */
    int64_t earlier; /* steps that lie in memory before step 0, as a series' look-back does */
} Target;

static Target target_of(const Experiment *experiment, SplitId split)
{
    const Dataset *dataset = &experiment->dataset;
    const SeriesOptions *series = experiment->data.series;
    int index = fields_find(dataset->fields, "y");
    const Field *field = &dataset->fields.items[index];
    return (Target){&dataset->splits[split],
                    field,
                    index,
                    field_step_bytes(field),
                    series ? min64(SERIES_STEPS_OF_A_MARK, series->lookback + 1) : TOKENS_OF_A_MARK,
                    series ? series->lookback : 0};
}

static int64_t first_step(const Target *target, int64_t window)
{
    const char *row = split_row(target->split, target->field, target->index, window);
    return (row - (const char *)target->split->rows[target->index]) / target->bytes;
}

/* A step too near the start of a text has no mark. */
static void add_mark(const Target *target, int64_t step, uint64_t *marks, int64_t *count)
{
    int64_t from = step + 1 - target->span;
    const char *steps = target->split->rows[target->index];
    if (from >= -target->earlier)
        marks[(*count)++] =
            hash_bytes(0, steps + from * target->bytes, (size_t)(target->span * target->bytes));
}

Marks window_marks_of_some(Arena *arena, const Experiment *experiment, SplitId split, int64_t most)
{
    Target target = target_of(experiment, split);
    int64_t windows = min64(target.split->count, most);
    uint64_t *marks = ARENA_ARRAY(arena, uint64_t, (size_t)windows);
    int64_t count = 0;
    for (int64_t i = 1; i <= windows; i++)
        add_mark(&target,
                 first_step(&target, i * target.split->count / windows - 1) + target.field->dim[0] -
                     1,
                 marks, &count);
    return (Marks){marks, count};
}

Marks window_marks_of_all(Arena *arena, const Experiment *experiment, SplitId split)
{
    Target target = target_of(experiment, split);
    int64_t steps = split_field_bytes(target.split, target.field) / target.bytes;
    uint64_t *marks = ARENA_ARRAY(arena, uint64_t, (size_t)steps);
    int64_t count = 0;
    for (int64_t window = 0, step = 0; window < target.split->count; window++) {
        int64_t first = first_step(&target, window);
        for (step = max64(step, first); step < first + target.field->dim[0]; step++)
            add_mark(&target, step, marks, &count);
    }
    return (Marks){marks, count};
}
