#include "hub/folder.h"

#include "base/mapping.h"
#include "base/numbers.h"
#include "formats/format.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX_ENDING ".index.json"

enum { MAX_JSON_BYTES = 256 << 20, MAX_REFERENCE_BYTES = 256 };

bool hub_has(Arena *arena, const char *folder, const char *name)
{
    return access(path_join(arena, folder, name), F_OK) == 0;
}

/* NULL if the folder has none. */
static const char *find_pickle(Arena *arena, const char *folder)
{
    static const char *const endings[] = {".bin", ".pt", ".pth", ".ckpt", ".pkl"};
    Names names = {0};
    folder_list(arena, folder, &names, &(Error){0});
    VEC_EACH (name, names)
        for (int i = 0; i < COUNT_OF(endings); i++)
            if (path_ends_with(*name, endings[i]))
                return *name;
    return NULL;
}

bool hub_recognize(Arena *arena, const char *path)
{
    return path_ends_with(path, INDEX_ENDING) || hub_has(arena, path, HUB_CONFIG) ||
           hub_has(arena, path, HUB_WEIGHTS) || hub_has(arena, path, HUB_WEIGHTS INDEX_ENDING) ||
           hub_has(arena, path, "pytorch_model.bin") || hub_has(arena, path, "snapshots");
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/');
}

/* The cache keeps each revision under snapshots/, and names the current one in refs/main. */
static bool find_snapshot(Arena *arena, const char *path, const char **folder, Error *error)
{
    const char *snapshots = path_join(arena, path, "snapshots");
    Names names = {0};
    Bytes current = {0};
    if (!folder_list(arena, snapshots, &names, error) ||
        (hub_has(arena, path, "refs/main") && !file_read(arena, path_join(arena, path, "refs/main"),
                                                         MAX_REFERENCE_BYTES, &current, error)))
        return false;
    const char *wanted = current.data ? (const char *)current.data : "";
    wanted = arena_substring(arena, wanted, strcspn(wanted, "\r\n"));
    VEC_EACH (name, names) {
        *folder = path_join(arena, snapshots, *name);
        if (names.count == 1 || strcmp(*name, wanted) == 0)
            return true;
    }
    return error_set(error, STATUS_INPUT,
                     "refs/main names none of the %d snapshots in %s; give the folder of one",
                     names.count, snapshots);
}

bool hub_locate(Arena *arena, const char *path, const char **folder, Error *error)
{
    FileKind kind = FILE_ABSENT;
    *folder = path;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind == FILE_ABSENT)
        return error_set(error, STATUS_INPUT,
                         "%s does not exist; 'scripts/get-model.sh OWNER/NAME' fetches a model",
                         path);
    if (kind != FILE_FOLDER)
        return error_set(error, STATUS_INPUT, "%s is a file; give the model's folder", path);
    return hub_has(arena, path, HUB_CONFIG) || !hub_has(arena, path, "snapshots") ||
           find_snapshot(arena, path, folder, error);
}

bool hub_read_json(Arena *arena, const char *folder, const char *name, const Json **json,
                   Error *error)
{
    const char *path = path_join(arena, folder, name);
    FileKind kind = FILE_ABSENT;
    Bytes bytes = {0};
    *json = NULL;
    return file_kind(path, &kind, error) &&
           (kind == FILE_ABSENT || (file_read(arena, path, MAX_JSON_BYTES, &bytes, error) &&
                                    format_parse_json(arena, path, bytes, json, error)));
}

/* Mapped, so that the model is in memory once and not twice. */
static bool map_file(Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return file_read(arena, path, FILE_NO_LIMIT, bytes, error);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno(error, STATUS_INPUT, "cannot read %s", path);
    *bytes = (Bytes){mapping_open(arena, descriptor, status.st_size, false, path, error),
                     (size_t)status.st_size};
    close(descriptor);
    return bytes->data;
}

static bool add_file(Arena *arena, const char *path, HubTensors *tensors, Error *error)
{
    Bytes bytes = {0};
    Safetensors file;
    Safetensors *all = &tensors->all;
    if (!map_file(arena, path, &bytes, error) ||
        !safetensors_parse(arena, path, bytes, &file, error))
        return false;
    VEC_PUSH(arena, tensors->files, path);
    VEC_EACH (tensor, file.tensors) {
        int count = all->tensors.count;
        if (table_intern(&all->index, tensor->name, strlen(tensor->name), count) != count)
            return error_set(error, STATUS_INPUT, "%s has the tensor %s, as another shard does",
                             path, tensor->name);
        VEC_PUSH(arena, all->tensors, *tensor);
    }
    return true;
}

static bool add_shards(Arena *arena, HubTensors *tensors, Error *error)
{
    const char *folder = path_folder(arena, tensors->path);
    const Json *index = NULL;
    if (!hub_read_json(arena, NULL, tensors->path, &index, error))
        return false;
    const Json *map = json_get(index, "weight_map");
    if (!json_count(map) || map->kind != JSON_OBJECT)
        return error_set(error, STATUS_INPUT, "%s %s", tensors->path,
                         index ? "has no weight_map" : "does not exist");
    VEC_PUSH(arena, tensors->files, tensors->path);
    Table shards = {.arena = arena};
    for (int i = 0; i < map->count; i++) {
        const char *shard = json_string(&map->items[i], "");
        if (!is_plain_name(shard))
            return error_set(error, STATUS_INPUT, "%s: the shard '%s' is not a file beside it",
                             tensors->path, shard);
        if (table_intern(&shards, shard, strlen(shard), i) == i &&
            !add_file(arena, path_join(arena, folder, shard), tensors, error))
            return false;
    }
    return true;
}

static bool find_weights(Arena *arena, const char *path, const char **file, Error *error)
{
    const char *folder = NULL;
    if (!hub_locate(arena, path, &folder, error))
        return false;
    const char *name = hub_has(arena, folder, HUB_WEIGHTS) ? HUB_WEIGHTS : HUB_WEIGHTS INDEX_ENDING;
    *file = path_join(arena, folder, name);
    if (hub_has(arena, folder, name))
        return true;
    const char *pickle = find_pickle(arena, folder);
    if (!pickle)
        return error_set(error, STATUS_INPUT, "%s has no " HUB_WEIGHTS, folder);
    return error_set(error, STATUS_INPUT,
                     "%s has its weights only in %s, a Python pickle, which can run code and is "
                     "not read; get a revision with " HUB_WEIGHTS
                     ", or write one with safetensors.torch.save_file",
                     folder, pickle);
}

bool hub_read_tensors(Arena *arena, const char *path, HubTensors *tensors, Error *error)
{
    *tensors = (HubTensors){.path = path, .all.index.arena = arena};
    if (!path_ends_with(path, INDEX_ENDING) && !find_weights(arena, path, &tensors->path, error))
        return false;
    return path_ends_with(tensors->path, INDEX_ENDING)
               ? add_shards(arena, tensors, error)
               : add_file(arena, tensors->path, tensors, error);
}
