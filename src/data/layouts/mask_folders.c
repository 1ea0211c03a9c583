/* Pictures in one folder, and their masks in another beside it: images and masks, train and
 * trainannot, JPEGImages and SegmentationClass. The splits are in those names, in the folders
 * below, or in lists of names. */
#include "base/table.h"
#include "data/images/mask_file.h"
#include "data/images/pairing.h"
#include "data/images/words.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/roles.h"

#include <string.h>

enum { MOST_FOLDERS = 24, NO_SPLIT = -1 };

typedef struct {
    const char *path;
    NameRole role;
    Names files;
} Folder;

typedef VEC(Folder) Folders;

/* Beside the masks by class, a set may have others by object, and drawings of them. */
static bool is_other_kind(NameRole role)
{
    return strstr(role.others, " object") || strstr(role.others, " instance") ||
           strstr(role.others, " aug") || strstr(role.others, " visuali");
}

static bool names_pictures(NameRole role, int split)
{
    return role.split == split && !role.masks && (role.pictures || split != NO_SPLIT);
}

/* Of the folders of pictures for a split, the one whose name says least else; or NULL. */
static bool find_pictures(const DataContext *cx, Folders folders, int split, const Folder **best)
{
    VEC_EACH (folder, folders) {
        ImageFiles images = {0};
        if (!names_pictures(folder->role, split) ||
            (*best && folder->role.other_count >= (*best)->role.other_count))
            continue;
        if (!images_below(cx, folder->path, &images))
            return false;
        folder->files = images.paths;
        *best = folder->files.count ? folder : *best;
    }
    return true;
}

/* Leaves `masks` NULL if the split has none. */
static bool find_masks(const DataContext *cx, Folders folders, int split, const Folder **masks)
{
    VEC_EACH (folder, folders) {
        ImageFiles images = {0};
        if (!folder->role.masks || folder->role.split != split || is_other_kind(folder->role))
            continue;
        if (!images_below(cx, folder->path, &images))
            return false;
        folder->files = images.paths;
        if (*masks && folder->files.count)
            return context_fail(cx,
                                "both %s and %s could hold the masks; name the folders, as in "
                                "data.train: {x: images, y: masks}",
                                (*masks)->path, folder->path);
        *masks = folder->files.count ? folder : *masks;
    }
    return true;
}

static void read_split_list(const DataContext *cx, const char *path, SplitId split, Table *splits)
{
    Csv list;
    if (!list_read(cx, path, &list))
        return;
    for (int64_t row = 0; row < list.row_count; row++) {
        const char *line = list.rows[row].cells;
        const char *name =
            path_name(cx->scratch, arena_substring(cx->scratch, line, strcspn(line, " ")));
        name = picture_name(name) ? path_stem(cx->scratch, name) : name;
        table_intern(splits, name, strlen(name), (int)split);
    }
}

/* From each picture's name without its ending to its split. Empty if there are no such lists. */
static Table read_split_lists(const DataContext *cx, const Listing *listing, const Folder *masks)
{
    /* The first list that has a name decides, so trainval.txt gives only what val.txt leaves. */
    static const struct {
        const char *name;
        SplitId split;
    } lists[] = {{"val.txt", SPLIT_VAL},
                 {"train.txt", SPLIT_TRAIN},
                 {"trainval.txt", SPLIT_TRAIN},
                 {"test.txt", SPLIT_TEST}};
    const char *places[] = {listing_path(cx->scratch, listing, "ImageSets/Segmentation"),
                            masks->path, listing_path(cx->scratch, listing, "splits"),
                            listing->path};
    Table splits = {.arena = cx->scratch};
    for (int place = 0; place < COUNT_OF(places) && !splits.count; place++) {
        for (int i = 0; i < COUNT_OF(lists); i++)
            read_split_list(cx, path_join(cx->scratch, places[place], lists[i].name),
                            lists[i].split, &splits);
        if (splits.count)
            context_note(cx, "the splits are listed in %s", places[place]);
    }
    return splits;
}

/* TABLE_ABSENT for a picture that the lists leave out. */
static int split_of_picture(Arena *arena, const Folder *pictures, const Table *listed,
                            const char *path)
{
    if (pictures->role.split != NO_SPLIT)
        return pictures->role.split;
    const char *below = path + strlen(pictures->path) + 1;
    const char *slash = strchr(below, '/');
    int split = slash
                    ? name_role(arena, arena_substring(arena, below, (size_t)(slash - below))).split
                    : NO_SPLIT;
    if (split != NO_SPLIT || !listed->count)
        return (int)split_or_train(split);
    const char *stem = path_stem(arena, path);
    return table_get(listed, stem, strlen(stem));
}

