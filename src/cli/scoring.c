#include "cli/scoring.h"

#include "train/holdout.h"
#include "train/lineage.h"
#include "train/score.h"
#include "train/weights.h"

#include <string.h>

/* Classes, a forecast, or a vector beside some other field. */
static bool may_have_target(Fields fields)
{
    for (int i = 0; i < fields.count; i++)
        if (fields.items[i].classes.count || fields.items[i].timing ||
            (fields.items[i].rank <= 1 && fields.count > 1))
            return true;
    return false;
}

static bool command_line_names_test(const Experiment *experiment)
{
    const Tree *test = experiment->data.splits[SPLIT_TEST];
    return test && test->origin->command_line;
}

static bool choose_split(const Experiment *experiment, int asked, SplitId *split, Error *error)
{
    if ((asked == SCORE_HELD_OUT || asked == SPLIT_TEST) && command_line_names_test(experiment) &&
        !experiment_samples(experiment, SPLIT_TEST))
        return error_set(error, STATUS_INPUT, "data.test has no labelled samples to score");
    if (asked >= 0) {
        *split = asked;
        return experiment_samples(experiment, *split) ||
               error_set(error, STATUS_INPUT,
                         "the data has no %s split; name one with data.%s=PATH", split_name(*split),
                         split_name(*split));
    }
    *split = experiment_samples(experiment, SPLIT_TEST) ? SPLIT_TEST : SPLIT_VAL;
    if (asked == SCORE_FOR_REPORT && !experiment_samples(experiment, *split))
        *split = SPLIT_TRAIN;
    return experiment_samples(experiment, *split) ||
           error_set(error, STATUS_INPUT,
                     "the data has no test or val split; name one with data.test=PATH, or add "
                     "--split train");
}

/* `checkpoint` has a NULL path for a config whose weights are not all from one. */
static bool load_weights(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                         Weights *weights, Error *error)
{
    if (checkpoint->path)
        return weights_trained(experiment, checkpoint, sink, weights, error);
    if (!experiment->spec.weights)
        sink_warn(sink, "the model is untrained; give a checkpoint, or weights=FILE");
    if (!weights_start(experiment, sink, weights, error))
        return false;
    Error partial;
    if (experiment->spec.weights &&
        !weights_check_loaded(weights, experiment->program.eval, &partial))
        sink_warn(sink, "%s", partial.message);
    return true;
}

static DataRequest request_for(const Experiment *experiment, const Checkpoint *checkpoint,
                               int split)
{
    DataRequest request = {.keeps_classes = true};
    if (!checkpoint->path || split == SCORE_FOR_REPORT)
        return request;
    bool may_be_val =
        split == SPLIT_VAL || (split == SCORE_HELD_OUT && !experiment->data.splits[SPLIT_TEST]);
    if (may_be_val && holdout_needs_all(experiment, &checkpoint->info))
        return request;
    for (int other = 0; other < SPLIT_COUNT; other++)
        request.skip[other] = split == SCORE_HELD_OUT ? other == SPLIT_TRAIN : other != split;
    return request;
}

/* A split must be as unseen as its name says. */
static bool check_split(Invocation *invocation, const Scoring *scoring,
                        const Checkpoint *checkpoint, Error *error)
{
    const Experiment *experiment = scoring->experiment;
    const Progress *progress = &checkpoint->progress;
    Watch watch;
    if (scoring->split == SPLIT_TEST && progress->step &&
        progress->step == progress->standing.best_step && !command_line_names_test(experiment) &&
        watch_parse(invocation->arena, progress->standing.monitor, &watch) && watch.split &&
        strcmp(watch.split, "test") == 0)
        sink_note(display_sink(&invocation->display),
                  "the test split chose these weights as the best");
    return !checkpoint->path || holdout_check(experiment, scoring->split, &checkpoint->info, error);
}

/* A stored run is scored as it was trained, but what the command line asks for must not mislead. */
static bool check_asked_metrics(const Experiment *experiment, Error *error)
{
    const Error *objection = experiment->program.objection;
    if (!objection || strncmp(objection->message, "metrics", strlen("metrics")) != 0 ||
        !strchr(".=", objection->message[strlen("metrics")]))
        return true;
    *error = *objection;
    return false;
}

static bool open_session(Invocation *invocation, const Scoring *scoring,
                         const Prediction *prediction, const float *state, Session *session,
                         Error *error)
{
    EventSink sink = display_sink(&invocation->display);
    Backend *backend = NULL;
    SessionNeeds needs = {.prediction = prediction};
    needs.score[scoring->split] = true;
    if (!device_finish(&invocation->device, sink, &backend, error) ||
        !session_open(session, scoring->experiment, backend, needs, state, error))
        return false;
    note_streaming(backend, sink);
    return true;
}

static bool measure(Session *session, Arena *arena, Scoring *scoring, Error *error)
{
    SplitId split = scoring->split;
    Confusion *confusion = session->prediction ? ARENA_NEW(arena, Confusion) : NULL;
    scoring->confusion = confusion;
    return session_score(session, arena, split, session_scored_samples(session, split),
                         &scoring->event.eval.score, error) &&
           (!confusion || confusion_measure(session, arena, split, confusion, error));
}

bool scoring_run(Invocation *invocation, int split, Scoring *scoring, Error *error)
{
    *scoring = (Scoring){0};
    Checkpoint checkpoint = {0};
    bool is_config = !is_checkpoint_path(invocation->arguments.operands.items[0]);
    if (is_config
            ? !load_config_as_trained(invocation, &scoring->experiment, &checkpoint, error)
            : !load_checkpoint(invocation, USE_SCORE, &scoring->experiment, &checkpoint, error))
        return false;
    if (split == SCORE_FOR_REPORT && checkpoint.path &&
        !may_have_target(scoring->experiment->dataset.fields))
        return true;

    Experiment *experiment = scoring->experiment;
    /* The monitor may name a metric that the command line has replaced. */
    experiment->spec.monitor.metric = NULL;
    device_start(&invocation->device, &experiment->spec);
    if (!load_data_and_build(invocation, experiment, request_for(experiment, &checkpoint, split),
                             error) ||
        !check_asked_metrics(experiment, error))
        return false;
    const Prediction *prediction = split == SCORE_FOR_REPORT
                                       ? findings_subject(experiment)
                                       : confusion_find_classifier(experiment);
    if (split == SCORE_FOR_REPORT && !prediction)
        return true;

    Arena *arena = invocation->arena;
    Session *session = ARENA_NEW(arena, Session);
    Weights weights = {0};
    scoring->event = (Event){
        .kind = EVENT_EVAL, .step = checkpoint.progress.step, .epoch = checkpoint.progress.epoch};
    return load_weights(experiment, &checkpoint, display_sink(&invocation->display), &weights,
                        error) &&
           choose_split(experiment, split, &scoring->split, error) &&
           check_split(invocation, scoring, &checkpoint, error) &&
           (!holdout_makes(experiment, scoring->split) ||
            lineage_check(experiment, &weights.parent, display_sink(&invocation->display),
                          error)) &&
           open_session(invocation, scoring, prediction, weights.values, session, error) &&
           (split == SCORE_FOR_REPORT
                ? findings_gather(session, arena, scoring->split, &scoring->findings, error)
                : measure(session, arena, scoring, error));
}
