#include "ir/cursor.h"
#include "support/test.h"

static void check_division(Cursor cursor, uint64_t number, uint32_t ranks)
{
    const Batch whole = cursor_batch(&cursor, number);
    uint32_t row = 0;
    for (cursor.ranks = ranks; cursor.rank < ranks; cursor.rank++) {
        Batch part = cursor_batch(&cursor, number);
        CHECK(part.live >= 1 && part.live <= cursor_rows(&cursor) && part.draw == whole.draw);
        CHECK(part.first_row + part.live <= whole.live);
        if (part.share == 0)
            continue;
        CHECK(part.first_row == row && part.share == (float)part.live / (float)whole.live);
        for (uint32_t own = 0; own < part.live; own++)
            CHECK_INT(cursor_sample(&cursor, &part, own), cursor_sample(&cursor, &whole, row++));
    }
    CHECK_INT(row, whole.live);
}

TEST(ranks_take_each_row_of_a_batch_once)
{
    const Cursor cursor = {.seed = 1,
                           .samples = 16,
                           .batch_size = 7,
                           .batches_per_epoch = 3,
                           .accumulate = 1,
                           .shuffle = 1};
    for (uint32_t ranks = 1; ranks <= 9; ranks++)
        for (uint64_t number = 0; number < 6; number++)
            check_division(cursor, number, ranks);
}
