#include "support/programs.h"

enum { COUNT = 24 };

/* Where the element that lay second has gone, which tells the orders apart. */
TEST(reshape_scrambles_no_axis_that_stays)
{
    static const struct {
        const char *why, *from, *to;
        int second; /* 1 if no element moves */
    } cases[] = {
        {"an axis of 1 comes", "[6, 4]", "[6, 1, 4]", 1},
        {"it goes", "[6, 1, 4]", "[6, 4]", 1},
        {"it moves", "[6, 4, 1]", "[6, 1, 4]", 1},
        {"pixels become a sequence", "[2, 3, 4]", "[6, 4]", 1},
        {"channels are split into heads", "[6, 4]", "[6, 2, 2]", 1},
        {"an image becomes a vector channel by channel", "[2, 3, 4]", "[24]", 6},
        {"and a vector an image", "[24]", "[2, 3, 4]", 4},
        {"a row for each channel", "[2, 3, 4]", "[4, 6]", 6},
        {"on request, as they lie", "[2, 3, 4]", "[24], order: channels_last", 1},
        {"on request, channel by channel", "[6, 4]", "[6, 1, 4], order: channels_first", 4},
    };
    static const Field fields[] = {REAL_FIELD("x", COUNT)};
    float row[COUNT];
    for (int i = 0; i < COUNT; i++)
        row[i] = (float)i;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const char *yaml = arena_format(
            arena,
            "{model: [{type: reshape, shape: %s, order: channels_last}, {type: reshape, "
            "shape: %s, name: moved}, {type: dense, units: 1}], loss: sum(output)}",
            cases[i].from, cases[i].to);
        Program program = test_program(arena, yaml, FIELDS_OF(fields), 1);
        Trial trial = program_trial(arena, &program, program.eval);
        trial.set.columns = &(Column){row, .row_bytes = sizeof row};
        const double *moved = trial_output(arena, trial, &program, "moved");
        CHECK(moved[cases[i].second] == 1);
        for (int k = 0; cases[i].second == 1 && k < COUNT; k++)
            CHECK(moved[k] == k);
    }
}
