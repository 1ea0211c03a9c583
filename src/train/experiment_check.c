/* Mistakes in an experiment that only training would suffer from. */
#include "base/numbers.h"
#include "train/experiment.h"

#include <inttypes.h>

static bool check_target(const Experiment *experiment, Error *error)
{
    const EarlyStopOptions *stop = experiment->callbacks.early_stop;
    const Monitor *monitor = &experiment->program.monitor;
    if (stop && tree_get(stop->tree, "target") && monitor->passed_over)
        return error_at(error, tree_position(stop->tree, "target"),
                        "the expression of '%s' does not show whether higher or lower is better, "
                        "so this would be a target for the loss; add monitor.mode=max or "
                        "monitor.mode=min, or monitor=loss",
                        monitor->passed_over);
    if (!stop || stop->target <= 1 || !monitor->fraction)
        return true;
    return error_at(error, tree_position(stop->tree, "target"),
                    "%s is a fraction, so it never reaches %g; for %g%%, write %g", monitor->name,
                    stop->target, stop->target, stop->target / 100);
}

/* Whether the labels are sorted by class, and the first `count` of them leave a class out. */
static bool is_sorted_beyond(Arena *arena, const Field *field, const void *rows, int64_t all,
                             int64_t count)
{
    bool *seen = ARENA_ARRAY(arena, bool, field->classes.count + 1);
    int64_t runs = 0;
    int64_t last_start = 0;
    for (int64_t i = 0; i < all; i++) {
        int64_t label = min64((int64_t)field_stored(field, rows, i), field->classes.count);
        if (i && field_stored(field, rows, i) == field_stored(field, rows, i - 1))
            continue;
        if (seen[label])
            return false;
        seen[label] = true;
        runs++;
        last_start = i;
    }
    return last_start >= count && all >= 4 * runs;
}

static bool check_sampled_classes(const Experiment *experiment, Error *error)
{
    const EvaluateOptions *evaluate = &experiment->callbacks.evaluate;
    const Dataset *dataset = &experiment->dataset;
    int split = experiment_watched_split(experiment);
    int y = fields_find(dataset->fields, "y");
    if (!evaluate->samples || split < 0 || y < 0 || !dataset->splits[split].count)
        return true;
    const Field *field = &dataset->fields.items[y];
    return field->rank || !field->classes.count || dataset->splits[split].windows.stride ||
           !is_sorted_beyond(experiment->config.arena, field, dataset->splits[split].rows[y],
                             dataset->splits[split].count, evaluate->samples) ||
           error_at(error, tree_position(evaluate->tree, "samples"),
                    "the %s split is sorted by class, so its first %" PRId64
                    " samples leave classes out; remove 'samples', or shuffle the data",
                    split_name(split), evaluate->samples);
}

bool experiment_check_trainable(const Experiment *experiment, Error *error)
{
    if (!experiment_samples(experiment, SPLIT_TRAIN))
        return error_at(error, tree_position(experiment->config.root, "data"),
                        "there are no training samples; give data.path, data.train or "
                        "data.generate");
    int split = experiment_watched_split(experiment);
    if (split >= 0 && !experiment_samples(experiment, split) && !experiment->dataset.invented)
        return error_at(error, tree_position(experiment->callbacks.evaluate.tree, "split"),
                        "the data has no %s split to evaluate%s", split_name(split),
                        split == SPLIT_VAL ? "; data.holdout makes one" : "");
    if (experiment->program.objection && !experiment->continues) {
        *error = *experiment->program.objection;
        return false;
    }
    return check_target(experiment, error) &&
           (experiment->continues || check_sampled_classes(experiment, error));
}
