#include "cli/load.h"
#include "train/signals.h"
#include "train/training.h"

static bool train(Invocation *invocation, Training *training, Error *error)
{
    EventSink sink = training->options.sink;
    Experiment *experiment = NULL;
    if (!command_join_world(invocation, error) || !load_config(invocation, &experiment, error) ||
        (world_leads(invocation->world) &&
         !claim_named(&training->claim, invocation->arena, error)) ||
        !world_agree(invocation->world, NULL, 0, error))
        return false;
    experiment->world = invocation->world;
    device_start_rank(&invocation->device, &experiment->spec, invocation->world);

    Backend *backend = NULL;
    StopReason reason = STOP_NONE;
    DataRequest request = {.progress = display_data_progress(&invocation->display)};
    if (!training_load(training, experiment, request, error) ||
        !training_prepare(training, error) ||
        !device_finish(&invocation->device, sink, &backend, error) ||
        !training_run(training, backend, &reason, error))
        return false;
    const char *fallback_note = training->experiment->dataset.fallback_note;
    if (fallback_note)
        sink_warn(sink, "%s", fallback_note);
    if (reason == STOP_SIGNAL || ferror(stdout))
        invocation->signal = signals_caught();
    return true;
}

static bool run(Invocation *invocation, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    Training *training = ARENA_NEW(invocation->arena, Training);
    training->claim = (Claim){
        .out = arguments_value(arguments, "--out"),
        .resume = arguments_has(arguments, "--resume"),
        .resume_from = arguments_value(arguments, "--resume"),
        .overwrite = arguments_has(arguments, "--overwrite"),
    };
    training->options = (TrainingOptions){
        .version = NNTRAIN_VERSION,
        .sink = display_sink(&invocation->display),
    };
    bool ok = train(invocation, training, error);
    training_close(training);
    return ok;
}

static const Flag flags[] = {
    {.name = "--out", .value = "DIR", .help = "The run directory (runs/NAME, runs/NAME-2, ...)."},
    {.name = "--resume",
     .value = "CHECKPOINT",
     .value_is_optional = true,
     .help = "Continue the run, or start it if there is none."},
    {.name = "--overwrite", .help = "Replace the run that --out holds."},
    QUIET_FLAG,
    {0},
};

const Command train_command = {
    .name = "train",
    .usage = "CONFIG [KEY=VALUE ...] [--out DIR] [--resume[=CHECKPOINT]] [--overwrite] [--quiet]",
    .summary = "Train a model. This is the default command.",
    .details = "KEY=VALUE overrides a key of the config, as in optimizer.lr=3e-4 or\n"
               "model.conv1.filters=32. CONFIG may be - for standard input.\n"
               "Ctrl-C saves the run and stops it.\n",
    .syntax = {.flags = flags, .operand = "a config", .most_operands = 1, .takes_overrides = true},
    .run = run,
};
