#include "compile/lifetimes.h"

#include "base/random.h"
#include "support/test.h"

TEST(things_alive_together_never_share_memory)
{
    enum { COUNT = 200 };
    Lifetime all[COUNT];
    int64_t unshared = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        int first = (int)(random_scramble(3 * i) % 60);
        all[i] = (Lifetime){first, first + (int)(random_scramble(3 * i + 1) % 8),
                            .bytes = 1 + random_scramble(3 * i + 2) % 1000};
        unshared += all[i].bytes;
    }
    int64_t total = lifetimes_place(all, COUNT, 16, arena);
    CHECK(total < unshared / 4);
    for (const Lifetime *a = all; a < all + COUNT; a++) {
        CHECK(a->offset % 16 == 0 && a->offset + a->bytes <= total);
        for (const Lifetime *b = all; b < a; b++)
            CHECK(a->last < b->first || b->last < a->first || a->offset + a->bytes <= b->offset ||
                  b->offset + b->bytes <= a->offset);
    }
}
