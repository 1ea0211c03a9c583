#include "data/series/options.h"

#include "base/numbers.h"
#include "data/split.h"

#include <math.h>

static const Option series_options[] = {
    OPTION_SOURCE(SeriesOptions, tree),
    OPTION(SeriesOptions, lookback, INT, "The steps that the model sees, as `x`.", .required = true,
           .range = "[1, 1048576]"),
    OPTION(SeriesOptions, horizon, INT, "The steps after those that it forecasts, as `y`.",
           .required = true, .range = "[1, 1048576]"),
    OPTION(SeriesOptions, stride, INT, "The steps from one window to the next.", .fallback = "1",
           .range = "[1, 1048576]"),
    OPTION(
        SeriesOptions, time, TREE,
        "The column of dates or numbers that orders the rows, or a list such as `[date, hour]` or "
        "`[year, month, day]`. By default it is worked out. With `[]` the rows are in order."),
    OPTION(SeriesOptions, group, TREE,
           "The column, or columns, that tell several series apart. By default they are worked "
           "out where the times repeat."),
    OPTION(SeriesOptions, splits, NUMBERS,
           "The lengths in time of `train`, `val` and `test`, in that order: shares of the rows, "
           "or numbers of steps. Any later rows are not used.",
           .range = "[0, 1e15]"),
    OPTION(SeriesOptions, gaps, CHOICE,
           "A missing step repeats the one before it. By default the windows that would forecast "
           "one are dropped; `fill` keeps them, and `ignore` takes the rows as consecutive steps.",
           .choices = CHOICES("drop", "fill", "ignore")),
};

const Schema series_options_schema =
    SCHEMA("series", SeriesOptions, series_options,
           .help = "Reads a table as a time series, whose samples are windows.");

static bool check_columns(const Tree *tree, Error *error)
{
    bool is_sound = !tree || tree->kind != TREE_MAP;
    for (int i = 0; tree && i < tree->count; i++)
        is_sound &= tree->items[i]->kind == TREE_SCALAR;
    return is_sound ||
           error_at(error, tree->position,
                    "'%s' must be a column's name or index, or a list of them", tree->key);
}

static bool check_splits(const SeriesOptions *options, const Tree *data, Error *error)
{
    NumberList splits = options->splits;
    if (!splits.count)
        return true;
    Position position = tree_position(options->tree, "splits");
    if (tree_get(data, "holdout"))
        return error_at(error, position, "give 'splits' or data.holdout, not both");
    double total = 0;
    bool are_counts = true;
    for (int i = 0; i < splits.count; i++) {
        total += splits.items[i];
        are_counts &= splits.items[i] == floor(splits.items[i]);
    }
    return (splits.count <= SPLIT_COUNT && splits.items[0] > 0 &&
            (are_counts || total < 1 + 1e-9)) ||
           error_at(error, position,
                    "'splits' takes the lengths of train, val and test: shares that add up to at "
                    "most 1, such as [0.7, 0.1, 0.2], or whole numbers of steps");
}

bool series_options_check(const SeriesOptions *options, const Tree *data, Error *error)
{
    static const char *const unordered[] = {"holdout_group", "holdout_time", "folds"};
    for (int i = 0; i < COUNT_OF(unordered); i++)
        if (tree_get(data, unordered[i]))
            return error_at(error, tree_position(data, unordered[i]),
                            "a time series is split by its own time, so that no model learns from "
                            "the future; remove '%s'",
                            unordered[i]);
    return check_columns(options->time, error) && check_columns(options->group, error) &&
           check_splits(options, data, error);
}
