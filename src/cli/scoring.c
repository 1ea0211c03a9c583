#include "cli/scoring.h"

#include "train/weights.h"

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

bool scoring_run(Invocation *invocation, int split, Scoring *scoring, Error *error)
{
    Arena *arena = invocation->arena;
    Experiment *experiment = NULL;
    Checkpoint checkpoint = {0};
    Weights weights = {0};
    Backend *backend = NULL;
    if (!prepare(invocation, split, &experiment, &checkpoint, &weights, error) ||
        !choose_split(experiment, &split, error) ||
        !device_finish(&invocation->device, display_sink(&invocation->display), &backend, error))
        return false;

    Session *session = ARENA_NEW(arena, Session);
    SessionNeeds needs = {.prediction = confusion_find_classifier(experiment)};
    needs.score[split] = true;
    Confusion *confusion = needs.prediction ? ARENA_NEW(arena, Confusion) : NULL;
    Event event = {
        .kind = EVENT_EVAL, .step = checkpoint.progress.step, .epoch = checkpoint.progress.epoch};
    *scoring = (Scoring){experiment, split, event, confusion};
    if (!session_open(session, experiment, backend, needs, weights.values, error))
        return false;
    note_streaming(backend, display_sink(&invocation->display));
    return session_score(session, arena, split, experiment_samples(experiment, split),
                         &scoring->event.eval.score, error) &&
           (!confusion || confusion_measure(session, arena, split, confusion, error));
}
