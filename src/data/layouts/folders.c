#include "data/layouts/folders.h"

#include "formats/image.h"

#include <string.h>
#include <strings.h>

static bool is_litter(const char *name)
{
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 || strcasecmp(name, "Thumbs.db") == 0 ||
           strcasecmp(name, "desktop.ini") == 0;
}

bool listing_read(Arena *arena, const char *path, Listing *listing, Error *error)
{
    Names names;
    *listing = (Listing){.path = path};
    if (!folder_list(arena, path, &names, error))
        return false;
    VEC_EACH (name, names) {
        FileKind kind = FILE_ABSENT;
        if (is_litter(*name))
            continue;
        if (!file_kind(path_join(arena, path, *name), &kind, error))
            return false;
        /* A broken link counts as a file, so that it is reported if it is wanted. */
        if (kind == FILE_FOLDER)
            VEC_PUSH(arena, listing->folders, *name);
        else if (kind != FILE_SPECIAL)
            VEC_PUSH(arena, listing->files, *name);
    }
    return true;
}

const char *listing_path(Arena *arena, const Listing *listing, const char *name)
{
    return path_join(arena, listing->path, name);
}

typedef struct Ancestor {
    const char *path;
    const struct Ancestor *parent;
} Ancestor;

static bool walk(Arena *arena, const Ancestor *folder, ImageFiles *images, Error *error)
{
    for (const Ancestor *above = folder->parent; above; above = above->parent)
        if (file_same(above->path, folder->path))
            return error_set(error, STATUS_INPUT, "%s: the link leads back to %s; remove it",
                             folder->path, above->path);
    Listing listing;
    if (!listing_read(arena, folder->path, &listing, error))
        return false;
    VEC_EACH (name, listing.files) {
        Names *list = image_name(*name) ? &images->paths : &images->others;
        VEC_PUSH(arena, *list, path_join(arena, folder->path, *name));
    }
    VEC_EACH (name, listing.folders)
        if (!walk(arena, &(Ancestor){path_join(arena, folder->path, *name), folder}, images, error))
            return false;
    return true;
}

bool folder_images(Arena *arena, const char *path, ImageFiles *images, Error *error)
{
    return walk(arena, &(Ancestor){.path = path}, images, error);
}
