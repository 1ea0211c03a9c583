#include "cli/scoring.h"

#include "train/weights.h"

static bool has_classes(Fields fields)
{
    for (int i = 0; i < fields.count; i++)
        if (fields.items[i].classes.count)
            return true;
    return false;
}

static bool choose_split(const Experiment *experiment, int asked, SplitId *split, Error *error)
{
    if (asked >= 0) {
        *split = asked;
        return experiment_samples(experiment, *split) ||
               error_set(error, STATUS_INPUT,
                         "the data has no %s split; name one with data.%s=PATH", split_name(*split),
                         split_name(*split));
    }
    *split = experiment_samples(experiment, SPLIT_TEST) ? SPLIT_TEST : SPLIT_VAL;
    if (asked == SCORE_CLASSIFIER && !experiment_samples(experiment, *split))
        *split = SPLIT_TRAIN;
    return experiment_samples(experiment, *split) ||
           error_set(error, STATUS_INPUT,
                     "the data has no test or val split; name one with data.test=PATH, or add "
                     "--split train");
}

/* `checkpoint` has a NULL path if the operand is a config. */
static bool load_weights(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                         Weights *weights, Error *error)
{
    if (checkpoint->path)
        return weights_trained(experiment, checkpoint, sink, weights, error);
    if (!experiment->spec.weights)
        sink_warn(sink, "the model is untrained; give a checkpoint, or weights=FILE");
    return weights_start(experiment, sink, weights, error);
}

static bool measure(Invocation *invocation, const Prediction *classifier, const float *state,
                    Scoring *scoring, Error *error)
{
    Arena *arena = invocation->arena;
    EventSink sink = display_sink(&invocation->display);
    SplitId split = scoring->split;
    Backend *backend = NULL;
    Session *session = ARENA_NEW(arena, Session);
    SessionNeeds needs = {.prediction = classifier};
    needs.score[split] = true;
    Confusion *confusion = classifier ? ARENA_NEW(arena, Confusion) : NULL;
    scoring->confusion = confusion;
    if (!device_finish(&invocation->device, sink, &backend, error) ||
        !session_open(session, scoring->experiment, backend, needs, state, error))
        return false;
    note_streaming(backend, sink);
    return session_score(session, arena, split, experiment_samples(scoring->experiment, split),
                         &scoring->event.eval.score, error) &&
           (!confusion || confusion_measure(session, arena, split, confusion, error));
}

bool scoring_run(Invocation *invocation, int split, Scoring *scoring, Error *error)
{
    *scoring = (Scoring){0};
    Checkpoint checkpoint = {0};
    DataRequest request = {0};
    if (is_checkpoint_path(invocation->arguments.operands.items[0])
            ? !load_checkpoint(invocation, &scoring->experiment, &checkpoint, &request.trained,
                               error)
            : !load_config(invocation, &scoring->experiment, error))
        return false;
    if (split == SCORE_CLASSIFIER && checkpoint.path && !has_classes(request.trained))
        return true;

    Experiment *experiment = scoring->experiment;
    device_start(&invocation->device, &experiment->spec);
    for (int other = 0; checkpoint.path && split != SCORE_CLASSIFIER && other < SPLIT_COUNT;
         other++)
        request.skip[other] = split == SCORE_HELD_OUT ? other == SPLIT_TRAIN : other != split;
    if (!load_data_and_build(invocation, experiment, request, error))
        return false;
    const Prediction *classifier = confusion_find_classifier(experiment);
    if (split == SCORE_CLASSIFIER && !classifier)
        return true;

    Weights weights = {0};
    scoring->event = (Event){
        .kind = EVENT_EVAL, .step = checkpoint.progress.step, .epoch = checkpoint.progress.epoch};
    return load_weights(experiment, &checkpoint, display_sink(&invocation->display), &weights,
                        error) &&
           choose_split(experiment, split, &scoring->split, error) &&
           measure(invocation, classifier, weights.values, scoring, error);
}
