#include "train/migrate.h"

#include "base/numbers.h"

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

/* Format 1 recorded neither a hash of each split nor the files that the run read. */
static bool add_provenance(Migration *migration)
{
    set_metadata(migration, "nntrain.began", "1");
    set_metadata(migration, "nntrain.splits", "{}");
    set_metadata(migration, "nntrain.sources", "[]");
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
