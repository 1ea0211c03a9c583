#include "sweep/check.h"

#include "base/numbers.h"
#include "sweep/elders.h"
#include "train/lineage.h"
#include "train/resume.h"
#include "train/training.h"

typedef struct {
    WorkerContext *shared;
    Arena *arena;
    const Task *task;
    Checkpoint saved;             /* with a NULL path if the trial has yet to begin */
    const CheckpointInfo *origin; /* that its data is made to fit: its own, its elder's, or NULL */
    Experiment given, continued;
    Experiment *experiment; /* whichever of the two it trains */
    Device device;
    Session session;
} Check;

/* A trial whose checkpoints cannot be read fails by itself, and stops no other. */
static bool read_trial(Check *check, Error *error)
{
    const char *folder = check->task->folder;
    RunDirKind kind = RUN_DIR_EMPTY;
    Error ignored;
    if (!*folder || !run_dir_kind(folder, &kind, &ignored) || kind != RUN_DIR_RUN ||
        !resume_find(check->arena, folder, sink_silent(), &check->saved, &ignored))
        check->saved = (Checkpoint){0};
    if (check->saved.path)
        check->origin = &check->saved.info;
    else if (!elder_read(check->arena, check->task->elder, &check->origin, error))
        return false;
    check->experiment = check->origin ? &check->continued : &check->given;
    return snapshot_load(check->shared->config, &check->given.config, check->arena,
                         check->task->words, error) &&
           (check->origin ? experiment_read_continued(&check->continued, check->arena,
                                                      &check->given.config, check->origin, error)
                          : experiment_read(&check->given, error));
}

static bool build_trial(Check *check, Error *error)
{
    Experiment *experiment = check->experiment;
    if (!worker_lend_data(check->shared, experiment, check->task->words, check->origin, error) ||
        !experiment_build(experiment, error) || !experiment_check_trainable(experiment, error))
        return false;
    Weights weights;
    if (check->saved.path)
        return changes_check_none(experiment, experiment_data_hash(experiment), &check->saved,
                                  error);
    return !experiment->spec.weights ||
           (weights_start(experiment, sink_silent(), &weights, error) &&
            lineage_check(experiment, &weights.parent, sink_silent(), error));
}

static void choose_ranking(const Experiment *experiment, Demands *demands)
{
    const Program *program = &experiment->program;
    int split = experiment_watched_split(experiment);
    if (split < 0 || experiment_samples(experiment, SPLIT_VAL))
        split = experiment_samples(experiment, SPLIT_VAL) ? SPLIT_VAL : SPLIT_TEST;
    demands->split = split_name(split);
    demands->data = experiment_data_hash(experiment);
    demands->unscored = !experiment_samples(experiment, split);
    demands->metric = program->monitor.name;
    demands->maximize = program->monitor.maximize;
    demands->has_own_val = experiment->dataset.fold && experiment->dataset.fold->replaces_val;
    demands->has_length = program->total_steps != INT64_MAX;
}

static void pass_on(void *context, const Event *event)
{
    const Check *check = context;
    worker_send(check->shared, &(Reply){event->kind == EVENT_NOTE ? REPLY_NOTE : REPLY_WARNING,
                                        check->task->number, .message = event->note});
}

static bool measure(Check *check, Demands *demands, Error *error)
{
    const Experiment *experiment = check->experiment;
    const Spec *spec = &experiment->spec;
    WorkerContext *shared = check->shared;
    Backend *backend = NULL;
    Capacity capacity;
    if (!device_finish(&check->device, (EventSink){pass_on, check}, &backend, error))
        return false;
    session_describe(&check->session, experiment, backend,
                     training_needs(experiment, &check->saved));
    bool on_gpu = backend->target.architecture;
    if (!capacity_measure(&shared->capacities, &check->device, &check->session.job, &capacity,
                          error))
        return false;
    if (!on_gpu)
        capacity.best = spec->threads ? 1 : shared->options.cores;
    /* How far a trial gets in its time would depend on the trials beside it. */
    if (spec->train.time_limit.unit == INTERVAL_SECONDS)
        capacity.best = 1;
    demands->most_at_once = capacity.most;
    demands->best_at_once = (int)min64(capacity.best, capacity.most);
    if (on_gpu && spec->device.ordinal < 0)
        demands->gpus = cuda_describe(check->arena, false).devices.count;
    return true;
}

bool check_trial(WorkerContext *shared, Arena *arena, const Task *task, Demands *demands,
                 Error *error)
{
    Check *check = ARENA_NEW(arena, Check);
    *check = (Check){shared, arena, .task = task};
    if (!read_trial(check, error))
        return false;
    worker_start_device(shared, &check->device, &check->experiment->spec, shared->options.cores);
    bool ok = build_trial(check, error);
    if (task->kind == TASK_FIRST_CHECK)
        experiment_tell_notes(check->experiment, (EventSink){pass_on, check});
    ok = ok && measure(check, demands, error);
    device_close(&check->device);
    if (ok)
        choose_ranking(check->experiment, demands);
    return ok;
}
