#include "sweep/snapshot.h"

#include <string.h>

/* Returns the path of the file at `at`, and moves that on to the next. */
static const char *take_file(ConfigSnapshot snapshot, size_t *at, Bytes *bytes)
{
    const char *path = (const char *)snapshot.data + *at;
    *at += strlen(path) + 1;
    memcpy(&bytes->size, snapshot.data + *at, sizeof bytes->size);
    bytes->data = snapshot.data + *at + sizeof bytes->size;
    *at += sizeof bytes->size + bytes->size;
    return path;
}

static bool find(ConfigSnapshot snapshot, const char *path, Bytes *bytes)
{
    for (size_t at = 0; at < snapshot.size;)
        if (strcmp(take_file(snapshot, &at, bytes), path) == 0)
            return true;
    return false;
}

bool snapshot_includes(ConfigSnapshot snapshot, const char *path)
{
    for (size_t at = 0; at < snapshot.size;)
        if (file_same(take_file(snapshot, &at, &(Bytes){0}), path))
            return true;
    return false;
}

static ConfigSnapshot snapshot_of(const Text *files)
{
    return (ConfigSnapshot){(const uint8_t *)text_string(files), files->length};
}

static void add(Text *files, const char *path, Bytes bytes)
{
    text_append(files, path, strlen(path) + 1);
    text_append(files, &bytes.size, sizeof bytes.size);
    text_append(files, bytes.data, bytes.size);
}

static bool read_and_add(void *context, Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    Text *files = context;
    if (find(snapshot_of(files), path, bytes))
        return true;
    if (!config_read_file(arena, path, bytes, error))
        return false;
    add(files, path, *bytes);
    return true;
}

/* Adds the files that the config extends, with that override if it is not NULL. */
static void add_bases(Text *files, const char *override)
{
    Arena scratch = {0};
    config_load_with(&(Config){0}, &scratch, arena_string(&scratch, text_string(files)),
                     (Overrides){&override, override != NULL}, (ConfigReader){read_and_add, files},
                     &(Error){0});
    arena_free(&scratch);
}

bool snapshot_take(Arena *arena, const char *path, const Trials *trials, ConfigSnapshot *snapshot,
                   Error *error)
{
    FileKind kind = FILE_SPECIAL;
    Bytes bytes;
    if ((strcmp(path, "-") != 0 && !file_kind(path, &kind, error)) ||
        !config_read_file(arena, path, &bytes, error))
        return false;
    /* The name of a pipe would mean nothing in another process. */
    Text files = {.arena = arena};
    add(&files, kind == FILE_SPECIAL ? "-" : path, bytes);
    add_bases(&files, NULL);
    VEC_EACH (axis, trials->axes)
        for (int i = 0; strcmp(axis->key, "extends") == 0 && i < axis->values.count; i++)
            add_bases(&files, arena_format(arena, "extends=%s", axis->values.items[i]));
    *snapshot = snapshot_of(&files);
    return true;
}

/* A file that could not be read is tried again, for the sake of its error. */
static bool read_kept(void *context, Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    return find(*(ConfigSnapshot *)context, path, bytes) ||
           config_read_file(arena, path, bytes, error);
}

bool snapshot_load(ConfigSnapshot snapshot, Config *config, Arena *arena, Names overrides,
                   Error *error)
{
    return config_load_with(config, arena, (const char *)snapshot.data,
                            (Overrides){overrides.items, overrides.count},
                            (ConfigReader){read_kept, &snapshot}, error);
}
