#include "train/callbacks.h"

#include "base/clock.h"
#include "config/values.h"
#include "data/dataset.h"

#include <math.h>

_Static_assert((int)EVALUATE_AUTO == (int)SPLIT_COUNT, "the choices of split follow SplitId");

static const Option evaluate_options[] = {
    OPTION_SOURCE(EvaluateOptions, tree),
    OPTION(EvaluateOptions, every, INTERVALS,
           "When to evaluate. Only step and epoch intervals feed the best checkpoint, early_stop "
           "and reduce_lr. With a time interval it also runs after the first step.",
           .fallback = "[1 epoch, 10s]", .range = "(0, inf)"),
    OPTION(EvaluateOptions, split, CHOICE,
           "What to score. auto is val, else test, else train if another callback needs a score.",
           .fallback = "auto", .choices = CHOICES("train", "val", "test", "auto")),
    OPTION(EvaluateOptions, samples, INT,
           "Score only the first so many samples until the end. For generated data, the size of "
           "val, which is otherwise 10000.",
           .range = "[1, 4294967295]"),
};
static const Schema evaluate_schema = SCHEMA("evaluate", EvaluateOptions, evaluate_options,
                                             .help = "Scores a split during training.");

static const Option checkpoint_options[] = {
    OPTION(CheckpointOptions, every, INTERVALS,
           "When to save. A run is also saved at its end and on a signal.", .fallback = "60s",
           .range = "(0, inf)"),
    OPTION(CheckpointOptions, keep, INT, "Older checkpoints to keep beside last.safetensors.",
           .fallback = "2", .range = "[0, inf)"),
};
static const Schema checkpoint_schema = SCHEMA("checkpoint", CheckpointOptions, checkpoint_options,
                                               .help = "Saves all that a resume needs.");

static const Option log_options[] = {
    OPTION(LogOptions, every, INTERVALS, "When to report the means since the report before.",
           .fallback = "1 epoch", .range = "(0, inf)"),
};
static const Schema log_schema =
    SCHEMA("log", LogOptions, log_options, .help = "Reports the training loss and metrics.");

static const Option early_stop_options[] = {
    OPTION_SOURCE(EarlyStopOptions, tree),
    OPTION(EarlyStopOptions, patience, INT, "Stop after this many evaluations without a new best.",
           .range = "[1, inf)"),
    OPTION(EarlyStopOptions, target, NUMBER, "Stop once the monitored value is this good."),
};
static const Schema early_stop_schema = SCHEMA("early_stop", EarlyStopOptions, early_stop_options,
                                               .help = "Ends the run by the monitored value.");

static const Option reduce_lr_options[] = {
    OPTION_SOURCE(ReduceLrOptions, tree),
    OPTION(ReduceLrOptions, patience, INT,
           "Evaluations without a new best before each cut in the rate.", .fallback = "10",
           .range = "[1, inf)"),
    OPTION(ReduceLrOptions, factor, NUMBER, "What each cut multiplies the rate by.",
           .fallback = "0.1", .range = "(0, 1)"),
    OPTION(ReduceLrOptions, min_lr, NUMBER, "No cut takes the rate below this.", .fallback = "0",
           .range = "[0, inf)"),
};
static const Schema reduce_lr_schema =
    SCHEMA("reduce_lr", ReduceLrOptions, reduce_lr_options,
           .help = "Cuts the learning rate when the monitored value stops improving.");

static const Option sample_options[] = {
    OPTION_SOURCE(SampleOptions, tree),
    OPTION(SampleOptions, output, STRING,
           "A key of outputs, or a layer, that is an image or scores the next token. The default "
           "is the first output."),
    OPTION(SampleOptions, every, INTERVALS, "When to draw it. It is also drawn at the end.",
           .fallback = "1 epoch", .range = "(0, inf)"),
    OPTION(SampleOptions, count, INT, "Pictures in the grid.", .fallback = "64",
           .range = "[1, 1024]"),
    OPTION(SampleOptions, prompt, STRING, "For a model of text, what it is to continue."),
    OPTION(SampleOptions, tokens, INT, "How many tokens it adds. The default is 200.",
           .range = "[1, 1000000]"),
    OPTION(SampleOptions, temperature, NUMBER,
           "What the scores are divided by. 0 takes the likeliest token, and the default is 1.",
           .range = "[0, 1000]"),
    OPTION(SampleOptions, top_k, INT, "Draw only from so many of the likeliest tokens.",
           .range = "[1, inf)"),
};
static const Schema sample_schema =
    SCHEMA("sample", SampleOptions, sample_options,
           .help = "Draws a grid of an output as sample-STEP.png, and for TensorBoard. A model of "
                   "text writes sample-STEP.txt.");

