#include "config/config.h"

#include "base/file.h"
#include "base/text.h"
#include "config/notes.h"
#include "config/override.h"
#include "config/vars.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    TreeUsage usage;
    Names files;
    Error *error;
    ConfigReader reader;
} Loader;

bool config_read_file(Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    return strcmp(path, "-") == 0
               ? file_read_descriptor(arena, STDIN_FILENO, "stdin", TREE_MAX_BYTES, bytes, error)
               : file_read(arena, path, TREE_MAX_BYTES, bytes, error);
}

static bool read_file(Loader *loader, const char *path, Bytes *bytes)
{
    ConfigReader reader = loader->reader;
    return reader.read ? reader.read(reader.context, loader->arena, path, bytes, loader->error)
                       : config_read_file(loader->arena, path, bytes, loader->error);
}

static const char *scalar_path(Arena *arena, const Tree *scalar, const char *folder)
{
    const char *home = getenv("HOME");
    if (strncmp(scalar->text, "~/", 2) == 0 && home && *home)
        return path_join(arena, home, scalar->text + 2);
    if (scalar->origin->command_line)
        return scalar->text;
    return path_follow(arena, folder ? folder : scalar->origin->folder, scalar->text);
}

const char *config_path(Config *config, const Tree *scalar, const char *folder)
{
    const char *path = scalar_path(config->arena, scalar, folder);
    /* One that is relative to a folder stays so, and follows that folder if it is overridden. */
    if (!folder || scalar->origin->command_line)
        note_spelling(config, scalar, path_absolute(config->arena, path));
    return path;
}

static const Tree *without_key(Arena *arena, const Tree *map, const char *key)
{
    const Tree *entry = tree_get(map, key);
    return entry ? tree_with_entry(arena, map, tree_new_like(arena, TREE_NULL, entry)) : map;
}

static bool parse_root(Loader *loader, const char *name, const char *folder, Bytes bytes,
                       const Tree **root)
{
    Origin *origin = ARENA_NEW(loader->arena, Origin);
    *origin = (Origin){.name = arena_string(loader->arena, name), .folder = folder};
    if (!tree_parse_within(loader->arena, origin, bytes.data, bytes.size, &loader->usage, 0, root,
                           loader->error))
        return false;
    if ((*root)->kind == TREE_NULL)
        return error_at(loader->error, (*root)->position, "the config is empty");
    if ((*root)->kind != TREE_MAP)
        return error_at(loader->error, (*root)->position,
                        "a config is a map of keys such as 'data: ...' and 'model: ...', not %s",
                        tree_describe(loader->arena, *root));
    return true;
}

/* A pipe such as <(...) has no folder of its own, so its paths are the working directory's. */
static const char *config_folder(Arena *arena, const char *path)
{
    FileKind kind = FILE_ABSENT;
    bool is_pipe = file_kind(path, &kind, &(Error){0}) && kind == FILE_SPECIAL;
    return is_pipe || strcmp(path, "/dev/stdin") == 0 ? NULL : path_folder(arena, path);
}

static bool check_chain(Loader *loader, const char *path, Position position)
{
    for (int first = 0; first < loader->files.count; first++) {
        if (!file_same(loader->files.items[first], path))
            continue;
        Text chain = {.arena = loader->arena};
        for (int i = first; i < loader->files.count; i++)
            text_printf(&chain, "%s -> ", loader->files.items[i]);
        return error_at(loader->error, position, "'extends' forms a cycle: %s%s",
                        text_string(&chain), path);
    }
    if (loader->files.count > CONFIG_MAX_EXTENDS)
        return error_at(loader->error, position, "'extends' goes deeper than the limit of %d",
                        CONFIG_MAX_EXTENDS);
    return true;
}

