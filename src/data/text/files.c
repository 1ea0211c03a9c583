#include "data/text/files.h"

#include "data/find.h"
#include "data/layouts/folders.h"
#include "data/layouts/roles.h"

bool text_files_list(const DataContext *cx, const char *path, TextFiles *files)
{
    FileKind kind = FILE_ABSENT;
    ImageFiles found = {0};
    if (!file_kind(path, &kind, cx->error) ||
        (kind == FILE_FOLDER &&
         !folder_images(cx->scratch, &(ImageOptions){0}, path, &found, cx->error)))
        return false;
    if (kind != FILE_FOLDER)
        VEC_PUSH(cx->scratch, found.others, path);
    VEC_EACH (name, found.others)
        VEC_PUSH(cx->scratch, files->files, *name);
    files->path = files->path ? path_folder(cx->scratch, path) : path;
    return found.others.count || context_fail(cx, "%s: the folder holds no text", path);
}

/* A script such as train.py is no split. */
static Role role_of_entry(const char *name)
{
    static const char *const scripts[] = {".py", ".ipynb", ".sh", ".yaml", ".yml"};
    for (int i = 0; i < COUNT_OF(scripts); i++)
        if (path_ends_with(name, scripts[i]))
            return (Role){.split = -1};
    return role_of(name);
}

/* A title with "train" in it proves nothing. It takes that word alone, or another split whose name
 * has as many other words, as wiki.train.txt and wiki.valid.txt do. */
static bool names_splits(Names entries)
{
    Role train = {.split = -1};
    VEC_EACH (entry, entries) {
        Role role = role_of_entry(*entry);
        if (role.split == SPLIT_TRAIN && (train.split < 0 || role.other_words < train.other_words))
            train = role;
    }
    bool is_sure = !train.other_words;
    VEC_EACH (entry, entries) {
        Role role = role_of_entry(*entry);
        is_sure |= role.split > SPLIT_TRAIN && role.other_words == train.other_words;
    }
    return train.split == SPLIT_TRAIN && is_sure;
}

static bool recognise(const DataContext *cx, const char *root, TextFiles *splits)
{
    FileKind kind = FILE_ABSENT;
    Listing listing = {0};
    if (!file_kind(root, &kind, cx->error) ||
        (kind == FILE_FOLDER && !listing_read(cx->scratch, root, &listing, cx->error)))
        return false;
    Names entries = listing.files;
    VEC_EACH (folder, listing.folders)
        VEC_PUSH(cx->scratch, entries, *folder);
    if (!names_splits(entries))
        return text_files_list(cx, root, &splits[SPLIT_TRAIN]);
    Names others = {0};
    VEC_EACH (entry, entries) {
        int split = role_of_entry(*entry).split;
        if (split < 0)
            VEC_PUSH(cx->scratch, others, *entry);
        else if (!text_files_list(cx, listing_path(cx->scratch, &listing, *entry), &splits[split]))
            return false;
    }
    if (others.count)
        context_note(cx, "%s is divided into splits by its names, which leaves out %s", root,
                     names_text(cx->scratch, others));
    return true;
}

bool text_files_find(const DataContext *cx, const char *root, TextFiles *splits)
{
    if (root && !cx->spec->splits[SPLIT_TRAIN] && !recognise(cx, root, splits))
        return false;
    VEC_EACH (named, cx->spec->named) {
        const char *path = path_join(cx->scratch, named->under_path ? root : NULL, named->path);
        splits[named->split] = (TextFiles){0};
        if (!text_files_list(cx, path, &splits[named->split]))
            return false;
    }
    if (cx->spec->holdout > 0 && splits[SPLIT_VAL].path)
        return error_at(cx->error, tree_position(cx->spec->tree, "holdout"),
                        "the data has a val split already, in %s; remove 'holdout' with "
                        "data.holdout=0",
                        splits[SPLIT_VAL].path);
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (!split_is_needed(cx, split))
            splits[split] = (TextFiles){0};
    return true;
}
