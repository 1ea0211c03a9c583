/* CIFAR's binary batches: data_batch_1.bin and test_batch.bin. */
#include "data/layouts/layout.h"
#include "data/layouts/roles.h"

#include <string.h>

bool cifar_layout(const DataContext *cx, const Listing *listing, bool may_descend, Found *found)
{
    (void)may_descend;
    VEC_EACH (name, listing->files) {
        int split = role_of(*name).split;
        bool batch = strncmp(*name, "data_batch", strlen("data_batch")) == 0;
        if (!path_ends_with(*name, ".bin") || (split < 0 && !batch))
            continue;
        source_add(cx, &found->sources, split_or_train(split), "x",
                   listing_path(cx->scratch, listing, *name));
        source_add(cx, &found->sources, split_or_train(split), "y",
                   listing_path(cx->scratch, listing, *name));
    }
    return true;
}