/* Puts what the root extends, and what that extends in turn, beneath it. */
static bool inherit(Loader *loader, const Tree **root)
{
    Arena *arena = loader->arena;
    const Tree *extends = tree_get(*root, "extends");
    if (!extends)
        return true;
    if (!extends->text)
        return error_at(loader->error, extends->position,
                        "'extends' must be the path of one config, not %s",
                        tree_describe(arena, extends));
    const char *path = scalar_path(arena, extends, NULL);
    if (!check_chain(loader, path, extends->position))
        return false;
    Bytes bytes = {0};
    if (!read_file(loader, strcmp(path, "-") == 0 ? "./-" : path, &bytes)) {
        Status status = loader->error->status;
        error_fill_at(loader->error, extends->position, "%s", loader->error->message);
        loader->error->status = status;
        return false;
    }
    VEC_PUSH(arena, loader->files, path);
    const Tree *base = NULL;
    if (!parse_root(loader, path, config_folder(arena, path), bytes, &base) ||
        !inherit(loader, &base))
        return false;
    Trees entries = {0};
    tree_push_entries(arena, &entries, base);
    tree_push_entries(arena, &entries, without_key(arena, *root, "extends"));
    Tree *merged = tree_new_like(arena, TREE_MAP, *root);
    tree_set_entries(arena, merged, tree_merge_entries(arena, entries, true));
    *root = merged;
    return true;
}

static bool apply_overrides(Loader *loader, Overrides overrides, bool of_extends, const Tree **root)
{
    for (int i = 0; i < overrides.count; i++) {
        const char *argument = overrides.items[i];
        bool is_extends = strcspn(argument, ".=") == 7 && strncmp(argument, "extends", 7) == 0;
        if (is_extends == of_extends &&
            !override_apply(loader->arena, argument, &loader->usage, root, loader->error))
            return false;
    }
    return true;
}

static bool finish(Config *config, Loader *loader, const char *name, const Tree *root,
                   Overrides overrides)
{
    if (!apply_overrides(loader, overrides, true, &root) || !inherit(loader, &root) ||
        !apply_overrides(loader, overrides, false, &root))
        return false;
    *config = (Config){.arena = loader->arena,
                       .root = root,
                       .stem = path_stem(loader->arena, name),
                       .files = loader->files.items,
                       .file_count = loader->files.count,
                       .notes = notes_new(loader->arena)};
    return vars_load(config, loader->error);
}

static bool load_bytes(Config *config, Loader *loader, const char *name, const char *folder,
                       Bytes bytes, Overrides overrides)
{
    const Tree *root = NULL;
    VEC_PUSH(loader->arena, loader->files, arena_string(loader->arena, name));
    return parse_root(loader, name, folder, bytes, &root) &&
           finish(config, loader, name, root, overrides);
}

bool config_load_with(Config *config, Arena *arena, const char *path, Overrides overrides,
                      ConfigReader reader, Error *error)
{
    Loader loader = {arena, .error = error, .reader = reader};
    Bytes bytes = {0};
    if (!read_file(&loader, path, &bytes))
        return false;
    return strcmp(path, "-") == 0
               ? load_bytes(config, &loader, "stdin", NULL, bytes, overrides)
               : load_bytes(config, &loader, path, config_folder(arena, path), bytes, overrides);
}

bool config_load(Config *config, Arena *arena, const char *path, Overrides overrides, Error *error)
{
    return config_load_with(config, arena, path, overrides, (ConfigReader){0}, error);
}

static Bytes text_bytes(const char *text)
{
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

bool config_parse(Config *config, Arena *arena, const char *name, const char *text,
                  Overrides overrides, Error *error)
{
    Loader loader = {arena, .error = error};
    return load_bytes(config, &loader, name, path_folder(arena, name), text_bytes(text), overrides);
}

bool config_parse_embedded(Config *config, Arena *arena, const char *name, const char *text,
                           Overrides overrides, Error *error)
{
    Loader loader = {arena, .error = error};
    const Tree *root = NULL;
    if (!parse_root(&loader, name, NULL, text_bytes(text), &root))
        return false;
    root = without_key(arena, without_key(arena, root, "extends"), "weights");
    return finish(config, &loader, name, root, overrides);
}

bool config_copy(Config *copy, Arena *arena, const Config *original, Error *error)
{
    *copy = (Config){.arena = arena,
                     .root = original->root,
                     .stem = original->stem,
                     .files = original->files,
                     .file_count = original->file_count,
                     .notes = notes_new(arena)};
    return vars_load(copy, error);
}

bool config_amend(Config *config, const char *setting, Error *error)
{
    return override_apply(config->arena, setting, &(TreeUsage){0}, &config->root, error);
}
