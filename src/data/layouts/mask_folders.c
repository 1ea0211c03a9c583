/* Pictures in one folder, and their masks in another beside it: images and masks, train and
 * trainannot, JPEGImages and SegmentationClass. A set may have such a pair of folders for each of
 * its splits, classes or scenes. */
#include "data/images/mask_file.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/mask_set.h"
#include "data/layouts/names.h"

#include <limits.h>
#include <string.h>

enum { MOST_SIBLINGS = 24, MOST_DEPTH = 4, PROBED_FOLDERS = 3, MOST_NOTED = 3, NO_SPLIT = -1 };

typedef struct {
    const char *name, *path;
    NameRole role;
    Names files; /* once it has been a candidate */
} Folder;

typedef VEC(Folder) Folders;

/* A folder of pictures, and the folder of their masks. */
typedef struct {
    const char *home; /* that holds both */
    const Folder *pictures, *masks;
} Couple;

typedef struct {
    const DataContext *cx;
    VEC(Couple) couples;
    Names passed_over; /* folders that lost to another as masks, and so are none in any split */
    Names unlabelled;  /* the folders of splits that have no masks */
} Search;

static bool mentions(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

/* Beside the masks by class, a set may have others by object, and drawings of them. */
static bool is_other_kind(const char *name)
{
    return mentions(name,
                    (const char *[]){"object", "instance", "panoptic", "aug", "visuali", NULL});
}

/* Among several kinds of mask, the lowest is taken. Retina sets have the vessels in `manual`, and
 * the field of view in `mask`. Cityscapes' train ids have its rare classes as void. */
static int rank_of(const char *name)
{
    return 4 * is_other_kind(name) +
           2 * mentions(name, (const char *[]){"color", "colour", "rgb", "2nd", "_parts", NULL}) -
           mentions(name, (const char *[]){"manual", "trainIds", NULL});
}

static bool list_files(const DataContext *cx, Folder *folder)
{
    ImageFiles images = {.paths = folder->files};
    bool ok = folder->files.count || images_below(cx, folder->path, &images);
    folder->files = images.paths;
    return ok;
}

/* Sets `best` to the folder of masks for a split, and `rival` to one that is as good; or NULL. */
static bool find_masks(Search *search, Folders folders, int split, Folder **best, Folder **rival)
{
    VEC_EACH (folder, folders) {
        if (!folder->role.masks || folder->role.split != split || is_other_kind(folder->name) ||
            names_contain(search->passed_over, folder->name))
            continue;
        if (!list_files(search->cx, folder))
            return false;
        int lead = *best ? rank_of((*best)->name) - rank_of(folder->name) : 1;
        if (folder->files.count && *best && lead)
            VEC_PUSH(search->cx->scratch, search->passed_over, (lead > 0 ? *best : folder)->name);
        if (folder->files.count && lead >= 0) {
            *rival = lead ? NULL : folder;
            *best = lead ? folder : *best;
        }
    }
    return true;
}

/* Of the folders that are named as a split's pictures, the one whose name says least else. */
static bool find_pictures(const DataContext *cx, Folders folders, int split, const Folder **best)
{
    VEC_EACH (folder, folders) {
        NameRole role = folder->role;
        if (role.split != split || role.masks || (!role.pictures && split == NO_SPLIT) ||
            (*best && role.other_count >= (*best)->role.other_count))
            continue;
        if (!list_files(cx, folder))
            return false;
        *best = folder->files.count ? folder : *best;
    }
    return true;
}

/* A folder of any name, such as `ct`, will do if its files pair with the masks. One called `nomask`
 * is a class. */
static bool find_unnamed_pictures(const DataContext *cx, Folders folders, const Folder *masks,
                                  const Folder **found)
{
    VEC_EACH (folder, folders) {
        if (*found || folder->role.masks || folder->role.split != masks->role.split ||
            strcasestr(folder->name, "mask"))
            continue;
        if (!list_files(cx, folder))
            return false;
        Names files = folder->files;
        if (files.count && (folders.count == 2 || !masks_are_plausible(files)) &&
            pairs_suffice(pairs_find(cx->scratch, files, masks->files), files, masks->files))
            *found = folder;
    }
    return true;
}

/* Beside other folders of photographs, `photo` and `target` are two more classes. */
static bool stands_among_classes(const DataContext *cx, Folders folders, bool *is_class)
{
    VEC_EACH (folder, folders) {
        NameRole role = folder->role;
        if (*is_class || role.masks || role.pictures || role.split >= 0)
            continue;
        if (!list_files(cx, folder))
            return false;
        *is_class = folder->files.count > 0;
    }
    return true;
}

static bool find_couple(Search *search, const char *home, Folders folders, int split)
{
    const DataContext *cx = search->cx;
    Folder *masks = NULL;
    Folder *rival = NULL;
    const Folder *pictures = NULL;
    bool are_classes = false;
    if (!find_masks(search, folders, split, &masks, &rival))
        return false;
    if (!masks)
        return true;
    bool are_masks = masks_are_plausible(masks->files);
    if (!find_pictures(cx, folders, split, &pictures) ||
        !(are_masks ? find_unnamed_pictures(cx, folders, masks, &pictures)
                    : split != NO_SPLIT || stands_among_classes(cx, folders, &are_classes)))
        return false;
    if (!pictures || are_classes)
        return true;
    VEC_PUSH(cx->scratch, search->couples, (Couple){home, pictures, masks});
    return !rival || context_fail(cx,
                                  "both %s and %s could hold the masks; name the folders, as in "
                                  "data.train: {x: images, y: masks}",
                                  masks->path, rival->path);
}

static bool search_folder(Search *search, const char *path, Names names, int depth);

/* The training folder comes first, and settles whether the set has masks. Without one, a few others
 * do, and at least half of all must then have them. */
static bool search_within(Search *search, Folders folders, int depth)
{
    Arena *arena = search->cx->scratch;
    int before = search->couples.count;
    int tried = 0;
    int hits = 0;
    bool has_train = false;
    for (int is_later = 0; is_later < 2 && (hits || !has_train); is_later++) {
        VEC_EACH (folder, folders) {
            if ((folder->role.split == SPLIT_TRAIN) == is_later ||
                (!hits && tried++ >= PROBED_FOLDERS))
                continue;
            int count = search->couples.count;
            if (!search_folder(search, folder->path, subfolders_of(arena, folder->path), depth + 1))
                return false;
            if (hits && search->couples.count == count && folder->role.split > SPLIT_TRAIN)
                VEC_PUSH(arena, search->unlabelled, folder->path);
            hits += search->couples.count > count;
            has_train |= !is_later;
        }
    }
    if (!has_train && 2 * hits < folders.count)
        search->couples.count = before;
    return true;
}

static bool search_folder(Search *search, const char *path, Names names, int depth)
{
    Arena *arena = search->cx->scratch;
    Folders folders = {0};
    VEC_EACH (name, names)
        VEC_PUSH(arena, folders,
                 (Folder){*name, path_join(arena, path, *name), .role = name_role(arena, *name)});
    int before = search->couples.count;
    for (int split = 0; names.count <= MOST_SIBLINGS && split <= SPLIT_COUNT; split++) {
        bool is_last = split == SPLIT_COUNT;
        if ((!is_last || search->couples.count == before) &&
            !find_couple(search, path, folders, is_last ? NO_SPLIT : split))
            return false;
    }
    return search->couples.count > before || depth == MOST_DEPTH ||
           search_within(search, folders, depth);
}

/* Where a picture has several masks, as in 1_color.png and 1_labelIds.png, those of one kind. */
static Names masks_of_one_kind(Arena *arena, Couple couple)
{
    Names all = couple.masks->files;
    if (2 * all.count < 3 * couple.pictures->files.count)
        return all;
    int least = INT_MAX;
    Names kept = {0};
    VEC_EACH (path, all) {
        int rank = rank_of(path_below(*path, couple.masks->path));
        kept.count = rank < least ? 0 : kept.count;
        least = (int)min64(least, rank);
        if (rank == least)
            VEC_PUSH(arena, kept, *path);
    }
    return kept;
}

static bool add_couple(const DataContext *cx, Couple couple, bool is_noted, MaskSet *set)
{
    Names pictures = couple.pictures->files;
    Names masks = masks_of_one_kind(cx->scratch, couple);
    Pairs pairs = cx->spec->images.pairing == PAIR_BY_ORDER && pictures.count == masks.count
                      ? (Pairs){masks.items, masks.count}
                      : pairs_find(cx->scratch, pictures, masks);
    if (!pairs_suffice(pairs, pictures, masks))
        return pairs_refuse(cx, pictures, masks);
    if (is_noted && masks.count)
        context_note(cx, "the targets of %s are in %s, such as %s", couple.pictures->path,
                     couple.masks->path, path_name(cx->scratch, masks.items[0]));
    pairs_note(cx, pairs, pictures, masks);
    mask_set_add(cx, set, couple.home, couple.masks->path, pictures, pairs);
    return true;
}

bool mask_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                         Found *found)
{
    (void)may_descend;
    Search search = {.cx = cx};
    if (mask_set_is_possible(cx) && !search_folder(&search, listing->path, listing->folders, 0))
        return false;
    MaskSet set = {.root = listing->path};
    VEC_EACH (couple, search.couples) {
        const char *path = couple->pictures->path;
        if (cx->spec->images.labels == LABELS_NAMES)
            VEC_PUSH(cx->scratch, found->nested,
                     (Nested){path, mask_set_split_of(cx->scratch, &set,
                                                      arena_format(cx->scratch, "%s/", path))});
        else if (!add_couple(cx, *couple, couple - search.couples.items < MOST_NOTED, &set))
            return false;
    }
    for (int i = 0; search.couples.count && i < search.unlabelled.count; i++)
        context_note(cx, "%s has no masks, so it is not scored; 'nntrain predict' takes its images",
                     search.unlabelled.items[i]);
    mask_set_finish(cx, &set, found);
    return true;
}
