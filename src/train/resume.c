#include "train/resume.h"

#include "config/resolved.h"
#include "train/run_dir.h"

#include <string.h>

/* best.safetensors comes last: after a resume from an older checkpoint, it may be of a history that
 * was left behind. */
static bool list_candidates(Arena *arena, const char *folder, Names *paths, Error *error)
{
    StepList steps = {0};
    if (!run_dir_steps(arena, folder, &steps, error))
        return false;
    VEC_PUSH(arena, *paths, path_join(arena, folder, RUN_LAST));
    VEC_EACH (step, steps)
        VEC_PUSH(arena, *paths, run_dir_step_path(arena, folder, *step));
    VEC_PUSH(arena, *paths, path_join(arena, folder, RUN_BEST));
    return true;
}

bool resume_find(Arena *arena, const char *folder, EventSink sink, Checkpoint *checkpoint,
                 Error *error)
{
    *checkpoint = (Checkpoint){0};
    Names paths = {0};
    if (!list_candidates(arena, folder, &paths, error))
        return false;
    bool any = false;
    VEC_EACH (path, paths) {
        FileKind kind = FILE_ABSENT;
        if (!file_kind(*path, &kind, error))
            return false;
        if (kind == FILE_ABSENT)
            continue;
        bool damaged = false;
        if (checkpoint_read(arena, *path, checkpoint, &damaged, error))
            return true;
        if (!damaged)
            return false;
        sink_warn(sink, "skipping %s", error->message);
        any = true;
    }
    return !any || error_set(error, STATUS_INPUT,
                             "every checkpoint in %s is damaged; restore one, or start again with "
                             "--overwrite",
                             folder);
}

Progress resume_fresh_progress(const Experiment *experiment)
{
    Arena *arena = experiment->config.arena;
    const Program *program = &experiment->program;
    int split = experiment_watched_split(experiment);
    int meters = program->train->meters.count;
    return (Progress){
        .lr_scale = 1,
        .stretch = {.sums = ARENA_ARRAY(arena, double, meters), .count = meters},
        .standing.monitor = watch_text(
            arena, (Watch){.maximize = program->monitor.maximize,
                           .split = split < 0 ? NULL : split_name(split),
                           .metric = program->monitor.name}),
    };
}

static bool is_under(const char *path, const char *key)
{
    size_t length = strlen(key);
    return strncmp(path, key, length) == 0 && (!path[length] || path[length] == '.');
}

static bool any_under(ConfigChanges changes, const char *key)
{
    VEC_EACH (change, changes)
        if (is_under(change->path, key))
            return true;
    return false;
}

static const char *or_unset(const char *value)
{
    return value ? value : "unset";
}

#define START_ANOTHER "; to start a new run from its weights, use weights=%s"

static bool refuse(const Checkpoint *checkpoint, const char *what, const char *before,
                   const char *after, Error *error)
{
    return error_set(error, STATUS_INPUT, "cannot resume %s: %s was %s and is now %s" START_ANOTHER,
                     checkpoint->path, what, or_unset(before), or_unset(after), checkpoint->path);
}

/* These decide which weights there are, or which samples a step's number stands for. */
static bool check_same_run(const Experiment *before, const Experiment *now, ConfigChanges changes,
                           const Checkpoint *checkpoint, Error *error)
{
    VEC_EACH (change, changes)
        if (is_under(change->path, "model") || is_under(change->path, "networks"))
            return refuse(checkpoint, change->path, change->before, change->after, error);

    const TrainSpec *was = &before->spec.train;
    const TrainSpec *is = &now->spec.train;
    const struct {
        const char *what;
        long long before, after;
    } numbers[] = {
        {"seed", before->spec.seed, now->spec.seed},
        {"train.batch_size", was->batch_size, is->batch_size},
        {"train.accumulate", was->accumulate, is->accumulate},
        {"the number of batches in an epoch", before->program.cursor.batches_per_epoch,
         now->program.cursor.batches_per_epoch},
        {"the number of parameters", before->program.parameters, now->program.parameters},
    };
    Arena *arena = now->config.arena;
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].before != numbers[i].after)
            return refuse(checkpoint, numbers[i].what,
                          arena_format(arena, "%lld", numbers[i].before),
                          arena_format(arena, "%lld", numbers[i].after), error);
    return true;
}

static bool same_meters(const Graph *a, const Graph *b)
{
    bool same = a->meters.count == b->meters.count;
    for (int i = 0; same && i < a->meters.count; i++)
        same = strcmp(a->meters.items[i].name, b->meters.items[i].name) == 0;
    return same;
}

static Progress carry_over(const Experiment *before, const Experiment *now, ConfigChanges changes,
                           Progress progress, EventSink sink)
{
    Progress fresh = resume_fresh_progress(now);
    if (progress.stretch.count != fresh.stretch.count ||
        !same_meters(before->program.train, now->program.train))
        progress.stretch = fresh.stretch;
    if (strcmp(progress.standing.monitor, fresh.standing.monitor) != 0) {
        if (progress.standing.best_step)
            sink_note(sink, "the monitored value is another, so the search for the best restarts");
        progress.standing = fresh.standing;
    }
    if (progress.lr_scale != 1 &&
        (!now->callbacks.reduce_lr || any_under(changes, "optimizer.lr"))) {
        sink_note(sink, "the cuts that reduce_lr made in the learning rate no longer apply");
        progress.lr_scale = 1;
    }
    return progress;
}

/* The checkpoint's config is resolved afresh, so that an option which this version has gained since
 * does not count as a change. */
static bool reconcile(Arena *arena, const Experiment *now, const char *resolved,
                      const Checkpoint *checkpoint, EventSink sink, Progress *progress,
                      Error *error)
{
    Experiment before = {0};
    ConfigChanges changes = {0};
    if (!experiment_read_stored(&before, arena, checkpoint, (Overrides){0}, error))
        return false;
    before.dataset = now->dataset;
    if (!experiment_build(&before, error) ||
        !config_diff(arena, config_resolved(&before.config), resolved, &changes, error) ||
        !check_same_run(&before, now, changes, checkpoint, error))
        return false;
    VEC_EACH (change, changes)
        if (!is_under(change->path, "weights"))
            sink_note(sink, "%s was %s and is now %s", change->path, or_unset(change->before),
                      or_unset(change->after));
    *progress = carry_over(&before, now, changes, checkpoint->progress, sink);
    return true;
}

/* A first run is often on the fallback, and the real data is fetched before it is resumed. */
static const char *fallback_advice(const Experiment *experiment)
{
    const char *fallback = experiment->data.fallback;
    if (!fallback || experiment->dataset.fallback_note)
        return "";
    return arena_format(experiment->config.arena, "; if that was the fallback, add data.path=%s",
                        fallback);
}

bool resume_reconcile(const Experiment *experiment, const CheckpointInfo *now,
                      const Checkpoint *checkpoint, EventSink sink, Progress *progress,
                      Error *error)
{
    if (strcmp(now->data, checkpoint->info.data) != 0)
        return error_set(error, STATUS_INPUT,
                         "cannot resume %s: it was trained on other data%s" START_ANOTHER,
                         checkpoint->path, fallback_advice(experiment), checkpoint->path);
    Arena arena = {0};
    bool ok = reconcile(&arena, experiment, now->config, checkpoint, sink, progress, error);
    arena_free(&arena);
    return ok;
}