static const Option callbacks_options[] = {
    OPTION(Callbacks, evaluate, STRUCT, "Score a split.", .schema = &evaluate_schema),
    OPTION(Callbacks, checkpoint, STRUCT, "Save the run.", .schema = &checkpoint_schema),
    OPTION(Callbacks, log, STRUCT, "Report training.", .schema = &log_schema),
    OPTION(Callbacks, early_stop, POINTER, "End the run early.", .schema = &early_stop_schema),
    OPTION(Callbacks, reduce_lr, POINTER, "Cut the rate on a plateau.",
           .schema = &reduce_lr_schema),
    OPTION(Callbacks, sample, POINTER, "Draw pictures of an output, or write text.",
           .schema = &sample_schema),
};
const Schema callbacks_schema =
    SCHEMA("callbacks", Callbacks, callbacks_options, .help = "What happens between steps.");

bool intervals_count_steps(IntervalList every)
{
    for (int i = 0; i < every.count; i++)
        if (every.items[i].unit != INTERVAL_SECONDS)
            return true;
    return false;
}

/* The callbacks that are on by default have no `false`. */
static bool check_not_false(const Tree *tree, Error *error)
{
    for (int i = 0; i < COUNT_OF(callbacks_options); i++) {
        const Option *option = &callbacks_options[i];
        const Tree *value = option->type == OPTION_STRUCT ? tree_get(tree, option->name) : NULL;
        bool on = true;
        if (value && value_is_bool(value, &on) && !on)
            return error_at(error, value->position, "to turn %s off, set 'callbacks.%s.every=[]'",
                            option->name, option->name);
    }
    return true;
}

bool callbacks_read(Config *config, const Tree *root, Callbacks *callbacks, Error *error)
{
    static const Option section[] = {
        {.name = "callbacks",
         .type = OPTION_STRUCT,
         .size = sizeof(Callbacks),
         .schema = &callbacks_schema},
    };
    static const Schema top = SCHEMA("the config", Callbacks, section, .help = NULL);
    const Tree *tree = tree_get(root, "callbacks");
    if (!check_not_false(tree, error) || !options_read_part(config, &top, root, callbacks, error))
        return false;

    const EarlyStopOptions *stop = callbacks->early_stop;
    if (stop && !stop->patience && !tree_get(stop->tree, "target"))
        return error_at(error, tree_position(tree, "early_stop"),
                        "early_stop needs a patience or a target");
    if ((stop || callbacks->reduce_lr) && !intervals_count_steps(callbacks->evaluate.every))
        return error_at(error, tree_position(callbacks->evaluate.tree, "every"),
                        "%s acts only on evaluations at step or epoch intervals; add one, as in "
                        "[1 epoch, 10s]",
                        stop ? "early_stop" : "reduce_lr");
    return true;
}

Timetable timetable_new(Arena *arena, IntervalList every, int64_t steps_per_epoch)
{
    Timetable timetable = {.seconds = INFINITY, .last_run = clock_seconds()};
    for (int i = 0; i < every.count; i++) {
        Interval interval = every.items[i];
        double unit = interval.unit == INTERVAL_EPOCHS ? (double)steps_per_epoch : 1;
        if (interval.unit == INTERVAL_SECONDS)
            timetable.seconds = fmin(timetable.seconds, interval.amount);
        else
            VEC_PUSH(arena, timetable.periods,
                     max64(1, llround(fmin(interval.amount * unit, 1e18))));
    }
    return timetable;
}

int64_t timetable_next(const Timetable *timetable, int64_t step)
{
    int64_t next = INT64_MAX;
    VEC_EACH (period, timetable->periods)
        next = min64(next, (step / *period + 1) * *period);
    return next;
}

bool timetable_has_step(const Timetable *timetable, int64_t step)
{
    return step > 0 && timetable_next(timetable, step - 1) == step;
}

bool timetable_is_due(const Timetable *timetable, int64_t step)
{
    return timetable_has_step(timetable, step) ||
           clock_seconds() - timetable->last_run >= timetable->seconds;
}
