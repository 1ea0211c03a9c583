/* Folders named by split: train/ and test/. */
#include "data/layouts/layout.h"
#include "data/layouts/roles.h"

bool split_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    const char *paths[SPLIT_COUNT] = {0};
    VEC_EACH (name, listing->folders) {
        Role role = role_of(*name);
        if (!may_descend || role.split < 0 || role.other_words > 1)
            continue;
        const char *path = listing_path(cx->scratch, listing, *name);
        if (paths[role.split])
            return role_rivals(paths[role.split], path, (SplitId)role.split, cx->error);
        paths[role.split] = path;
    }
    /* Among many folders, "train" alone is a class: beside "bus" and "car". */
    bool alone = !paths[SPLIT_VAL] && !paths[SPLIT_TEST];
    if (!paths[SPLIT_TRAIN] || (alone && listing->folders.count > 1))
        return true;
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (paths[split])
            VEC_PUSH(cx->scratch, found->nested, (Nested){paths[split], split});
    return true;
}
