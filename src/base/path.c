/* The functions of base/file.h that work on the text of a path. */
#include "base/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (path[0] == '/' || !folder || !folder[0] || strcmp(folder, ".") == 0)
        return path;
    return arena_format(arena, "%s%s%s", folder, path_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_follow(Arena *arena, const char *folder, const char *path)
{
    while (folder && strncmp(path, "../", 3) == 0 && path[3] && path[3] != '/' &&
           file_same(path_join(arena, folder, ".."), path_folder(arena, folder))) {
        folder = path_folder(arena, folder);
        path += 3;
    }
    return path_join(arena, folder, path);
}

/* The length of the first `length` bytes less their final slashes, though the root stays. */
static size_t without_slashes(const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = memrchr(path, '/', without_slashes(path, strlen(path)));
    if (!slash)
        return ".";
    return arena_substring(arena, path, without_slashes(path, (size_t)(slash - path) + 1));
}

const char *path_name(Arena *arena, const char *path)
{
    size_t length = without_slashes(path, strlen(path));
    const char *slash = memrchr(path, '/', length);
    const char *name = slash && length > 1 ? slash + 1 : path;
    return arena_substring(arena, name, (size_t)(path + length - name));
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(arena, path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? arena_substring(arena, name, (size_t)(dot - name)) : name;
}

const char *path_absolute(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (strlen(path) >= PATH_MAX)
        return path;
    const char *existing = path;
    const char *rest = NULL;
    while (!realpath(existing, resolved)) {
        const char *folder = path_folder(arena, existing);
        if (strcmp(folder, existing) == 0)
            return path; /* The working directory is gone. */
        const char *name = path_name(arena, existing);
        rest = rest ? path_join(arena, name, rest) : name;
        existing = folder;
    }
    return rest ? path_join(arena, resolved, rest) : arena_string(arena, resolved);
}

bool path_ends_with(const char *path, const char *ending)
{
    size_t length = strlen(path);
    return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}

bool path_is_under(const char *path, const char *folder)
{
    Arena arena = {0};
    const char *at = path_absolute(&arena, path);
    while (!file_same(at, folder) && strcmp(at, path_folder(&arena, at)) != 0)
        at = path_folder(&arena, at);
    bool is_under = file_same(at, folder);
    arena_free(&arena);
    return is_under;
}
