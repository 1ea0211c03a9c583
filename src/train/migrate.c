#include "train/migrate.h"

#include "base/json.h"
#include "base/numbers.h"
#include "config/tree.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Safetensors *file;
    Error *error;
} Migration;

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
    static const Origin origin = {.name = "its config"};
    static const char *const splits[] = {"train", "val", "test"};
    const char *stored = safetensors_metadata(migration->file, "nntrain.config");
    const Tree *config = NULL;
    if (stored &&
        !tree_parse(migration->arena, &origin, stored, strlen(stored), &config, migration->error))
        return false;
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

/* In the order in which they apply. Each is for checkpoints of its format or an earlier one. */
static const struct {
    int format;
    bool (*apply)(Migration *migration);
} steps[] = {
    {1, add_provenance},
};

bool migrate_checkpoint(Arena *arena, Safetensors *file, int format, Error *error)
{
    Migration migration = {arena, file, error};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (format <= steps[i].format && !steps[i].apply(&migration))
            return false;
    return true;
}
