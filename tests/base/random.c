#include "base/random.h"

#include "base/numbers.h"
#include "support/test.h"

#include <math.h>

/* The known answers that come with Random123, the generator's reference implementation. */
TEST(philox_gives_its_published_answers)
{
    static const struct {
        uint64_t key;
        RandomBlock counter, wanted;
    } cases[] = {
        {0, {{0, 0, 0, 0}}, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
        {UINT64_MAX, {{~0U, ~0U, ~0U, ~0U}}, {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}}},
        {0x299f31d0a4093822,
         {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
         {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int word = 0; word < 4; word++)
            CHECK_INT(philox(cases[i].key, cases[i].counter).word[word],
                      cases[i].wanted.word[word]);
}

TEST(a_uniform_number_is_never_zero_or_one)
{
    CHECK(random_unit(0) > 0);
    CHECK(random_unit(UINT32_MAX) < 1);
}

TEST(a_shuffle_visits_every_sample_once)
{
    static const uint32_t counts[] = {1, 2, 3, 63, 64, 65, 128, 129, 1000, 60000};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        test_context("%u samples", counts[i]);
        bool *seen = ARENA_ARRAY(arena, bool, counts[i]);
        for (uint32_t position = 0; position < counts[i]; position++) {
            uint32_t sample = random_permute(7, 3, counts[i], position);
            CHECK(sample < counts[i] && !seen[sample]);
            seen[sample] = true;
        }
    }
    CHECK(random_permute(7, 3, UINT32_MAX, UINT32_MAX - 1) < UINT32_MAX);
}

/* Pearson's statistic must be within five standard deviations of its mean. */
static void check_even(const int *tallies, int cells, double expected)
{
    double statistic = 0;
    for (int i = 0; i < cells; i++)
        statistic += (tallies[i] - expected) * (tallies[i] - expected) / expected;
    if (statistic > cells + 5 * sqrt(2.0 * cells))
        FAIL("chi-squared is %.0f over %d cells", statistic, cells);
}

/* Over epochs or seeds, any two samples are as likely as any others to open the epoch. */
TEST(a_shuffle_is_even)
{
    enum { EACH = 20 };
    static const uint32_t counts[] = {3, 5, 17, 64, 70};
    for (int i = 0; i < 2 * COUNT_OF(counts); i++) {
        uint32_t count = counts[i / 2];
        bool by_seed = i % 2;
        test_context("%u samples, over %s", count, by_seed ? "seeds" : "epochs");
        int pairs = (int)(count * (count - 1));
        int *tallies = ARENA_ARRAY(arena, int, pairs);
        for (uint32_t n = 0; n < EACH * (uint32_t)pairs; n++) {
            uint32_t first = random_permute(by_seed ? n : 1, by_seed ? 0 : n, count, 0);
            uint32_t second = random_permute(by_seed ? n : 1, by_seed ? 0 : n, count, 1);
            tallies[first * (count - 1) + second - (second > first)]++;
        }
        check_even(tallies, pairs, EACH);
    }
}

/* Data sorted by class must not leave its order in the batches. */
TEST(a_shuffle_mixes_a_sorted_set)
{
    enum { COUNT = 60000, CLASSES = 10, SPAN = COUNT / CLASSES };
    int by_position[CLASSES * CLASSES] = {0};
    int by_neighbour[CLASSES * CLASSES] = {0};
    for (uint32_t position = 0; position < COUNT; position++) {
        uint32_t label = random_permute(1, 0, COUNT, position) / SPAN;
        by_position[position / SPAN * CLASSES + label]++;
        by_neighbour[random_permute(1, 0, COUNT, (position + 1) % COUNT) / SPAN * CLASSES +
                     label]++;
    }
    check_even(by_position, CLASSES * CLASSES, (double)SPAN / CLASSES);
    check_even(by_neighbour, CLASSES * CLASSES, (double)SPAN / CLASSES);
}
