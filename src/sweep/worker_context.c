#include "sweep/worker_context.h"

#include "base/numbers.h"
#include "train/settings.h"

#include <string.h>

void worker_send_line(WorkerContext *shared, const char *line)
{
    pthread_mutex_lock(&shared->sending);
    channel_send(&shared->channel, line);
    pthread_mutex_unlock(&shared->sending);
}

void worker_send(WorkerContext *shared, const Reply *reply)
{
    Arena arena = {0};
    worker_send_line(shared, reply_to_line(&arena, reply));
    arena_free(&arena);
}

void worker_start_device(WorkerContext *shared, Device *device, const Spec *spec, int at_once)
{
    int threads = (int)max64(1, shared->options.cores / at_once);
    device_start_at(device, spec, (DevicePlace){shared->options.place, threads, shared->gpus});
}

static bool data_uses_var(Arena *arena, const Experiment *experiment, const char *name)
{
    const Tree *data = experiment->spec.data;
    for (int i = 0; data && i < data->count; i++)
        if (data->items[i] != experiment->data.augment &&
            setting_uses_var(arena, &experiment->config, data->items[i], name))
            return true;
    return false;
}

/* What the model and the loss ask of the data has its own part in the key. Augmentation is done in
 * the graph. */
static bool may_change_data(Arena *arena, const Experiment *experiment, const char *override)
{
    const char *key = arena_substring(arena, override, strcspn(override, "="));
    if (setting_is_under(key, "vars")) {
        const char *name = setting_defined_name(arena, key);
        return !name || data_uses_var(arena, experiment, name);
    }
    return (setting_is_under(key, "data") && !setting_is_under(key, "data.augment")) ||
           setting_is_under(key, "weights") || setting_is_under(key, "extends");
}

static const char *data_key(const Experiment *experiment, Names overrides)
{
    Text key = {.arena = experiment->config.arena};
    VEC_EACH (override, overrides)
        if (may_change_data(key.arena, experiment, *override))
            text_printf(&key, "%s\n", *override);
    VEC_EACH (label, experiment->spec.labels)
        text_printf(&key, "label %s\n", *label);
    VEC_EACH (lookup, experiment->spec.lookups)
        text_printf(&key, "lookup %s\n", *lookup);
    VEC_EACH (chance, experiment->spec.chances)
        text_printf(&key, "chance %s\n", *chance);
    VEC_EACH (image, experiment->spec.images)
        text_printf(&key, "image %s\n", *image);
    return text_string(&key);
}

typedef struct {
    WorkerContext *shared;
    Names overrides;
    const CheckpointInfo *run;
} Recipe;

/* A dataset points into its config, and outlives the trial that asked for it. So it gets a config
 * of its own. */
static const Experiment *load_data(void *context, Arena *arena, Error *error)
{
    const Recipe *recipe = context;
    Names overrides = {0};
    VEC_EACH (override, recipe->overrides)
        VEC_PUSH(arena, overrides, arena_string(arena, *override));
    Experiment *given = ARENA_NEW(arena, Experiment);
    Experiment *experiment = recipe->run ? ARENA_NEW(arena, Experiment) : given;
    bool ok = snapshot_load(recipe->shared->config, &given->config, arena, overrides, error) &&
              (recipe->run ? experiment_read_continued(experiment, arena, &given->config,
                                                       recipe->run, error)
                           : experiment_read(given, error)) &&
              experiment_load_data(experiment, (DataRequest){.marks_train = true}, error);
    return ok ? experiment : NULL;
}

bool worker_lend_data(WorkerContext *shared, Experiment *experiment, Names overrides,
                      const CheckpointInfo *run, Error *error)
{
    Arena *arena = experiment->config.arena;
    const char *key = data_key(experiment, overrides);
    if (run && checkpoint_began(run) != CHECKPOINT_FORMAT)
        key = arena_format(arena, "%sformat %s\n", key, run->began);
    DataOrder order = {.key = key,
                       .fields = run ? run->fields : NULL,
                       .kept = (int)max64(1, experiment->data.folds),
                       .load = load_data,
                       .context = &(Recipe){shared, overrides, run}};
    return data_cache_borrow(&shared->data, &order, experiment, error);
}
