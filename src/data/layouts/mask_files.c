/* Each mask beside its picture, and named for it: 17.tif and 17_mask.tif, in any folders. */
#include "data/images/mask_file.h"
#include "data/images/pairing.h"
#include "data/images/words.h"
#include "data/layouts/image_sources.h"

#include <string.h>

/* Whether its last word, but for numbers, is such as "mask". */
static bool is_mask_name(const char *path)
{
    Arena arena = {0};
    Names words = name_words(&arena, path_stem(&arena, path));
    while (words.count && word_kind(words.items[words.count - 1]) == WORD_NUMBER)
        words.count--;
    bool is_mask = words.count && word_kind(words.items[words.count - 1]) == WORD_MASKS;
    arena_free(&arena);
    return is_mask;
}

/* Looks only down the first folders, since most sets have no such files and may be large. */
static bool starts_with_masks(const DataContext *cx, Listing listing)
{
    enum { MOST_DEPTH = 3, MOST_NAMES = 200 };
    Error ignored;
    for (int depth = 0;; depth++) {
        for (int i = 0; i < listing.files.count;
             i += 1 + listing.files.count / MOST_NAMES * (i % 2))
            if (picture_name(listing.files.items[i]) && is_mask_name(listing.files.items[i]))
                return true;
        if (depth == MOST_DEPTH || !listing.folders.count ||
            !listing_read(cx->scratch,
                          listing_path(cx->scratch, &listing, listing.folders.items[0]), &listing,
                          &ignored))
            return false;
    }
}

bool mask_files_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                       Found *found)
{
    (void)may_descend;
    ImageFiles images = {0};
    if (cx->spec->images.labels != LABELS_AUTO || !starts_with_masks(cx, *listing))
        return true;
    if (!images_below(cx, listing->path, &images))
        return false;
    Names pictures = {0};
    Names masks = {0};
    VEC_EACH (path, images.paths) {
        Names *list = is_mask_name(*path) ? &masks : &pictures;
        VEC_PUSH(cx->scratch, *list, *path);
    }
    Pairs pairs = pairs_find(cx->scratch, pictures, masks);
    if (!masks.count || 2 * pairs.count <= pictures.count || !mask_is_plausible(masks.items[0]))
        return true;
    context_note(cx, "%s: the masks are beside their pictures, as %s is", listing->path,
                 masks.items[0]);
    pairs_note(cx, pairs, pictures, masks);
    Names x = {0};
    Names y = {0};
    for (int i = 0; i < pictures.count; i++) {
        if (!pairs.partners[i])
            continue;
        VEC_PUSH(cx->scratch, x, pictures.items[i]);
        VEC_PUSH(cx->scratch, y, pairs.partners[i]);
    }
    found_add_images(cx, found, SPLIT_TRAIN, "x", listing->path, x)->is_paired = true;
    found_add_images(cx, found, SPLIT_TRAIN, "y", listing->path, y)->are_masks = true;
    return true;
}
