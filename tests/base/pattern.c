#include "base/pattern.h"
#include "base/numbers.h"
#include "support/test.h"

TEST(selects_names)
{
    static const struct {
        const char *why, *patterns[2], *name;
        bool selected;
    } cases[] = {
        {"an empty list selects nothing", {NULL}, "conv1.weight", false},
        {"a star crosses dots", {"generator.*"}, "generator.conv1.weight", true},
        {"a layer stands for its tensors", {"conv1"}, "conv1.weight", true},
        {"but not for a longer name", {"conv1"}, "conv10.weight", false},
        {"a glob is anchored", {"conv1.*"}, "critic.conv1.weight", false},
        {"an exclusion alone keeps the rest", {"!head.*"}, "conv1.bias", true},
        {"and drops its own", {"!head.*"}, "head.bias", false},
        {"an exclusion narrows", {"conv*", "!*.bias"}, "conv1.bias", false},
        {"and does not widen", {"conv*", "!*.bias"}, "dense1.weight", false},
        {"the last match wins", {"!head.*", "head.bias"}, "head.bias", true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        PatternList list = {cases[i].patterns, !!cases[i].patterns[0] + !!cases[i].patterns[1]};
        CHECK_INT(patterns_select(&list, cases[i].name), cases[i].selected);
    }
}

TEST(finds_a_pattern_that_matches_nothing)
{
    static const char *const names[] = {"conv1.weight", "head.bias"};
    static const char *const patterns[] = {"conv*", "!head.*", "!haed.*"};
    CHECK(!patterns_find_unused(&(PatternList){patterns, 2}, names, 2));
    CHECK_STRING(patterns_find_unused(&(PatternList){patterns, 3}, names, 2), "!haed.*");
}
