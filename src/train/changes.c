#include "train/changes.h"

#include "base/numbers.h"
#include "train/settings.h"
#include "train/steering.h"

#include <string.h>

#define START_ANOTHER "; to start a new run from its weights, use weights=%s"

/* The checkpoint's config is resolved afresh, so that an option which this version has gained since
 * does not count as a change. */
typedef struct {
    Arena arena;
    Experiment before;
    const Experiment *now;
    const Checkpoint *checkpoint;
    ConfigChanges changes;
} Contrast;

Continuation changes_fresh_start(const Experiment *experiment)
{
    Arena *arena = experiment->config.arena;
    const Program *program = &experiment->program;
    int split = experiment_watched_split(experiment);
    int meters = program->train->meters.count;
    Watch watch = {program->monitor.maximize, split < 0 ? NULL : split_name(split),
                   program->monitor.name};
    return (Continuation){
        .progress = {
            .lr_scale = 1,
            .stretch = {.sums = ARENA_ARRAY(arena, double, meters), .count = meters},
            .standing.monitor = watch_text(arena, watch),
        }};
}

/* The first change of that kind, or NULL. */
static const ConfigChange *find_change(const Contrast *contrast, SettingKind kind)
{
    VEC_EACH (change, contrast->changes)
        if (setting_kind(change->path) == kind)
            return change;
    return NULL;
}

static bool has_change_under(const Contrast *contrast, const char *key)
{
    VEC_EACH (change, contrast->changes)
        if (setting_is_under(change->path, key))
            return true;
    return false;
}

static bool refuse(Contrast *contrast, const ConfigChange *change, const char *why, Error *error)
{
    const char *path = contrast->checkpoint->path;
    return error_set(error, STATUS_INPUT, "cannot resume %s: %s%s" START_ANOTHER, path,
                     setting_change_text(&contrast->arena, change), why, path);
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

static bool check_same_data(Contrast *contrast, const char *data, Error *error)
{
    const Checkpoint *checkpoint = contrast->checkpoint;
    const ConfigChange *change = find_change(contrast, SETTING_PREPARATION);
    if (change)
        return refuse(contrast, change, ", which makes other data", error);
    return strcmp(data, checkpoint->info.data) == 0 ||
           error_set(error, STATUS_INPUT,
                     "cannot resume %s: it was trained on other data%s" START_ANOTHER,
                     checkpoint->path, fallback_advice(contrast->now), checkpoint->path);
}

/* These decide which weights there are, or which samples a step's number stands for. */
static bool check_same_run(Contrast *contrast, Error *error)
{
    const ConfigChange *change = find_change(contrast, SETTING_MODEL);
    if (change)
        return refuse(contrast, change, "", error);
    const Experiment *before = &contrast->before;
    const Experiment *now = contrast->now;
    const struct {
        const char *what;
        long long before, after;
    } numbers[] = {
        {"seed", before->spec.seed, now->spec.seed},
        {"train.batch_size", before->spec.train.batch_size, now->spec.train.batch_size},
        {"train.accumulate", before->spec.train.accumulate, now->spec.train.accumulate},
        {"the number of batches in an epoch", before->program.cursor.batches_per_epoch,
         now->program.cursor.batches_per_epoch},
        {"the number of parameters", before->program.parameters, now->program.parameters},
    };
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        ConfigChange number = {numbers[i].what,
                               arena_format(&contrast->arena, "%lld", numbers[i].before),
                               arena_format(&contrast->arena, "%lld", numbers[i].after)};
        if (numbers[i].before != numbers[i].after)
            return refuse(contrast, &number, "", error);
    }
    return true;
}

static bool contrast_open(Contrast *contrast, const char *data, Error *error)
{
    Experiment *before = &contrast->before;
    if (!experiment_read_stored(before, &contrast->arena, contrast->checkpoint, (Overrides){0},
                                error))
        return false;
    before->dataset = contrast->now->dataset;
    return experiment_build(before, error) &&
           settings_diff(&contrast->arena, contrast->checkpoint, &before->config,
                         &contrast->now->config, &contrast->changes, error) &&
           check_same_data(contrast, data, error) && check_same_run(contrast, error);
}

static bool same_meters(const Graph *a, const Graph *b)
{
    bool same = a->meters.count == b->meters.count;
    for (int i = 0; same && i < a->meters.count; i++)
        same = strcmp(a->meters.items[i].name, b->meters.items[i].name) == 0;
    return same;
}

/* Whether the monitored value keeps its name, but is now computed in another way. */
static bool monitor_is_redefined(Contrast *contrast)
{
    const Spec *spec = &contrast->now->spec;
    const char *name = contrast->now->program.monitor.name;
    const Tree *metric = tree_get(spec->metrics, name);
    bool is_loss = !metric && !setting_mentions(spec->metrics, name);
    const Tree *definition = !is_loss ? metric : spec->loss ? spec->loss : spec->phases;
    const Progress *saved = &contrast->checkpoint->progress;
    if (saved->standing.in_network_units && contrast->now->program.monitor.restored &&
        steering_end(contrast->now, saved) == STOP_NONE)
        return true;
    if (has_change_under(contrast, "callbacks.evaluate.samples") ||
        has_change_under(contrast, "data.generate") || has_change_under(contrast, "test_augment") ||
        (is_loss && has_change_under(contrast, "class_weights")))
        return true;
    if (definition &&
        has_change_under(contrast, is_loss ? definition->key
                                           : arena_format(&contrast->arena, "metrics.%s", name)))
        return true;
    VEC_EACH (change, contrast->changes) {
        const char *used = setting_defined_name(&contrast->arena, change->path);
        const Tree *users[] = {definition, spec->outputs, is_loss ? spec->class_weights : NULL};
        for (int i = 0; used && i < COUNT_OF(users); i++)
            if (setting_mentions(users[i], used) ||
                setting_uses_var(&contrast->arena, &contrast->now->config, users[i], used))
                return true;
    }
    return false;
}

