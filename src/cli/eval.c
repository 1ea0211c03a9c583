#include "cli/load.h"
#include "train/session.h"
#include "train/weights.h"

/* -1 where the user names none. */
static bool asked_split(const Arguments *arguments, int *split, Error *error)
{
    const char *name = arguments_value(arguments, "--split");
    *split = name ? split_find(name) : -1;
    return !name || *split >= 0 ||
           error_set(error, STATUS_INPUT, "--split takes train, val or test, not '%s'", name);
}

static bool choose_split(const Experiment *experiment, int *split, Error *error)
{
    if (*split >= 0)
        return experiment_samples(experiment, *split) ||
               error_set(error, STATUS_INPUT, "the data has no %s split", split_name(*split));
    *split = experiment_samples(experiment, SPLIT_TEST) ? SPLIT_TEST : SPLIT_VAL;
    return experiment_samples(experiment, *split) ||
           error_set(error, STATUS_INPUT,
                     "the data has no test or val split; name one with data.test=PATH, or add "
                     "--split train");
}

/* `checkpoint` keeps a NULL path if the operand is a config. */
static bool prepare(Invocation *invocation, int split, Experiment **experiment,
                    Checkpoint *checkpoint, Weights *weights, Error *error)
{
    EventSink sink = display_sink(&invocation->display);
    DataRequest request = {0};
    if (is_checkpoint_path(invocation->arguments.operands.items[0])
            ? !load_checkpoint(invocation, experiment, checkpoint, &request.trained, error)
            : !load_config(invocation, experiment, error))
        return false;
    device_start(&invocation->device, &(*experiment)->spec);
    for (int other = 0; checkpoint->path && other < SPLIT_COUNT; other++)
        request.skip[other] = split < 0 ? other == SPLIT_TRAIN : other != split;
    if (!load_data_and_build(invocation, *experiment, request, error))
        return false;
    if (checkpoint->path)
        return weights_trained(*experiment, checkpoint, sink, weights, error);
    if (!(*experiment)->spec.weights)
        sink_warn(sink, "the model is untrained; give a checkpoint, or weights=FILE");
    return weights_start(*experiment, sink, weights, error);
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    int split = -1;
    Experiment *experiment = NULL;
    Checkpoint checkpoint = {0};
    Weights weights = {0};
    Backend *backend = NULL;
    if (!asked_split(&invocation->arguments, &split, error) ||
        !prepare(invocation, split, &experiment, &checkpoint, &weights, error) ||
        !choose_split(experiment, &split, error) ||
        !device_finish(&invocation->device, display_sink(&invocation->display), &backend, error))
        return false;

    Session *session = ARENA_NEW(arena, Session);
    SessionNeeds needs = {0};
    needs.score[split] = true;
    Event event = {
        .kind = EVENT_EVAL, .step = checkpoint.progress.step, .epoch = checkpoint.progress.epoch};
    Score *score = &event.eval.score;
    if (!session_open(session, experiment, backend, needs, weights.values, error) ||
        !session_score(session, arena, split, experiment_samples(experiment, split), score, error))
        return false;
    if (invocation->json)
        terminal_print_json(event_json(arena, &event));
    else
        terminal_print(stdout, STYLE_PLAIN, "%s  %s samples  %s\n", score->split,
                       format_count(arena, score->samples), format_score(arena, score));
    return true;
}

static const Flag flags[] = {
    {.name = "--split", .value = "NAME", .help = "train, val or test (test, or else val)."},
    {0},
};

const Command eval_command = {
    .name = "eval",
    .usage = "CHECKPOINT|CONFIG [KEY=VALUE ...] [--split NAME]",
    .summary = "Score a model on a split of the data.",
    .details = "A run directory stands for its last.safetensors. With a config, weights=FILE\n"
               "gives the weights. data.test=PATH scores other data.\n",
    .syntax = {.flags = flags,
               .operand = "a checkpoint or a config",
               .most_operands = 1,
               .takes_overrides = true},
    .run = run,
};
