#include "base/suggest.h"
#include "base/numbers.h"
#include "support/test.h"

TEST(suggests_what_was_meant)
{
    static const char *const known[] = {"kernel", "filters", "stride", "lr", "conv", "bias"};
    static const struct {
        const char *why, *word, *meant;
    } cases[] = {
        {"a wrong letter", "kernal", "kernel"},
        {"a dropped letter", "filter", "filters"},
        {"swapped letters", "bais", "bias"},
        {"case costs nothing", "LR", "lr"},
        {"PyTorch's longer name", "kernel_size", "kernel"},
        {"nothing is near", "momentum", NULL},
        {"short words are not all alike", "xy", NULL},
        {"an empty word", "", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_STRING(suggest(arena, cases[i].word, known, COUNT_OF(known)),
                     cases[i].meant ? arena_format(arena, "; did you mean '%s'?", cases[i].meant)
                                    : "");
    }
}

TEST(words_differ_only_by_letters)
{
    CHECK(words_alike("LeakyReLU", "leaky_relu"));
    CHECK(words_alike("one-cycle", "one_cycle"));
    CHECK(!words_alike("adam", "adamw"));
    CHECK(!words_alike("adamw", "adam"));
}
