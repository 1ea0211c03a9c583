#include "data/layouts/folders.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

static bool is_litter(const char *name)
{
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 || strcasecmp(name, "Thumbs.db") == 0 ||
           strcasecmp(name, "desktop.ini") == 0;
}

/* Most file systems give each entry's kind with its name, which spares a call for every image. */
static bool entry_kind(Arena *arena, const char *folder, const struct dirent *entry, FileKind *kind,
                       Error *error)
{
    *kind = entry->d_type == DT_DIR ? FILE_FOLDER : FILE_REGULAR;
    return entry->d_type == DT_DIR || entry->d_type == DT_REG ||
           file_kind(path_join(arena, folder, entry->d_name), kind, error);
}

static bool read_entries(Arena *arena, DIR *folder, bool with_files, Listing *listing, Error *error)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        FileKind kind = FILE_ABSENT;
        if (!entry)
            return !errno || error_errno(error, STATUS_SYSTEM, "cannot read %s", listing->path);
        if (is_litter(entry->d_name))
            continue;
        if (!entry_kind(arena, listing->path, entry, &kind, error))
            return false;
        /* A broken link counts as a file, so that it is reported if it is wanted. */
        if (kind == FILE_FOLDER)
            VEC_PUSH(arena, listing->folders, arena_string(arena, entry->d_name));
        else if (kind != FILE_SPECIAL && with_files)
            VEC_PUSH(arena, listing->files, arena_string(arena, entry->d_name));
    }
}

static bool read_folder(Arena *arena, const char *path, bool with_files, Listing *listing,
                        Error *error)
{
    *listing = (Listing){.path = path};
    DIR *folder = opendir(path);
    if (!folder)
        return error_errno(error, errno == EIO ? STATUS_SYSTEM : STATUS_INPUT, "cannot read %s",
                           path);
    bool ok = read_entries(arena, folder, with_files, listing, error);
    closedir(folder);
    names_sort(&listing->files);
    names_sort(&listing->folders);
    return ok;
}

bool listing_read(Arena *arena, const char *path, Listing *listing, Error *error)
{
    return read_folder(arena, path, true, listing, error);
}

Names subfolders_of(Arena *arena, const char *path)
{
    Listing listing;
    Error ignored;
    return read_folder(arena, path, false, &listing, &ignored) ? listing.folders : (Names){0};
}

const char *listing_path(Arena *arena, const Listing *listing, const char *name)
{
    return path_join(arena, listing->path, name);
}

typedef struct Ancestor {
    const char *path;
    const struct Ancestor *parent;
} Ancestor;

static bool walk(Arena *arena, const ImageOptions *options, const Ancestor *folder,
                 ImageFiles *images, Error *error)
{
    for (const Ancestor *above = folder->parent; above; above = above->parent)
        if (file_same(above->path, folder->path))
            return error_set(error, STATUS_INPUT, "%s: the link leads back to %s; remove it",
                             folder->path, above->path);
    Listing listing;
    if (!listing_read(arena, folder->path, &listing, error))
        return false;
    VEC_EACH (name, listing.files) {
        Names *list = image_options_accept(options, *name) ? &images->paths : &images->others;
        VEC_PUSH(arena, *list, path_join(arena, folder->path, *name));
    }
    VEC_EACH (name, listing.folders)
        if (!walk(arena, options, &(Ancestor){path_join(arena, folder->path, *name), folder},
                  images, error))
            return false;
    return true;
}

bool folder_images(Arena *arena, const ImageOptions *options, const char *path, ImageFiles *images,
                   Error *error)
{
    return walk(arena, options, &(Ancestor){.path = path}, images, error);
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (!length || strncmp(path, folder, length) != 0)
        return path;
    return folder[length - 1] == '/' ? path + length
           : path[length] == '/'     ? path + length + 1
                                     : path;
}
