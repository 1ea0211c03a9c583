/* Which rows are trained on, and which are held out. */
#include "data/cases.h"

#include "support/test.h"

#define SORTED "n,label\n0,a\n1,a\n2,a\n3,a\n4,a\n5,a\n6,a\n7,b\n8,b\n9,c\n"
#define VISITS                                                                                     \
    "n,who,day,label\n0,p,2024-03-01,0\n1,q,2024-01-01,0\n2,p,2024-05-01,0\n3,r,2024-02-01,\n"     \
    "4,q,2024-05-01,0\n5,r,2024-04-01,0\n6,r,2024-01-01,0\n"
#define ONLY_N "path: t, fields: {x: {column: n}}, "

TEST(by_class)
{
    static const DataCase cases[] = {
        CASE("each class gives its share, and keeps a row", "path: t, holdout: 0.5",
             "x[1] train 1 3 6 7 9 val 0 2 4 5 8; y[] (a, b, c) train 0 0 0 1 2 val 0 0 0 0 1 ~",
             "t", SORTED),
        CASE("unless that is turned off", "path: t, holdout: 0.3, stratify: false",
             "x[1] train 1 2 3 6 7 8 9 val 0 4 5; y[] (a, b, c) train 0 0 0 0 1 1 2 val 0 0 0 ~",
             "t", SORTED),
        CASE("a limit keeps every class", "path: t, limit: 4",
             "x[1] train 0 1 7 9; y[] (a, b, c) train 0 0 1 2 ~", "t", SORTED),
        CASE("if it can", "path: t, limit: 2",
             "x[1] train 0 1; y[] (a, b, c) train 0 0 ~ lacks 2 of the 3 classes", "t", SORTED),
        CASE("a category that only val has is not fitted", "train: {x: t}, holdout: 0.5",
             "x[1] train 1 val 0 ~ unseen in training", "t", "c\np\nq\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(by_group_and_by_time)
{
    static const DataCase cases[] = {
        CASE("whole groups", ONLY_N "holdout: 0.3, holdout_group: who",
             "x[1] train 0 2 5 6 val 1 4; y[] (0 to 0) train 0 0 0 0 val 0 0 ~ 1 of the 3 groups",
             "t", VISITS),
        CASE("whose name is no input", "path: t, holdout: 0.5, holdout_group: who",
             "x[1] train 1 val 2; y[] (0 to 0) train 0 val 0 ~", "t",
             "n,who,label\n1,7,0\n2,8,0\n"),
        CASE("only one group", ONLY_N "holdout: 0.5, holdout_group: label",
             "!leaves none for train", "t", VISITS),
        CASE("the latest, with all of that time", ONLY_N "holdout: 0.2, holdout_time: day",
             "x[1] train 0 1 5 6 val 2 4; y[] (0 to 0) train 0 0 0 0 val 0 0 ~ the latest rows",
             "t", VISITS),
        CASE("a time that is words", ONLY_N "holdout: 0.2, holdout_time: who", "!is not a date",
             "t", VISITS),
        CASE("a row with no time", ONLY_N "holdout: 0.5, holdout_time: day",
             "!t:3: column 'day' has no time", "t", "n,day,label\n1,5,0\n2,,0\n"),
        CASE("no such column", ONLY_N "holdout: 0.2, holdout_time: days", "!did you mean 'day'",
             "t", VISITS),
        CASE("no share", ONLY_N "holdout_time: day", "!needs 'holdout'", "t", VISITS),
        CASE("no table", "path: a, holdout: 0.5, holdout_group: 0", "!is not a table", "a",
             "idx uint8 4"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}
