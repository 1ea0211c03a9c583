#include "train/advice.h"

#include "train/run_dir.h"

#include <inttypes.h>

static void note_steering(const Experiment *experiment, EventSink sink)
{
    const Callbacks *callbacks = &experiment->callbacks;
    int split = experiment_watched_split(experiment);
    bool steers = callbacks->early_stop || callbacks->reduce_lr;
    if (steers && (split == SPLIT_TEST ||
                   (split == SPLIT_TRAIN && callbacks->evaluate.split == EVALUATE_AUTO)))
        sink_warn(sink,
                  "the %s split steers training and chooses the best weights, so its scores will "
                  "flatter the model; data.holdout makes a val split",
                  split_name(split));
    else if (split == SPLIT_TEST && intervals_count_steps(callbacks->evaluate.every))
        sink_note(sink, "the test split chooses " RUN_BEST ", so that file's test scores will "
                        "flatter it; data.holdout makes a val split");
    if (split < 0 && callbacks->evaluate.every.count)
        sink_note(sink,
                  "with no val or test split nothing is evaluated; data.holdout=0.2 makes one");
}

/* train.steps=N on the command line is easily taken to replace the config's epochs. */
static void note_unreached_total(const Experiment *experiment, EventSink sink)
{
    const Program *program = &experiment->program;
    const TrainSpec *train = &experiment->spec.train;
    if (!train->epochs || !train->steps ||
        (train->steps % program->steps_per_epoch == 0 &&
         train->steps / program->steps_per_epoch == train->epochs))
        return;
    const char *first = program->ends_by_steps ? "steps" : "epochs";
    const char *later = program->ends_by_steps ? "epochs" : "steps";
    if (tree_get(train->tree, later)->origin->command_line &&
        !tree_get(train->tree, first)->origin->command_line)
        sink_note(sink,
                  "train.%s ends the run at step %" PRId64
                  ", short of train.%s; train.%s=null lifts that limit",
                  first, program->total_steps, later, first);
}

void advice_give(const Experiment *experiment, EventSink sink)
{
    note_steering(experiment, sink);
    note_unreached_total(experiment, sink);
}
