#include "data/cases.h"

#include "support/test.h"

static const DataCase cases[] = {
    CASE("each fold has one row of each class", "path: t.csv, folds: 2, fold: 1",
         "x[1] train 1 4 val 2 3; y[] (p, q) train 0 1 val 0 1...", "t.csv",
         "a,y\n1,p\n2,p\n3,q\n4,q\n"),
    CASE("the other fold has the other rows", "path: t.csv, folds: 2, fold: 2, holdout: 0.25",
         "x[1] train 2 3 val 1 4...", "t.csv", "a,y\n1,p\n2,p\n3,q\n4,q\n"),
    REGRESSION("a group stays in one fold", "path: t.csv, folds: 2, fold: 1, holdout_group: who",
               "x[1] train 2 4 6 val 1 3 5...", "t.csv",
               "who,a,y\nann,1,1\nbob,2,2\nann,3,3\ncy,4,4\nann,5,5\nbob,6,6\n"),
    CASE("whole groups give each fold some of each class",
         "path: t.csv, folds: 2, fold: 1, holdout_group: who",
         "x[1] train 6 7 8 9 10 val 1 2 3 4 5 11...", "t.csv",
         "who,a,y\nann,1,p\nann,2,p\nann,3,p\nann,4,p\nann,5,p\nbob,6,p\nbob,7,p\nbob,8,p\ncy,9,"
         "q\ncy,10,q\ndi,11,q\n"),
    REGRESSION(
        "statistics are those of the other folds",
        "path: t.csv, folds: 2, fold: 1, holdout_group: who, fields: {x: {standardize: true}}",
        "x[1] train -1 1 val 8 18 28...", "t.csv",
        "who,a,y\nann,10,1\nann,20,2\nann,30,3\nbob,1,4\nbob,3,5\n"),
    CASE("a class cannot be in every fold", "path: t.csv, folds: 3, fold: 1",
         "!3 folds need at least 3 rows of the class 'q', but there are only 2", "t.csv",
         "a,y\n1,p\n2,p\n3,p\n4,q\n5,q\n"),
    REGRESSION("there are too few groups", "path: t.csv, folds: 3, fold: 1, holdout_group: who",
               "!at least 3 groups in column 'who'", "t.csv",
               "who,a,y\nann,1,1\nbob,2,2\nann,3,3\n"),
    CASE("there is no such fold", "path: t.csv, folds: 2, fold: 3", "!from 1 to 2", "t.csv",
         "a,y\n1,p\n"),
    CASE("a corpus has no rows to deal out", "path: t.txt, text: {window: 4}, folds: 2, fold: 1",
         "!a corpus is one long text", "t.txt", "some words\n"),
    CASE("folds do not respect time", "path: t.csv, folds: 2, fold: 1, holdout_time: a",
         "!rows that are later", "t.csv", "a,y\n1,p\n"),
};

TEST(folds_divide_the_training_samples)
{
    cases_check(arena, cases, COUNT_OF(cases));
}
