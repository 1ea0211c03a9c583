/* Images in a folder for each class: cat/1.jpg and dog/1.jpg. */
#include "data/images/mask_file.h"
#include "data/images/pairing.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/names.h"
#include "data/vocabulary.h"

#include <ctype.h>
#include <string.h>

static bool same_names(Names a, Names b)
{
    for (int i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

/* Some archives hold the whole set a second time, in a folder beside the classes. */
static bool is_second_copy(const DataContext *cx, const Listing *listing, const char *name)
{
    Names inner = subfolders_of(cx->scratch, listing_path(cx->scratch, listing, name));
    if (inner.count < 2 || inner.count != listing->folders.count - 1)
        return false;
    VEC_PUSH(cx->scratch, inner, name);
    names_sort(&inner);
    return same_names(inner, listing->folders);
}

/* Beside the classes, "test" holds pictures to predict. */
static bool is_for_predict(Arena *arena, const Listing *listing, const char *name)
{
    NameRole role = name_role(arena, name);
    return listing->folders.count > 2 && role.split > SPLIT_TRAIN && !role.other_count;
}

/* The folders within a class's own, or within a lone one there, as amazon/images is. */
static Listing inside_class(Arena *arena, const Listing *listing, const char *name)
{
    Listing inner = {.path = listing_path(arena, listing, name)};
    inner.folders = subfolders_of(arena, inner.path);
    if (inner.folders.count == 1) {
        inner.path = listing_path(arena, &inner, inner.folders.items[0]);
        inner.folders = subfolders_of(arena, inner.path);
    }
    return inner;
}

/* The folders within, if every class has the same two or more; else none. */
static Names common_subfolders(Arena *arena, const Listing *listing, Names classes)
{
    Names first = inside_class(arena, listing, classes.items[0]).folders;
    if (classes.count < 2 || first.count < 2)
        return (Names){0};
    VEC_EACH (name, classes)
        if (!same_names(first, inside_class(arena, listing, *name).folders))
            return (Names){0};
    return first;
}

typedef struct {
    ImageFiles images;
    Names labels; /* one for each image */
    Names classes;
} Classified;

/* Such folders are the splits, as in cat/train and cat/test, if their names say so. Otherwise they
 * are as likely to be the classes as the outer ones are. */
static bool add_inner_splits(const DataContext *cx, const Listing *listing, const Classified *set,
                             Names inner, Found *found)
{
    Arena *arena = cx->scratch;
    VEC_EACH (name, inner)
        if (name_role(arena, *name).split < 0)
            return context_fail(
                cx,
                "%s: its folders (%s) each hold the same folders (%s), so they may be splits "
                "or classes; name the splits under data.train and data.val, or set "
                "data.images.labels=folders to learn the outer folders, or "
                "data.images.pattern='([^/]+)/[^/]+$' for the inner",
                listing->path, names_text(arena, set->classes), names_text(arena, inner));
    VEC_EACH (name, inner) {
        ImageFiles images = {0};
        Names labels = {0};
        VEC_EACH (label, set->classes) {
            const char *folder = inside_class(arena, listing, *label).path;
            if (!images_below(cx, path_join(arena, folder, *name), &images))
                return false;
            while (labels.count < images.paths.count)
                VEC_PUSH(arena, labels, *label);
        }
        SplitId split = (SplitId)name_role(arena, *name).split;
        if (labels.count) {
            found_add_images(cx, found, split, "x", listing->path, images.paths);
            found_add_labels(cx, found, split, listing->path, labels);
        }
    }
    return true;
}

/* A class's folder may hold its pictures' masks too, which are no samples. A config that states
 * `endings` has said just which files to read. */
static void drop_masks(const DataContext *cx, const char *folder, int first, Names *paths)
{
    Arena arena = {0};
    Names pictures = {0};
    Names masks = {0};
    for (int i = first; !cx->spec->images.endings.count && i < paths->count; i++) {
        const char *name = path_below(paths->items[i], folder);
        Names *list = name_role(&arena, name).masks ? &masks : &pictures;
        VEC_PUSH(&arena, *list, paths->items[i]);
    }
    if (2 * pairs_find(&arena, pictures, masks).count > pictures.count &&
        masks_are_plausible(masks)) {
        context_note(cx, "%s: passed over %d masks", folder, masks.count);
        paths->count = first;
        VEC_EACH (path, pictures)
            paths->items[paths->count++] = *path;
    }
    arena_free(&arena);
}

static bool list_classes(const DataContext *cx, const Listing *listing, Classified *set,
                         const char **empty)
{
    bool guesses = cx->spec->images.labels == LABELS_AUTO;
    VEC_EACH (name, listing->folders) {
        const char *path = listing_path(cx->scratch, listing, *name);
        if (guesses && is_second_copy(cx, listing, *name)) {
            context_note(cx, "%s holds the other folders again, so it is not a class", path);
            continue;
        }
        if (guesses && is_for_predict(cx->scratch, listing, *name)) {
            context_note(cx, "%s is not taken as a class, unless data.images.labels=folders", path);
            continue;
        }
        if (!images_below(cx, path, &set->images))
            return false;
        if (!guesses)
            drop_masks(cx, path, set->labels.count, &set->images.paths);
        if (set->labels.count < set->images.paths.count)
            VEC_PUSH(cx->scratch, set->classes, *name);
        else if (!*empty)
            *empty = path;
        while (set->labels.count < set->images.paths.count)
            VEC_PUSH(cx->scratch, set->labels, *name);
    }
    return true;
}

/* Refuses a class that is more likely something else. `own` are its images. */
static bool check_class(const DataContext *cx, const Listing *listing, const Classified *set,
                        const char *name, Names own)
{
    const char *path = listing_path(cx->scratch, listing, name);
    Names all = set->images.paths;
    NameRole role = name_role(cx->scratch, name);
    const char *other = all.items[own.items == all.items ? all.count - 1 : 0];
    if (role.masks && masks_are_plausible(own) && !mask_is_plausible(other))
        return context_fail(cx,
                            "%s seems to hold masks, but they do not pair with the images by name; "
                            "choose the files, as in data.train: {x: 'a/*.jpg', y: 'b/*.png'}, or "
                            "if it is a class, set data.images.labels=folders",
                            path);
    /* It is named as no class is, or has only a few figures or samples beside it. */
    bool stands_out = role.split >= 0 || (role.pictures && !role.other_count) ||
                      20 * (int64_t)(all.count - own.count) <= all.count;
    return !stands_out || subfolders_of(cx->scratch, path).count < 2 ||
           context_fail(cx,
                        "%s has folders of its own, so it may be the whole set or a split; give it "
                        "as the path, or if it is a class, set data.images.labels=folders",
                        path);
}

static bool check_classes(const DataContext *cx, const Listing *listing, const Classified *set)
{
    for (int start = 0, end = 0; set->classes.count > 1 && start < set->labels.count; start = end) {
        const char *name = set->labels.items[start];
        while (end < set->labels.count && set->labels.items[end] == name)
            end++;
        Names own = {.items = set->images.paths.items + start, .count = end - start};
        if (!check_class(cx, listing, set, name, own))
            return false;
    }
    return true;
}

/* A lone folder only holds the set if it is such as "images", or "train" again within "train". So
 * does any lone folder at the top of a set, where one class would teach nothing. */
static bool is_wrapper(const DataContext *cx, const Listing *listing, const char *name, bool is_top)
{
    Fields trained = cx->request->trained;
    int y = fields_find(trained, "y");
    Classes classes = y < 0 ? (Classes){0} : trained.items[y].classes;
    WordIndex known = word_index(cx->scratch, &classes);
    bool is_index = classes.count && !classes.names && isdigit((unsigned char)*name);
    if (is_index || word_find(&known, name) >= 0)
        return false;
    return name_is_generic(cx->scratch, name) ||
           strcmp(name, path_name(cx->scratch, listing->path)) == 0 ||
           (is_top && !cx->spec->named.count);
}

bool class_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    bool guesses = cx->spec->images.labels == LABELS_AUTO;
    Classified set = {0};
    const char *empty = NULL;
    if (!list_classes(cx, listing, &set, &empty))
        return false;
    if (!set.classes.count)
        return true;
    if (guesses && set.classes.count == 1 &&
        is_wrapper(cx, listing, set.classes.items[0], may_descend)) {
        const char *path = listing_path(cx->scratch, listing, set.classes.items[0]);
        VEC_PUSH(cx->scratch, found->nested, (Nested){path, ANY_SPLIT});
        return true;
    }
    if (empty)
        context_note(cx, "%s has no images, so it is not a class", empty);
    images_note_others(cx, listing->path, &set.images);
    Names inner = guesses ? common_subfolders(cx->scratch, listing, set.classes) : (Names){0};
    if (inner.count)
        return add_inner_splits(cx, listing, &set, inner, found);
    if (guesses && !check_classes(cx, listing, &set))
        return false;
    found_add_images(cx, found, SPLIT_TRAIN, "x", listing->path, set.images.paths);
    found_add_labels(cx, found, SPLIT_TRAIN, listing->path, set.labels);
    return true;
}
