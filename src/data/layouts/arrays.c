/* MNIST and its kin, and x_train.npy with y_train.npy. */
#include "data/layouts/layout.h"
#include "data/layouts/roles.h"

#include <string.h>

static bool is_array_name(const char *name)
{
    return strcasestr(name, "idx") || strcasestr(name, "ubyte") || strcasestr(name, ".npy") ||
           path_ends_with(name, ".npz");
}

/* As "train-images-idx3-ubyte.gz" and "train-images.idx3-ubyte" are. */
static bool same_but_for_packing(const char *a, const char *b)
{
    while (*a && *b && (*a == *b || (strchr("-.", *a) && strchr("-.", *b)))) {
        a++;
        b++;
    }
    return (!*a || strcmp(a, ".gz") == 0) && (!*b || strcmp(b, ".gz") == 0);
}

bool arrays_layout(const DataContext *cx, const Listing *listing, bool may_descend, Found *found)
{
    (void)may_descend;
    VEC_EACH (name, listing->files) {
        Role role = role_of(*name);
        bool unfinished = path_ends_with(*name, ".part") || path_ends_with(*name, ".crdownload");
        if (!role.field || !is_array_name(*name) || unfinished)
            continue;
        const char *path = listing_path(cx->scratch, listing, *name);
        Source *rival = sources_find(found->sources, split_or_train(role.split), role.field);
        if (rival && !same_but_for_packing(rival->name, path))
            return role_rivals(rival->name, path, rival->split, cx->error);
        if (!rival)
            source_add(cx, &found->sources, split_or_train(role.split), role.field, path);
        else if (path_ends_with(rival->name, ".gz"))
            rival->name = path; /* It is quicker to read. */
    }
    return true;
}
