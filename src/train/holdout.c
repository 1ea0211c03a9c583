#include "train/holdout.h"

#include <inttypes.h>
#include <string.h>

bool holdout_makes(const Experiment *experiment, SplitId split)
{
    const DataSpec *data = &experiment->data;
    if (data->series && data->series->splits.count)
        return split != SPLIT_TRAIN && !data->splits[split] &&
               (int)split < data->series->splits.count && data->series->splits.items[split] > 0;
    return split == SPLIT_VAL && data_spec_holds_out(data);
}

const char *holdout_key(const Experiment *experiment)
{
    const DataSpec *data = &experiment->data;
    return data->folds ? "folds" : data->holdout > 0 ? "holdout" : "series.splits";
}

static const char *hash_split(const Experiment *experiment, SplitId split)
{
    Dataset alone = {.fields = experiment->dataset.fields};
    alone.splits[split] = experiment->dataset.splits[split];
    return arena_format(experiment->config.arena, "%016" PRIx64, dataset_checksum(&alone));
}

const char *holdout_hash(const Experiment *experiment)
{
    const char *val =
        holdout_makes(experiment, SPLIT_VAL) ? hash_split(experiment, SPLIT_VAL) : "none";
    if (!holdout_makes(experiment, SPLIT_TEST))
        return val;
    return arena_format(experiment->config.arena, "%s %s", val, hash_split(experiment, SPLIT_TEST));
}

bool holdout_needs_all(const Experiment *experiment, const CheckpointInfo *trained)
{
    return holdout_makes(experiment, SPLIT_VAL) && !*trained->holdout;
}

bool holdout_check(const Experiment *experiment, SplitId split, const CheckpointInfo *trained,
                   Error *error)
{
    if (!holdout_makes(experiment, split) || experiment->program.generated)
        return true;
    bool is_same = *trained->holdout
                       ? strstr(trained->holdout, hash_split(experiment, split)) != NULL
                       : strcmp(trained->data, experiment_data_hash(experiment)) == 0;
    return is_same ||
           error_set(error, STATUS_INPUT,
                     "the data has changed since training, so data.%s now picks other samples for "
                     "%s, and some may have been trained on; restore the data, or score new "
                     "samples with data.test=PATH",
                     holdout_key(experiment), split_name(split));
}
