#include "train/steering.h"
#include "support/test.h"

#include <math.h>

TEST(evaluations_steer_the_run)
{
    /* A letter for each evaluation: a new Best, a Cut in the rate, Stop, or nothing. */
    static const struct {
        const char *why;
        bool maximize;
        double min_lr, values[6];
        const char *verdicts;
    } cases[] = {
        {"a tie is no gain", false, 0, {3, 3, 2, 2, 1, 1}, "B.B.B."},
        {"higher may be better", true, 0, {1, 2, 1, 3, 2, 2}, "BB.B.C"},
        {"a cut restarts only its own count", false, 0, {1, 2, 2, 2, 2, 2}, "B.C.CS"},
        {"at min_lr there is nothing to cut", false, 0.5, {1, 2, 2, 2, 2, 2}, "B.C..S"},
        {"min_lr never raises the rate", false, 9, {1, 2, 2, 0, 2, 2}, "B..B.."},
        {"what is not finite is never best", false, 0, {NAN, 5, -INFINITY, 4, NAN, 3}, ".B.B.B"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Steering steering = {
            .maximize = cases[i].maximize,
            .early_stop = &(EarlyStopOptions){.patience = 5},
            .reduce_lr =
                &(ReduceLrOptions){.patience = 2, .factor = 0.1, .min_lr = cases[i].min_lr},
        };
        Progress progress = {.lr_scale = 1};
        char verdicts[7] = "";
        for (int k = 0; k < 6; k++) {
            progress.step++;
            verdicts[k] = ".BC"[steering_judge(&steering, &progress, cases[i].values[k], 1)];
            if (steering_stop(&steering, &progress.standing) == STOP_EARLY)
                verdicts[k] = 'S';
        }
        CHECK_STRING(verdicts, cases[i].verdicts);
    }
}

TEST(intervals_become_steps)
{
    const Interval every[] = {{INTERVAL_EPOCHS, 0.5}, {INTERVAL_STEPS, 7}, {INTERVAL_SECONDS, 1e9}};
    Timetable timetable = timetable_new(arena, (IntervalList){every, COUNT_OF(every)}, 10);
    static const int wanted[] = {5, 7, 10, 14, 15, 20, 21};
    for (int i = 0; i < COUNT_OF(wanted); i++) {
        CHECK_INT(timetable_next(&timetable, i ? wanted[i - 1] : 0), wanted[i]);
        CHECK(timetable_is_due(&timetable, wanted[i]));
    }
    CHECK(!timetable_is_due(&timetable, 0) && !timetable_is_due(&timetable, 6));
}
