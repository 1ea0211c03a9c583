#include "train/holdout.h"

#include <inttypes.h>
#include <string.h>

const char *holdout_hash(const Experiment *experiment)
{
    if (!data_spec_holds_out(&experiment->data))
        return "none";
    Dataset held_out = {.fields = experiment->dataset.fields};
    held_out.splits[SPLIT_VAL] = experiment->dataset.splits[SPLIT_VAL];
    return arena_format(experiment->config.arena, "%016" PRIx64, dataset_checksum(&held_out));
}

bool holdout_needs_all(const Experiment *experiment, const CheckpointInfo *trained)
{
    return data_spec_holds_out(&experiment->data) && !*trained->holdout;
}

bool holdout_check(const Experiment *experiment, const CheckpointInfo *trained, Error *error)
{
    if (!data_spec_holds_out(&experiment->data) || experiment->program.generated)
        return true;
    bool is_same = *trained->holdout ? strcmp(trained->holdout, holdout_hash(experiment)) == 0
                                     : strcmp(trained->data, experiment_data_hash(experiment)) == 0;
    return is_same ||
           error_set(error, STATUS_INPUT,
                     "the data has changed since training, so data.holdout now picks other samples "
                     "for val, and some may have been trained on; restore the data, or score new "
                     "samples with data.test=PATH");
}
