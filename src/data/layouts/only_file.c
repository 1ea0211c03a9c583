/* One table or archive, perhaps beside the images that it lists. */
#include "data/layouts/layout.h"
#include "data/layouts/roles.h"

bool only_file_layout(const DataContext *cx, const Listing *listing, bool may_descend, Found *found)
{
    (void)may_descend;
    const char *only = NULL;
    int count = 0;
    VEC_EACH (name, listing->files) {
        if (role_is_table(*name) || path_ends_with(*name, ".npz")) {
            only = *name;
            count++;
        }
    }
    if (count == 1 && listing->folders.count <= 1)
        VEC_PUSH(cx->scratch, found->nested,
                 (Nested){listing_path(cx->scratch, listing, only), ANY_SPLIT});
    return true;
}
