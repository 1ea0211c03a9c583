#include "sweep/trial.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/version.h"
#include "sweep/elders.h"
#include "train/training.h"

#include <math.h>
#include <string.h>

static const double progress_seconds = 0.2;

typedef struct {
    WorkerContext *shared;
    Arena *arena;
    const Task *task;
    Training training;
    Device device;
    StartEvent start;
    double told_at; /* of its progress */
    const char *end;
} Trial;

static double share_done(const StartEvent *start, const Event *event)
{
    double by_steps = start->total_steps ? (double)event->step / (double)start->total_steps : 0;
    return fmin(fmax(by_steps, start->time_limit > 0 ? event->seconds / start->time_limit : 0), 1);
}

static void pass_on(void *context, const Event *event)
{
    Trial *trial = context;
    Reply reply = {.number = trial->task->number};
    if (event->kind == EVENT_START) {
        trial->start = event->start;
    } else if (event->kind == EVENT_END) {
        trial->end = event_json(trial->arena, event);
    } else if (event->kind == EVENT_WARNING) {
        reply.kind = REPLY_WARNING;
        reply.message = event->note;
        worker_send(trial->shared, &reply);
    } else if (event->kind == EVENT_PROGRESS &&
               clock_seconds() > trial->told_at + progress_seconds) {
        trial->told_at = clock_seconds();
        reply.kind = REPLY_PROGRESS;
        reply.progress = share_done(&trial->start, event);
        worker_send(trial->shared, &reply);
    }
}

static bool lend_data(void *context, Experiment *experiment, const CheckpointInfo *run,
                      Error *error)
{
    Trial *trial = context;
    return worker_lend_data(trial->shared, experiment, trial->task->words, run, error);
}

/* A sweep that is resumed prunes by the scores that the trials had when they first paused, which
 * their logs keep. Sets `end` if there is such a record. */
static bool recall_pause(Trial *trial, int64_t step, Error *error)
{
    Arena scratch = {0};
    Bytes log;
    bool ok =
        run_file_read(&scratch, path_join(&scratch, trial->task->folder, RUN_METRICS), &log, error);
    char *rest = (char *)log.data;
    while (ok && rest && !trial->end) {
        const char *line = strsep(&rest, "\n");
        const Json *end = strstr(line, "\"reason\"") ? end_event_find(&scratch, line) : NULL;
        if (end_event_is_pause(end) && json_integer(json_get(end, "step"), 0) == step)
            trial->end = arena_string(trial->arena, line);
    }
    arena_free(&scratch);
    return ok;
}

static bool train(Trial *trial, Error *error)
{
    const Task *task = trial->task;
    Training *training = &trial->training;
    Experiment *given = ARENA_NEW(trial->arena, Experiment);
    if (!snapshot_load(trial->shared->config, &given->config, trial->arena, task->words, error) ||
        !experiment_read(given, error) ||
        !elder_read(trial->arena, task->elder, &training->options.elder, error) ||
        !claim_named(&training->claim, trial->arena, error))
        return false;
    worker_start_device(trial->shared, &trial->device, &given->spec, task->at_once);
    if (!training_load(training, given, (DataRequest){0}, error))
        return false;
    if (strcmp(experiment_data_hash(training->experiment), task->data) != 0)
        return error_set(error, STATUS_INPUT,
                         "its data is not what the sweep began with, so its scores could not be "
                         "compared; restore the data, and add --resume");
    if (task->pause > 0) {
        double total = (double)training->experiment->program.total_steps;
        int64_t step = training->options.pause_step = max64(1, (int64_t)(task->pause * total));
        if (training->resumed.progress.step >= step && !recall_pause(trial, step, error))
            return false;
    }
    Backend *backend = NULL;
    return trial->end || (training_prepare(training, error) &&
                          device_finish(&trial->device, training->options.sink, &backend, error) &&
                          training_run(training, backend, &(StopReason){STOP_NONE}, error));
}

bool trial_train(WorkerContext *shared, Arena *arena, const Task *task, const char **end,
                 Error *error)
{
    Trial trial = {shared, arena, task, .told_at = clock_seconds()};
    trial.training.claim = (Claim){task->folder, .resume = true};
    trial.training.options = (TrainingOptions){
        .version = NNTRAIN_VERSION, .sink = {pass_on, &trial}, .lender = {lend_data, &trial}};
    bool ok = train(&trial, error);
    device_close(&trial.device);
    training_close(&trial.training);
    *end = trial.end;
    return ok;
}
