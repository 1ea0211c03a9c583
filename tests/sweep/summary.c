#include "sweep/summary.h"
#include "support/test.h"

#include <string.h>

static const Json *end_event(Arena *arena, const char *reason, double loss)
{
    const char *text = arena_format(
        arena, "{\"reason\": \"%s\", \"step\": 8, \"metrics\": {\"val\": {\"loss\": %g}}}", reason,
        loss);
    const Json *end = NULL;
    Error error;
    CHECK_OK(json_parse(arena, text, strlen(text), &end, &error), error);
    return end;
}

TEST(summary_ranks_finished_settings_by_score_and_pruned_ones_by_rung)
{
    Trials trials;
    Error error;
    CHECK_OK(trials_parse(arena, (Names){(const char *[]){"a=0,1,2,3,4"}, .count = 1}, 0, &trials,
                          &error) &&
                 trials_make_grid(&trials, &error),
             error);
    /* Trial 3 lost the first rung to trial 4, which then overfitted. */
    const Json *ends[] = {NULL, end_event(arena, "paused", 0.1), end_event(arena, "paused", 0.9),
                          end_event(arena, "early_stop", 0.4), end_event(arena, "epochs", 0.5)};
    SweepResults results = {&trials, ends, {"val", "loss"}, .rungs = (int[]){3, 0, 1, 0, 3}};
    const int finally[] = {3, 4, 2, 1, 0};
    const int for_pruning[] = {4, 2, 1, 3, 0};
    for (int i = 0; i < trials.count; i++) {
        CHECK(summary_make(arena, &results, RANK_FINALLY).settings.items[i].trial == finally[i]);
        CHECK(summary_make(arena, &results, RANK_FOR_PRUNING).settings.items[i].trial ==
              for_pruning[i]);
    }
}
