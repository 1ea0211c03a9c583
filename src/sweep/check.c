#include "sweep/check.h"

#include "train/weights.h"

#include <string.h>
#include <unistd.h>

/* The data of the trial before, which the next one is likely to share. */
typedef struct {
    Arena arena;
    const char *key;
    Dataset dataset;
} LoadedData;

/* All that the data can depend on. */
static const char *data_key(Arena *arena, const Experiment *experiment, Names overrides)
{
    Text key = {.arena = arena};
    VEC_EACH (override, overrides)
        if (strncmp(*override, "data", 4) == 0 || strncmp(*override, "vars", 4) == 0 ||
            strncmp(*override, "extends", 7) == 0)
            text_printf(&key, "%s\n", *override);
    VEC_EACH (label, experiment->spec.labels)
        text_printf(&key, "label %s\n", *label);
    VEC_EACH (chance, experiment->spec.chances)
        text_printf(&key, "chance %s\n", *chance);
    return text_string(&key);
}

/* Uses `data` if its key is the trial's, and otherwise empties it and loads afresh. */
static bool build_trial(Arena *arena, const char *config, Names overrides, LoadedData *data,
                        Experiment *experiment, const char **key, Error *error)
{
    if (strcmp(config, "-") == 0)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    if (!config_load(&experiment->config, arena, config,
                     (Overrides){overrides.items, overrides.count}, error) ||
        !experiment_read(experiment, error))
        return false;
    *key = data_key(arena, experiment, overrides);
    if (data->key && strcmp(data->key, *key) == 0) {
        experiment->dataset = data->dataset;
    } else {
        arena_free(&data->arena);
        data->key = NULL;
        if (!experiment_load_data(experiment, (DataRequest){0}, error))
            return false;
    }
    Weights weights;
    return experiment_build(experiment, error) && experiment_check_trainable(experiment, error) &&
           (!experiment->spec.weights || weights_start(experiment, sink_silent(), &weights, error));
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

bool sweep_check(Arena *arena, const char *config, SweepResults *results, Freedom *freedoms,
                 Error *error)
{
    const Trials *trials = results->trials;
    LoadedData data = {0};
    bool ok = true;
    for (int trial = 0; ok && trial < trials->count; trial++) {
        Arena scratch = {0};
        Experiment experiment = {0};
        const char *key = NULL;
        ok = build_trial(&scratch, config, trials_overrides(&scratch, trials, trial), &data,
                         &experiment, &key, error);
        if (!ok && trials->count > 1)
            error_fill(error, error->status, "%s (in the trial %s)", error->message,
                       trials_name(&scratch, trials, trial));
        const Spec *spec = &experiment.spec;
        freedoms[trial] =
            (Freedom){.any_gpu = spec->device.kind != DEVICE_CPU && spec->device.ordinal < 0,
                      .any_threads = !spec->threads};
        if (ok && trial == 0)
            choose_ranking(arena, &experiment, results);
        if (ok && !data.key)
            data = (LoadedData){scratch, key, experiment.dataset};
        else
            arena_free(&scratch);
    }
    arena_free(&data.arena);
    return ok;
}
