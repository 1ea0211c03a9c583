/* A folder that only wraps another. Archives unpack into one, as cifar-10-batches-bin and
 * torchvision's MNIST/raw do. One that holds images is a class, however. */
#include "data/layouts/layout.h"

bool wrapper_layout(const DataContext *cx, const Listing *listing, bool may_descend, Found *found)
{
    bool raw =
        names_contain(listing->folders, "raw") && names_contain(listing->folders, "processed");
    if (!may_descend || (!raw && listing->folders.count != 1))
        return true;
    Listing inner;
    const char *path = listing_path(cx->scratch, listing, raw ? "raw" : listing->folders.items[0]);
    if (!listing_read(cx->scratch, path, &inner, cx->error))
        return false;
    const Listing *both[] = {listing, &inner};
    for (int i = 0; i < COUNT_OF(both); i++)
        VEC_EACH (name, both[i]->files)
            if (image_options_accept(&cx->spec->images, *name))
                return true;
    VEC_PUSH(cx->scratch, found->nested, (Nested){path, ANY_SPLIT});
    return true;
}