static Continuation carry_over(Contrast *contrast, EventSink sink)
{
    const Experiment *now = contrast->now;
    const Progress *saved = &contrast->checkpoint->progress;
    Progress fresh = changes_fresh_start(now).progress;
    Continuation next = {.progress = *saved,
                         .changed = find_change(contrast, SETTING_TRAINING) ||
                                    find_change(contrast, SETTING_LENGTH)};
    Progress *progress = &next.progress;
    if (progress->stretch.count != fresh.stretch.count ||
        !same_meters(contrast->before.program.train, now->program.train))
        progress->stretch = fresh.stretch;
    Progress restarted = *progress;
    restarted.standing = fresh.standing;
    /* A run that has taken all its steps keeps the best that it found. */
    if (steering_end(now, &restarted) == STOP_NONE &&
        (strcmp(saved->standing.monitor, fresh.standing.monitor) != 0 ||
         monitor_is_redefined(contrast))) {
        if (saved->standing.best_step)
            sink_note(sink, "the monitored value is another, so the search for the best restarts");
        progress->standing = fresh.standing;
    }
    if (progress->lr_scale != 1 &&
        (!now->callbacks.reduce_lr || has_change_under(contrast, "optimizer.lr"))) {
        sink_note(sink, "the cuts that reduce_lr made in the learning rate no longer apply");
        progress->lr_scale = 1;
    }
    next.finished = steering_end(now, progress) != STOP_NONE;
    if (!next.finished || steering_end(&contrast->before, saved) == STOP_NONE)
        progress->stopped_early = steering_stopped_early(now, progress);
    next.rejudged = progress->stopped_early != saved->stopped_early ||
                    progress->standing.best_step != saved->standing.best_step;
    return next;
}

static bool check_steps_are_left(Contrast *contrast, Error *error)
{
    const ConfigChange *change = find_change(contrast, SETTING_TRAINING);
    Continuation next = carry_over(contrast, sink_silent());
    if (!change || !next.finished)
        return true;
    static const char *const limits[] = {
        [STOP_EPOCHS] = "train.epochs",
        [STOP_STEPS] = "train.steps",
        [STOP_TIME_LIMIT] = "train.time_limit",
        [STOP_EARLY] = "callbacks.early_stop.patience",
        [STOP_TARGET] = "callbacks.early_stop.target",
    };
    return error_set(
        error, STATUS_INPUT,
        "cannot resume %s: %s, but the run has finished, so that would change nothing; "
        "change %s to train on, or start a new run without --resume",
        contrast->checkpoint->path, setting_change_text(&contrast->arena, change),
        limits[steering_end(contrast->now, &next.progress)]);
}

bool changes_reconcile(const Experiment *now, const char *data, const Checkpoint *checkpoint,
                       EventSink sink, Continuation *continuation, Error *error)
{
    Contrast contrast = {.now = now, .checkpoint = checkpoint};
    bool ok = contrast_open(&contrast, data, error) && check_steps_are_left(&contrast, error);
    if (ok) {
        VEC_EACH (change, contrast.changes)
            sink_note(sink, "%s", setting_change_text(&contrast.arena, change));
        *continuation = carry_over(&contrast, sink);
    }
    arena_free(&contrast.arena);
    return ok;
}

/* A limit may be raised, unless the schedule is stretched over it and so would have given other
 * rates. One that is lowered must not have been passed. */
static bool is_same_history(const Contrast *contrast)
{
    const Program *before = &contrast->before.program;
    const Program *now = &contrast->now->program;
    const Progress *progress = &contrast->checkpoint->progress;
    Interval limit = contrast->now->spec.train.time_limit;
    bool same = progress->step <= now->total_steps &&
                !has_change_under(contrast, "callbacks.early_stop") &&
                (!has_change_under(contrast, "train.time_limit") ||
                 limit.unit != INTERVAL_SECONDS || progress->seconds < limit.amount);
    for (int64_t step = progress->step - 1; same && step > 0; step /= 2)
        same = program_rates_agree(before, now, step);
    return same;
}

static bool check_none(Contrast *contrast, Error *error)
{
    const Checkpoint *checkpoint = contrast->checkpoint;
    ConfigChange monitor = {"the monitored value", checkpoint->progress.standing.monitor,
                            changes_fresh_start(contrast->now).progress.standing.monitor};
    const ConfigChange *change = find_change(contrast, SETTING_TRAINING);
    if (!change && !is_same_history(contrast))
        change = find_change(contrast, SETTING_LENGTH);
    if (!change && strcmp(monitor.before, monitor.after) != 0)
        change = &monitor;
    return !change ||
           error_set(error, STATUS_INPUT,
                     "cannot resume %s: %s, and a trial is never credited with a setting that it "
                     "was not trained with; sweep into another --out",
                     checkpoint->path, setting_change_text(&contrast->arena, change));
}

bool changes_check_none(const Experiment *now, const char *data, const Checkpoint *checkpoint,
                        Error *error)
{
    Contrast contrast = {.now = now, .checkpoint = checkpoint};
    bool ok = contrast_open(&contrast, data, error) && check_none(&contrast, error);
    arena_free(&contrast.arena);
    return ok;
}
