#include "train/resume.h"

#include "config/resolved.h"
#include "train/run_dir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t hash_string(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

/* Neither the order of a map's keys nor the spelling of a number counts. */
static uint64_t hash_tree(uint64_t seed, const Tree *tree)
{
    if (!tree)
        return seed;
    if (tree->kind == TREE_SCALAR) {
        char *end = NULL;
        double number = strtod(tree->text, &end);
        return *end ? hash_string(seed, tree->text) : hash_bytes(seed, &number, sizeof number);
    }
    uint64_t sum = 0;
    for (int i = 0; i < tree->count; i++) {
        const Tree *item = tree->items[i];
        sum += hash_tree(tree->kind == TREE_MAP ? hash_string(0, item->key) : (uint64_t)i, item);
    }
    return hash_bytes(seed, &sum, sizeof sum);
}

bool resume_identity(const Experiment *experiment, const CheckpointInfo *now, uint64_t *identity,
                     Error *error)
{
    static const Origin origin = {.name = RUN_CONFIG};
    const Tree *resolved = NULL;
    if (!tree_parse(experiment->config.arena, &origin, now->config, strlen(now->config), &resolved,
                    error))
        return error_prefix(error, "once written out, the config could not be read back");
    uint64_t hash = hash_string((uint64_t)experiment->spec.seed, experiment->spec.name);
    hash = hash_string(hash, now->data);
    hash = hash_tree(hash_tree(hash, tree_get(resolved, "model")), tree_get(resolved, "networks"));
    /* The same text gives another model under other vars. */
    *identity = hash_bytes(hash, &experiment->program.parameters, sizeof(int64_t));
    return true;
}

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
        .standing.monitor =
            arena_format(arena, "%s %s %s", program->monitor.maximize ? "max" : "min",
                         split < 0 ? "no" : split_name(split), program->monitor.name),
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
    Experiment before = {.dataset = now->dataset};
    ConfigChanges changes = {0};
    if (!config_parse_embedded(&before.config, arena, checkpoint->path, checkpoint->info.config,
                               (Overrides){0}, error) ||
        !experiment_read(&before, error) || !experiment_build(&before, error) ||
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

static bool is_the_best(const Checkpoint *checkpoint, const Standing *standing)
{
    return checkpoint->progress.step == standing->best_step &&
           checkpoint->progress.standing.best == standing->best;
}

/* The checkpoint's path is NULL if the file is absent or damaged. */
static bool read_if_sound(Arena *arena, const char *path, Checkpoint *checkpoint, Error *error)
{
    FileKind kind = FILE_ABSENT;
    bool damaged = false;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind == FILE_REGULAR && checkpoint_read(arena, path, checkpoint, &damaged, error))
        return true;
    *checkpoint = (Checkpoint){0};
    return kind != FILE_REGULAR || damaged;
}

/* The files beside a checkpoint may be of a later step, or of another run. Without the one that
 * `standing` tells of, the path of `best` is NULL. */
static bool find_best(Arena *arena, const Checkpoint *resumed, const Standing *standing,
                      Checkpoint *best, Error *error)
{
    const char *folder = path_folder(arena, resumed->path);
    const char *beside[] = {path_join(arena, folder, RUN_BEST),
                            run_dir_step_path(arena, folder, standing->best_step)};
    *best = *resumed;
    for (int i = 0; i < COUNT_OF(beside) && !is_the_best(best, standing); i++)
        if (!read_if_sound(arena, beside[i], best, error))
            return false;
    if (!is_the_best(best, standing))
        best->path = NULL;
    return true;
}

static bool bring_best(Arena *arena, const Checkpoint *resumed, const Standing *standing,
                       const char *path, EventSink sink, Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind != FILE_ABSENT)
        return true;
    Checkpoint best = {0};
    if (!find_best(arena, resumed, standing, &best, error))
        return false;
    if (best.path)
        return safetensors_write(path, &best.file, error);
    sink_note(sink,
              "the best weights so far, of step %" PRId64 ", are not beside %s, so there will be "
              "a %s only if this run beats them",
              standing->best_step, resumed->path, path);
    return true;
}

bool resume_bring_best(const Checkpoint *resumed, const Standing *standing, const char *folder,
                       EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = !standing->best_step || bring_best(&arena, resumed, standing,
                                                 path_join(&arena, folder, RUN_BEST), sink, error);
    arena_free(&arena);
    return ok;
}

static bool retire_best(Arena *arena, const Checkpoint *resumed, const char *folder, EventSink sink,
                        Error *error)
{
    Checkpoint best = {0};
    if (!read_if_sound(arena, path_join(arena, folder, RUN_BEST), &best, error))
        return false;
    if (!best.path || is_the_best(&best, &resumed->progress.standing))
        return true;
    const char *renamed = NULL;
    if (!run_dir_retire_best(arena, folder, &renamed, error))
        return false;
    sink_note(sink, "the best weights of the history left behind, of step %" PRId64 ", are now %s",
              best.progress.step, renamed);
    return true;
}

bool resume_retire_best(const Checkpoint *resumed, const char *folder, EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = retire_best(&arena, resumed, folder, sink, error);
    arena_free(&arena);
    return ok;
}
