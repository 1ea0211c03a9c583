/* Each mask beside its picture, and named for it: 17.tif and 17_mask.tif, in any folders. */
#include "data/images/mask_file.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/mask_set.h"
#include "data/layouts/names.h"
#include "data/layouts/roles.h"

enum { MOST_DEPTH = 3, MOST_NAMES = 200 };

/* Whether its first word, or its last but for numbers, is such as "mask". */
static bool is_mask_name(const char *path)
{
    Arena arena = {0};
    const char *stem = path_stem(&arena, path);
    Names words = name_words(&arena, stem);
    while (words.count && word_kind(words.items[words.count - 1]) == WORD_NUMBER)
        words.count--;
    bool is_mask = words.count &&
                   (word_kind(words.items[0]) == WORD_MASKS ||
                    word_kind(words.items[words.count - 1]) == WORD_MASKS) &&
                   name_role(&arena, stem).masks;
    arena_free(&arena);
    return is_mask;
}

/* Looks only down the training folder or the first, since most sets have no such files and may be
 * large. It takes files two at a time, because pictures and masks often alternate. */
static bool starts_with_masks(Arena *arena, Listing listing)
{
    Error ignored;
    for (int depth = 0;; depth++) {
        for (int i = 0; i < listing.files.count;
             i += 1 + listing.files.count / MOST_NAMES * (i % 2) * 2)
            if (picture_name(listing.files.items[i]) && is_mask_name(listing.files.items[i]))
                return true;
        if (depth == MOST_DEPTH || !listing.folders.count)
            return false;
        const char *train = listing_train_folder(arena, &listing);
        const char *next = listing_path(arena, &listing, train ? train : listing.folders.items[0]);
        if (!listing_read(arena, next, &listing, &ignored))
            return false;
    }
}

bool mask_files_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                       Found *found)
{
    (void)may_descend;
    ImageFiles images = {0};
    if (cx->spec->images.labels != LABELS_AUTO || !mask_set_is_possible(cx) ||
        !starts_with_masks(cx->scratch, *listing))
        return true;
    if (!images_below(cx, listing->path, &images))
        return false;
    MaskSet set = {.root = listing->path};
    Names pictures[SPLIT_COUNT] = {0};
    Names masks[SPLIT_COUNT] = {0};
    VEC_EACH (path, images.paths) {
        SplitId split = split_or_train(mask_set_split_of(cx->scratch, &set, *path));
        Names *list = is_mask_name(*path) ? &masks[split] : &pictures[split];
        VEC_PUSH(cx->scratch, *list, *path);
    }
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        Pairs pairs = pairs_find(cx->scratch, pictures[split], masks[split]);
        if (split == SPLIT_TRAIN &&
            (2 * pairs.count <= pictures[split].count || !masks_are_plausible(masks[split])))
            return true;
        if (split == SPLIT_TRAIN && masks[split].count)
            context_note(cx, "%s: the masks are beside their images, as %s is", listing->path,
                         masks[split].items[0]);
        pairs_note(cx, pairs, pictures[split], masks[split]);
        if (pairs.count)
            mask_set_add(cx, &set, listing->path, NULL, pictures[split], pairs);
    }
    mask_set_finish(cx, &set, found);
    return true;
}
