#include "draft/task.h"

#include "base/numbers.h"
#include "base/sorting.h"

#include <math.h>
#include <string.h>

/* Whole numbers are classes if they have at most FEW_VALUES, or at most MANY_VALUES that look like
 * the numbering of a balanced set. Either way a value must occur REPEATS times on average. */
enum { FEW_VALUES = 20, MANY_VALUES = 1000, REPEATS = 5 };

/* Of a target's values. */
typedef struct {
    int distinct; /* the counting stops past MANY_VALUES */
    int64_t total, rarest;
    double low, high;
    bool whole;
    VEC(double) values; /* the different ones */
} Census;

static Census take_census(Arena *arena, const Task *task)
{
    Census census = {.total = task->samples * field_size(task->y),
                     .low = INFINITY,
                     .high = -INFINITY,
                     .whole = true};
    int64_t counts[MANY_VALUES + 1] = {0};
    Table seen = {.arena = arena};
    for (int64_t i = 0; i < census.total && census.distinct <= MANY_VALUES; i++) {
        float value = field_stored(task->y, task->y_rows, i) + 0.0F;
        int place = table_intern(&seen, &value, sizeof value, census.distinct);
        if (place == census.distinct)
            VEC_PUSH(arena, census.values, value);
        census.distinct = census.values.count;
        counts[place]++;
        census.low = fmin(census.low, value);
        census.high = fmax(census.high, value);
        census.whole &= value == floorf(value);
    }
    census.rarest = census.total;
    for (int i = 0; i < census.distinct; i++)
        census.rarest = min64(census.rarest, counts[i]);
    return census;
}

static bool is_called_a_class(const Field *y)
{
    const char *name = y->column_count == 1 && y->columns->name ? y->columns->name : "";
    return strcasestr(name, "class") || strcasestr(name, "label") || strcasestr(name, "category");
}

/* The target was loaded as fp32, in which large numbers that differ little become a few or one. */
static bool is_rounded_together(Census census)
{
    return fabs(census.high) >= 0x1p24 && census.high - census.low < 1e-5 * fabs(census.high);
}

static bool looks_like_classes(Census census, const Field *y)
{
    if (census.distinct == 2)
        return true;
    if (!census.whole || census.distinct > MANY_VALUES ||
        census.total < (int64_t)REPEATS * census.distinct)
        return false;
    bool is_numbering =
        (census.low == 0 || census.low == 1) && census.high - census.low == census.distinct - 1 &&
        (2 * census.rarest * census.distinct >= census.total || is_called_a_class(y));
    return census.distinct <= FEW_VALUES || is_numbering;
}

static bool is_one_hot(const Task *task, int64_t width)
{
    int64_t total = task->samples * field_size(task->y);
    for (int64_t first = 0; first < total; first += width) {
        float sum = 0;
        for (int64_t i = 0; i < width; i++)
            sum += field_stored(task->y, task->y_rows, first + i);
        if (sum != 1)
            return false;
    }
    return true;
}

/* Whole numbers from 0 would be taken as the classes' indices, so 0 and 4 as five classes. An array
 * of masks has a void where masks in files would. */
static void number_classes(Arena *arena, Census census, Task *task)
{
    if (!census.whole || census.low != 0 || census.high == census.distinct - 1 ||
        census.high >= 0x1p24)
        return;
    numbers_sort(census.values.items, census.values.count);
    int others = census.distinct - 1;
    task->has_void = task->per_pixel && census.high == UINT8_MAX && others >= 2 &&
                     census.values.items[others - 1] == others - 1;
    task->outputs -= task->has_void;
    Text list = {.arena = arena};
    VEC_EACH (value, census.values)
        text_printf(&list, "%s%.0f", list.length ? ", " : "", *value);
    task->class_list = task->has_void ? NULL : arena_format(arena, "[%s]", list.bytes);
}

/* For a target that was loaded as plain numbers. */
static void judge_numbers(Arena *arena, Census census, bool is_quantity, Task *task)
{
    const Field *y = task->y;
    int64_t width = !task->per_pixel ? field_size(y) : y->rank == 3 ? y->dim[2] : 1;
    bool is_binary = census.distinct == 2 && census.low == 0 && census.high == 1;
    task->kind = TARGET_QUANTITIES;
    task->outputs = width;
    if (is_quantity)
        return;
    if (width > 1 && is_binary) {
        task->is_one_hot = is_one_hot(task, width);
        task->kind = task->is_one_hot ? TARGET_CLASSES : TARGET_LABELS;
    } else if (width == 1 && looks_like_classes(census, y)) {
        task->kind = TARGET_CLASSES;
        task->outputs = census.distinct;
        task->was_guessed = census.distinct > 2;
        /* The classes and the void of masks in image files are settled when those are read. */
        if (!task->per_pixel || !y->file_size[0])
            number_classes(arena, census, task);
    }
}

bool task_find(Arena *arena, const Dataset *dataset, const DataSpec *spec, Task *task, Error *error)
{
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    int x = fields_find(dataset->fields, "x");
    int y = fields_find(dataset->fields, "y");
    if (!train->count || x < 0)
        return error_set(error, STATUS_INPUT, "%s has no training samples", spec->path);
    if ((y < 0 || !train->rows[y]) && dataset->fields.items[x].column_count)
        return error_set(error, STATUS_INPUT,
                         "%s has no target beside its inputs; a table's columns are separated by "
                         "commas, semicolons, tabs, bars or spaces",
                         spec->path);
    if (y < 0 || !train->rows[y])
        return error_set(error, STATUS_INPUT,
                         "%s has no labels or masks to learn; they may be in folders, a table or "
                         "the files' names (data.images.pattern), but not in JSON or as boxes",
                         spec->path);
    *task = (Task){&dataset->fields.items[x], &dataset->fields.items[y], .x_rows = train->rows[x],
                   .y_rows = train->rows[y], .samples = train->count};
    VEC_EACH (field, dataset->fields)
        if (field->tokens && !task->text)
            task->text = field;
    if (task->y->timing) {
        task->kind = TARGET_QUANTITIES;
        task->outputs = field_size(task->y);
        return true;
    }
    task->per_pixel = task->x->rank >= 2 && task->x->rank <= 3 && task->y->rank >= 2 &&
                      task->y->rank <= 3 && task->x->dim[0] == task->y->dim[0] &&
                      task->x->dim[1] == task->y->dim[1];
    if (task->y->rank > 1 && !task->per_pixel)
        return error_set(error, STATUS_INPUT,
                         "the target is neither a vector nor an image of the input's size, and "
                         "draft has no recipe for that");
    task->kind = TARGET_CLASSES;
    task->outputs = task->y->classes.count;
    int distinct = task->y->classes.count;
    bool is_rounded = false;
    if (!distinct) {
        Census census = take_census(arena, task);
        is_rounded = is_rounded_together(census);
        judge_numbers(arena, census, is_rounded || data_spec_field(spec, "y")->standardize, task);
        distinct = census.distinct;
    }
    return distinct > 1 || is_rounded ||
           error_set(error, STATUS_INPUT,
                     "the target has one value throughout, so there is nothing to "
                     "learn");
}