static void add_pairs(const DataContext *cx, const Listing *listing, const Folder *pictures,
                      const Folder *masks, Pairs pairs, Found *found)
{
    Table listed =
        pictures->role.split == NO_SPLIT ? read_split_lists(cx, listing, masks) : (Table){0};
    Names x[SPLIT_COUNT] = {0};
    Names y[SPLIT_COUNT] = {0};
    int unlisted = 0;
    for (int i = 0; i < pictures->files.count; i++) {
        if (!pairs.partners[i])
            continue;
        int split = split_of_picture(cx->scratch, pictures, &listed, pictures->files.items[i]);
        unlisted += split == TABLE_ABSENT;
        if (split == TABLE_ABSENT)
            continue;
        VEC_PUSH(cx->scratch, x[split], pictures->files.items[i]);
        VEC_PUSH(cx->scratch, y[split], pairs.partners[i]);
    }
    if (unlisted)
        context_note(cx, "left out %d picture%s that no split lists", unlisted, plural(unlisted));
    bool are_masks = mask_is_plausible(masks->files.items[0]) ||
                     mask_is_plausible(masks->files.items[masks->files.count / 2]);
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!x[split].count)
            continue;
        found_add_images(cx, found, split, "x", pictures->path, x[split])->is_paired = true;
        found_add_images(cx, found, split, "y", masks->path, y[split])->are_masks = are_masks;
    }
}

static bool add_split(const DataContext *cx, const Listing *listing, Folders folders, int split,
                      Found *found)
{
    const Folder *pictures = NULL;
    const Folder *masks = NULL;
    bool is_possible = false;
    VEC_EACH (folder, folders)
        is_possible |= names_pictures(folder->role, split);
    if (is_possible && (!find_masks(cx, folders, split, &masks) ||
                        (masks && !find_pictures(cx, folders, split, &pictures))))
        return false;
    if (!masks || !pictures)
        return true;
    if (cx->spec->images.labels == LABELS_NAMES) {
        VEC_PUSH(cx->scratch, found->nested,
                 (Nested){pictures->path, split == NO_SPLIT ? ANY_SPLIT : split});
        return true;
    }
    Pairs pairs = pairs_find(cx->scratch, pictures->files, masks->files);
    if (cx->spec->images.pairing == PAIR_BY_ORDER && pictures->files.count == masks->files.count)
        pairs = (Pairs){masks->files.items, masks->files.count};
    if (!pairs_suffice(pairs, pictures->files, masks->files))
        return pairs_refuse(cx, pictures->files, masks->files);
    context_note(cx, "the targets of %s are in %s", pictures->path, masks->path);
    pairs_note(cx, pairs, pictures->files, masks->files);
    add_pairs(cx, listing, pictures, masks, pairs, found);
    return true;
}

static Folders describe_folders(Arena *arena, const char *parent, Names names)
{
    Folders folders = {0};
    VEC_EACH (name, names)
        VEC_PUSH(arena, folders,
                 (Folder){path_join(arena, parent, *name), .role = name_role(arena, *name)});
    return folders;
}

/* Whether train/images and train/masks exist. A table beside those, such as a competition's
 * train.csv, only repeats the masks, so the layouts of tables must not get their turn. */
static bool has_masks_within_train(const DataContext *cx, Folders folders, bool *has_masks)
{
    VEC_EACH (folder, folders) {
        if (folder->role.split != SPLIT_TRAIN || *has_masks)
            continue;
        Folders inner =
            describe_folders(cx->scratch, folder->path, subfolders_of(cx->scratch, folder->path));
        const Folder *masks = NULL;
        bool has_pictures = false;
        VEC_EACH (own, inner)
            has_pictures |= names_pictures(own->role, NO_SPLIT);
        if (has_pictures && inner.count <= MOST_FOLDERS && !find_masks(cx, inner, NO_SPLIT, &masks))
            return false;
        *has_masks = masks;
    }
    return true;
}

bool mask_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                         Found *found)
{
    if (cx->spec->images.labels == LABELS_FOLDERS || listing->folders.count > MOST_FOLDERS)
        return true;
    Folders folders = describe_folders(cx->scratch, listing->path, listing->folders);
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (!add_split(cx, listing, folders, split, found))
            return false;
    if (!found->sources.count && !found->nested.count &&
        !add_split(cx, listing, folders, NO_SPLIT, found))
        return false;
    bool has_masks = false;
    return found->sources.count || found->nested.count ||
           (has_masks_within_train(cx, folders, &has_masks) &&
            (!has_masks || split_folders_layout(cx, listing, may_descend, found)));
}
