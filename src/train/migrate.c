#include "train/migrate.h"

#include "base/json.h"
#include "base/numbers.h"
#include "config/tree.h"
#include "train/progress.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Safetensors *file;
    const Tree *config; /* as it was stored */
    Error *error;
} Migration;

static const char *metadata(const Migration *migration, const char *key)
{
    const char *value = safetensors_metadata(migration->file, key);
    return value ? value : "";
}

static void set_metadata(Migration *migration, const char *key, const char *value)
{
    VEC_EACH (entry, migration->file->metadata) {
        if (strcmp(entry->key, key) == 0) {
            entry->value = value;
            return;
        }
    }
    VEC_PUSH(migration->arena, migration->file->metadata, (Metadatum){key, value});
}

/* The paths in a part of the config: one, or a map of fields to them. */
static void put_paths(JsonWriter *json, const Tree *tree, const char *folder)
{
    for (int i = 0; tree && i < tree->count; i++)
        put_paths(json, tree->items[i], folder);
    if (!tree || !tree->text)
        return;
    json_begin_object(json, NULL);
    json_put_string(json, "path", path_join(json->text->arena, folder, tree->text));
    json_end_object(json);
}

/* Format 1 did not list the files that a run read, but its config says where they are. */
static bool add_provenance(Migration *migration)
{
    static const char *const splits[] = {"train", "val", "test"};
    const Tree *config = migration->config;
    const Tree *data = tree_get(config, "data");
    const Tree *path = tree_get(data, "path");
    Text sources = {.arena = migration->arena};
    JsonWriter json = {.text = &sources};
    json_begin_array(&json, NULL);
    put_paths(&json, path, NULL);
    put_paths(&json, tree_get(data, "fallback"), NULL);
    for (int i = 0; i < COUNT_OF(splits); i++)
        put_paths(&json, tree_get(data, splits[i]), path ? path->text : NULL);
    put_paths(&json, tree_get(tree_get(config, "weights"), "file"), NULL);
    json_end_array(&json);
    set_metadata(migration, "nntrain.sources", text_string(&sources));
    set_metadata(migration, "nntrain.began", "1");
    set_metadata(migration, "nntrain.holdout", "");
    return true;
}

/* The factor that takes `mae` or `mse` to the units of y; 0 if no single factor does. */
static double unit_of_metric(const Migration *migration, const char *metric)
{
    const char *text = metadata(migration, "nntrain.fields");
    const Json *fields = NULL;
    Error ignored;
    bool is_squared = strcmp(metric, "mse") == 0;
    const Tree *metrics = tree_get(migration->config, "metrics");
    if (!metrics || metrics->kind == TREE_MAP || (!is_squared && strcmp(metric, "mae") != 0) ||
        !json_parse(migration->arena, text, strlen(text), &fields, &ignored))
        return 0;
    for (int i = 0; i < json_count(fields); i++) {
        const Json *field = json_at(fields, i);
        const Json *std = json_get(field, "std");
        double unit = json_number(json_at(std, 0), 0) / json_number(json_get(field, "scale"), 1);
        if (!strcmp(json_string(json_get(field, "name"), ""), "y") && json_count(std) == 1 &&
            json_count(json_get(field, "shape")) <= 1)
            return is_squared ? unit * unit : unit;
    }
    return 0;
}

/* Format 1 measured metrics in the units that the network sees. Where the best value cannot be
 * converted, a resume searches for the best again. */
static bool convert_best(Migration *migration)
{
    Progress progress;
    Watch watch;
    if (!progress_from_json(migration->arena, metadata(migration, "nntrain.progress"), &progress) ||
        !watch_parse(migration->arena, progress.standing.monitor, &watch) ||
        !progress.standing.best_step)
        return true;
    double unit = unit_of_metric(migration, watch.metric);
    progress.standing.best *= unit ? unit : 1;
    progress.standing.in_network_units = !unit;
    set_metadata(migration, "nntrain.progress", progress_to_json(migration->arena, &progress));
    return true;
}

/* In the order in which they apply. Each is for checkpoints of its format or an earlier one. */
static const struct {
    int format;
    bool (*apply)(Migration *migration);
} steps[] = {
    {1, add_provenance},
    {1, convert_best},
};

bool migrate_checkpoint(Arena *arena, Safetensors *file, int format, Error *error)
{
    static const Origin origin = {.name = "its config"};
    Migration migration = {arena, file, .error = error};
    const char *stored = metadata(&migration, "nntrain.config");
    if (!tree_parse(arena, &origin, stored, strlen(stored), &migration.config, error))
        return false;
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (format <= steps[i].format && !steps[i].apply(&migration))
            return false;
    return true;
}
