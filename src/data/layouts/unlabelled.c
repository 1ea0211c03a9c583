/* Images with no labels. */
#include "data/layouts/image_sources.h"

bool unlabelled_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                       Found *found)
{
    (void)may_descend;
    ImageFiles images = {0};
    if (!images_below(cx, listing->path, &images))
        return false;
    if (!images.paths.count)
        return true;
    images_note_others(cx, listing->path, &images);
    found_add_images(cx, found, SPLIT_TRAIN, "x", listing->path, images.paths);
    return true;
}
