#include "sweep/check.h"

#include "train/changes.h"
#include "train/resume.h"
#include "train/run_dir.h"
#include "train/weights.h"

#include <string.h>
#include <unistd.h>

/* The data of the trial before, which the next one is likely to share. */
typedef struct {
    Arena arena;
    const char *key;
    Dataset dataset;
    const char *hash; /* NULL until a trial needs it */
} LoadedData;

typedef struct {
    Arena arena;
    Names overrides;
    Checkpoint saved; /* with a NULL path if the trial has yet to begin */
    Experiment given, continued;
    Experiment *experiment; /* whichever of the two it trains */
    const char *key;        /* of its data */
} Trial;

/* All that the data can depend on. */
static const char *data_key(Trial *trial)
{
    const Experiment *experiment = trial->experiment;
    Names overrides = trial->overrides;
    Text key = {.arena = &trial->arena};
    if (trial->saved.path)
        text_printf(&key, "%s %s\n", trial->saved.info.began, trial->saved.info.fields);
    VEC_EACH (override, overrides)
        if (strncmp(*override, "data", 4) == 0 || strncmp(*override, "vars", 4) == 0 ||
            strncmp(*override, "extends", 7) == 0)
            text_printf(&key, "%s\n", *override);
    VEC_EACH (label, experiment->spec.labels)
        text_printf(&key, "label %s\n", *label);
    VEC_EACH (chance, experiment->spec.chances)
        text_printf(&key, "chance %s\n", *chance);
    VEC_EACH (image, experiment->spec.images)
        text_printf(&key, "image %s\n", *image);
    return text_string(&key);
}

/* A trial whose checkpoints cannot be read fails by itself, and stops no other. */
static bool read_trial(Trial *trial, const char *config, const char *folder, Error *error)
{
    Arena *arena = &trial->arena;
    RunDirKind kind = RUN_DIR_EMPTY;
    Error ignored;
    if (!run_dir_kind(folder, &kind, &ignored) || kind != RUN_DIR_RUN ||
        !resume_find(arena, folder, sink_silent(), &trial->saved, &ignored))
        trial->saved = (Checkpoint){0};
    if (strcmp(config, "-") == 0)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    trial->experiment = trial->saved.path ? &trial->continued : &trial->given;
    return config_load(&trial->given.config, arena, config,
                       (Overrides){trial->overrides.items, trial->overrides.count}, error) &&
           (trial->saved.path
                ? experiment_read_continued(&trial->continued, arena, &trial->given.config,
                                            &trial->saved.info, error)
                : experiment_read(&trial->given, error));
}

/* Uses `data` if its key is the trial's, and otherwise empties it and loads afresh. */
static bool build_trial(Trial *trial, LoadedData *data, Error *error)
{
    Experiment *experiment = trial->experiment;
    trial->key = data_key(trial);
    if (data->key && strcmp(data->key, trial->key) == 0) {
        experiment->dataset = data->dataset;
    } else {
        arena_free(&data->arena);
        *data = (LoadedData){0};
        if (!experiment_load_data(experiment, (DataRequest){0}, error))
            return false;
    }
    if (!experiment_build(experiment, error) || !experiment_check_trainable(experiment, error))
        return false;
    Weights weights;
    if (!trial->saved.path)
        return !experiment->spec.weights ||
               weights_start(experiment, sink_silent(), &weights, error);
    if (!data->hash)
        data->hash = arena_string(&data->arena, experiment_data_hash(experiment));
    return changes_check_none(experiment, data->hash, &trial->saved, error);
}

static void choose_ranking(Arena *arena, const Experiment *experiment, SweepResults *results)
{
    const Program *program = &experiment->program;
    int split = experiment_watched_split(experiment);
    if (split < 0)
        split = experiment_samples(experiment, SPLIT_VAL) ? SPLIT_VAL : SPLIT_TEST;
    results->ranked_by.split = split_name(split);
    results->unscored = !experiment_samples(experiment, split);
    results->ranked_by.metric = arena_string(arena, program->monitor.name);
    results->maximize = program->monitor.maximize;
}

bool sweep_check(Arena *arena, const char *config, const char *out, SweepResults *results,
                 Freedom *freedoms, Error *error)
{
    const Trials *trials = results->trials;
    LoadedData data = {0};
    bool ok = true;
    for (int index = 0; ok && index < trials->count; index++) {
        Trial trial = {0};
        const char *name = trials_name(&trial.arena, trials, index);
        trial.overrides = trials_overrides(&trial.arena, trials, index);
        ok = read_trial(&trial, config, path_join(&trial.arena, out, name), error) &&
             build_trial(&trial, &data, error);
        if (!ok && trials->count > 1)
            error_fill(error, error->status, "%s (in the trial %s)", error->message, name);
        const Spec *spec = &trial.experiment->spec;
        freedoms[index] =
            (Freedom){.any_device = spec->device.kind == DEVICE_AUTO,
                      .any_gpu = spec->device.kind != DEVICE_CPU && spec->device.ordinal < 0,
                      .any_threads = !spec->threads};
        if (ok && index == 0)
            choose_ranking(arena, trial.experiment, results);
        if (ok && !data.key) {
            data.key = trial.key;
            data.dataset = trial.experiment->dataset;
            arena_adopt(&data.arena, &trial.arena);
        }
        arena_free(&trial.arena);
    }
    arena_free(&data.arena);
    return ok;
}
