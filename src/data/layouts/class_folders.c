/* Images in a folder for each class: cat/1.jpg and dog/1.jpg. */
#include "data/images/words.h"
#include "data/layouts/image_sources.h"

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

/* Folders that each hold the same folders are as likely to be splits, or sources, as classes. */
static bool check_not_splits(const DataContext *cx, const Listing *listing, Names classes)
{
    Names first = subfolders_of(cx->scratch, listing_path(cx->scratch, listing, classes.items[0]));
    if (classes.count < 2 || first.count < 2)
        return true;
    VEC_EACH (name, classes)
        if (!same_names(first,
                        subfolders_of(cx->scratch, listing_path(cx->scratch, listing, *name))))
            return true;
    return context_fail(
        cx,
        "%s: its folders (%s) each hold the same folders (%s), so they may be splits "
        "or classes; name the splits under data.train and data.val, or set "
        "data.images.labels=folders",
        listing->path, names_text(cx->scratch, classes), names_text(cx->scratch, first));
}

bool class_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    (void)may_descend;
    bool guesses = cx->spec->images.labels == LABELS_AUTO;
    ImageFiles images = {0};
    Names classes = {0};
    Names labels = {0};
    Names empty = {0};
    VEC_EACH (name, listing->folders) {
        const char *path = listing_path(cx->scratch, listing, *name);
        if (guesses && is_second_copy(cx, listing, *name)) {
            context_note(cx, "%s holds the other folders again, so it is not a class", path);
            continue;
        }
        if (!images_below(cx, path, &images))
            return false;
        if (labels.count == images.paths.count)
            VEC_PUSH(cx->scratch, empty, path);
        else
            VEC_PUSH(cx->scratch, classes, *name);
        while (labels.count < images.paths.count)
            VEC_PUSH(cx->scratch, labels, *name);
    }
    if (!classes.count)
        return true;
    /* A lone folder such as "images" only holds the set. So does "train" again, within "train". */
    if (guesses && classes.count == 1 &&
        (name_is_generic(cx->scratch, classes.items[0]) ||
         strcmp(classes.items[0], path_name(cx->scratch, listing->path)) == 0)) {
        const char *path = listing_path(cx->scratch, listing, classes.items[0]);
        VEC_PUSH(cx->scratch, found->nested, (Nested){path, ANY_SPLIT});
        return true;
    }
    if (guesses && !check_not_splits(cx, listing, classes))
        return false;
    if (empty.count)
        context_note(cx, "%s has no images, so it is not a class", empty.items[0]);
    images_note_others(cx, listing->path, &images);
    found_add_images(cx, found, SPLIT_TRAIN, "x", listing->path, images.paths);
    found_add_labels(cx, found, SPLIT_TRAIN, listing->path, labels);
    return true;
}
