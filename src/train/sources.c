#include "train/sources.h"

#include "base/numbers.h"
#include "formats/picture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLE_BYTES = 4096, MOST_FOLDERS = 256 };

Names sources_of(const Experiment *experiment)
{
    Arena *arena = experiment->config.arena;
    Names paths = {0};
    for (int i = 0; i < experiment->config.file_count; i++)
        VEC_PUSH(arena, paths, experiment->config.files[i]);
    VEC_EACH (path, experiment->dataset.paths)
        VEC_PUSH(arena, paths, *path);
    /* A command that only predicts has not read the data that its config names. */
    const DataSpec *data = &experiment->data;
    if (experiment->dataset.paths.count)
        return paths;
    if (data->path)
        VEC_PUSH(arena, paths, data->path);
    VEC_EACH (named, data->named)
        VEC_PUSH(arena, paths,
                 named->under_path ? path_join(arena, data->path, named->path) : named->path);
    return paths;
}

/* NULL unless it is a regular file that can be read. */
static const char *sample_of(Arena *arena, const char *path)
{
    struct stat info;
    int file =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    char ends[2][SAMPLE_BYTES] = {0};
    bool ok = pread(file, ends[0], SAMPLE_BYTES, 0) >= 0 &&
              pread(file, ends[1], SAMPLE_BYTES, max64(info.st_size - SAMPLE_BYTES, 0)) >= 0;
    close(file);
    return ok ? arena_format(arena, "%016" PRIx64,
                             hash_bytes((uint64_t)info.st_size, ends, sizeof ends))
              : NULL;
}

static const Json *parse_list(Arena *arena, const char *text)
{
    const Json *list = NULL;
    Error ignored;
    return text && json_parse(arena, text, strlen(text), &list, &ignored) ? list : NULL;
}

typedef struct {
    JsonWriter json;
    Table listed;
} SourceList;

static void list_once(SourceList *list, const Text *entry)
{
    int fresh = (int)list->listed.count;
    if (table_intern(&list->listed, entry->bytes, entry->length, fresh) == fresh)
        json_put_raw(&list->json, NULL, text_string(entry));
}

/* `sample` is NULL for a folder of images. */
static void list_path(SourceList *list, const char *path, const char *sample)
{
    Arena *arena = list->listed.arena;
    Text entry = {.arena = arena};
    JsonWriter json = {.text = &entry};
    json_begin_object(&json, NULL);
    json_put_string(&json, "path", path_absolute(arena, path));
    if (sample)
        json_put_string(&json, "sample", sample);
    else
        json_put_bool(&json, "images", true);
    json_end_object(&json);
    list_once(list, &entry);
}

/* Where there is a folder for each class or patient, the folders that hold those stand for them. */
static Names fewer_folders(Arena *arena, Names folders)
{
    while (folders.count > MOST_FOLDERS) {
        Names parents = {0};
        Table seen = {.arena = arena};
        VEC_EACH (folder, folders) {
            const char *parent = path_folder(arena, *folder);
            if (table_intern(&seen, parent, strlen(parent), parents.count) == parents.count)
                VEC_PUSH(arena, parents, parent);
        }
        folders = parents;
    }
    return folders;
}

const char *sources_record(const Experiment *experiment, Names paths, const char *earlier)
{
    Arena *arena = experiment->config.arena;
    Text text = {.arena = arena};
    SourceList list = {.json.text = &text, .listed.arena = arena};
    json_begin_array(&list.json, NULL);
    const Json *inherited = parse_list(arena, earlier);
    for (int i = 0; i < json_count(inherited); i++) {
        Text entry = {.arena = arena};
        json_put_value(&(JsonWriter){.text = &entry}, NULL, json_at(inherited, i));
        list_once(&list, &entry);
    }
    VEC_EACH (path, paths) {
        const char *sample = sample_of(arena, *path);
        if (sample)
            list_path(&list, *path, sample);
    }
    Names folders = fewer_folders(arena, experiment->dataset.image_folders);
    VEC_EACH (folder, folders)
        list_path(&list, *folder, NULL);
    json_end_array(&list.json);
    return text_string(&text);
}

bool sources_include(const CheckpointInfo *run, Names paths)
{
    Arena arena = {0};
    const Json *list = parse_list(&arena, run->sources);
    bool found = false;
    for (int i = 0; i < json_count(list); i++)
        VEC_EACH (path, paths)
            found = found || file_same(*path, json_string(json_get(json_at(list, i), "path"), ""));
    arena_free(&arena);
    return found;
}

/* Of a bare folder, any file may have been read but one that is newer than the checkpoint. */
static bool is_older(const char *path, const char *than)
{
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(than, &b) == 0 &&
           (a.st_mtim.tv_sec != b.st_mtim.tv_sec ? a.st_mtim.tv_sec < b.st_mtim.tv_sec
                                                 : a.st_mtim.tv_nsec <= b.st_mtim.tv_nsec);
}

static bool was_read(const Checkpoint *checkpoint, const char *path)
{
    Arena arena = {0};
    const char *sample = sample_of(&arena, path);
    const Json *list = sample ? parse_list(&arena, checkpoint->info.sources) : NULL;
    bool found = false;
    for (int i = 0; sample && !found && i < json_count(list); i++) {
        const Json *entry = json_at(list, i);
        const char *source = json_string(json_get(entry, "path"), "");
        bool may_be_inside =
            json_get(entry, "images") ? picture_name(path) : is_older(path, checkpoint->path);
        found = strcmp(sample, json_string(json_get(entry, "sample"), "")) == 0 ||
                file_same(path, source) || (may_be_inside && path_is_under(path, source));
    }
    arena_free(&arena);
    return found;
}

static bool refuse(const char *path, const char *what, Error *error)
{
    return error_set(error, STATUS_INPUT, "-o %s would replace %s; choose another name", path,
                     what);
}

bool sources_check_output(const char *path, Names inputs, const Checkpoint *checkpoint,
                          Error *error)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    bool is_input = checkpoint && checkpoint->path && file_same(path, checkpoint->path);
    VEC_EACH (input, inputs)
        is_input = is_input || file_same(path, *input);
    if (is_input)
        return refuse(path, "an input", error);
    if (checkpoint && checkpoint->path && was_read(checkpoint, path))
        return refuse(path, "a file that the run was made from", error);
    return (info.st_mode & S_IWUSR) || refuse(path, "a read-only file", error);
}
