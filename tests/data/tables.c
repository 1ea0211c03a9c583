/* Which columns of a table are read, and as which field. */
#include "data/cases.h"

#include "support/test.h"

TEST(the_target)
{
    static const DataCase cases[] = {
        CASE("named in the config", "path: t, fields: {y: {column: kind}}",
             "x[1] train 1.5 2; y[] (cat, dog) train 1 0 ~ the target is column 'kind'", "t",
             "kind,n\ndog,1.5\ncat,2\n"),
        CASE("the last column by default", "path: t",
             "x[1] train 5 6; y[] (0 to 1) train 1 0 ~ the target is column 'b'", "t",
             "a,b\n5,1.0\n6,0\n"),
        CASE("but a column named label first", "path: t",
             "x[2] train 3 5 4 6; y[] (0 to 1) train 1 0 ~ the target is column 'Label'", "t",
             "a,Label,b\n3,1,5\n4,0,6\n"),
        CASE("class at the start, after an id", "path: t", "x[1] train 5 6; y[] (e, p) train 1 0 ~",
             "t", "id,class,b\n1,p,5\n2,e,6\n"),
        CASE("class among the inputs", "path: t",
             "!column 'class' is named like one, but stands among the inputs, and it may as well "
             "be 'alive'",
             "t", "age,class,alive\n1,p,0\n"),
        REGRESSION("y among the inputs", "path: t", "!the target is unclear", "t",
                   "x,y,z\n1,2,3\n"),
        CASE("two that are named like one", "path: t", "!the target is unclear", "t",
             "a,label,target\n1,2,3\n"),
        CASE("class is an input beside a label", "path: t",
             "x[2] train 1 2; y[] (0 to 0) train 0 ~", "t", "label,class,b\n0,1,2\n"),
        CASE("the one that the test file lacks", "path: .",
             "x[2] train 1 2 3 4; y[] (0 to 1) train 0 1 ~ test.csv has no labels", "train.csv",
             "a,alive,b\n1,0,2\n3,1,4\n", "test.csv", "a,b\n3,4\n", "sample_submission.csv",
             "alive\n0\n"),
        CASE("not a last column of dates", "path: t", "!is the last, but is a date", "t",
             "a,day\n1,2024-01-02\n"),
        CASE("nor one with gaps, where the first has classes", "path: t",
             "!is the last, but has empty cells, and it may as well be 'alive'", "t",
             "alive,n,port\n0,1,S\n1,2,\n0,1,S\n1,1,C\n0,1,S\n1,1,C\n0,1,S\n1,1,C\n0,1,S\n1,1,C\n"
             "0,1,S\n"),
        REGRESSION("indices, and several targets",
                   "path: t, header: false, fields: {x: {columns: [-1, 0]}, y: {columns: [1, 2]}}",
                   "x[2] train 4 1; y[2] train 2 3 ~ the target is columns 1, 2", "t", "1,2,3,4\n"),
        REGRESSION("no target", "path: t, fields: {x: {columns: [a, b]}}", "x[2] train 1 2", "t",
                   "a,b\n1,2\n"),
        REGRESSION("a name makes a header of numbers", "path: t, fields: {y: {column: town}}",
                   "x[1] train 7; y[] (a) train 0 ~", "t", "town,2024\na,7\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define WIDE "a,f1,f2,w [kg],label\n1,2,3,4,0\n"
#define PICK(list) "path: t, fields: {x: {columns: [" list "]}}"
#define ONE_LABEL "; y[] (0 to 0) train 0 ~"

TEST(choosing_columns)
{
    static const DataCase cases[] = {
        CASE("all but one", PICK("'!f1'"), "x[3] train 1 3 4" ONE_LABEL, "t", WIDE),
        CASE("a glob, then a name", PICK("'f*', a"), "x[3] train 2 3 1" ONE_LABEL, "t", WIDE),
        CASE("a glob never takes the target", PICK("'*', '!f?'"), "x[2] train 1 4" ONE_LABEL, "t",
             WIDE),
        CASE("one put back", PICK("'!f*', f2"), "x[3] train 1 4 3" ONE_LABEL, "t", WIDE),
        CASE("a name is no glob", PICK("'!w [kg]'"), "x[3] train 1 2 3" ONE_LABEL, "t", WIDE),
        CASE("a matrix without its first", "path: a, fields: {x: {columns: ['!0']}}",
             "x[2] train 2 3", "a", "npy int8 1x3: 1 2 3"),
        CASE("a glob for nothing", PICK("'g*'"), "!has no column 'g*'", "t", WIDE),
        CASE("a misspelt column", "path: t, fields: {y: {column: lable}}", "!did you mean 'label'",
             "t", WIDE),
        CASE("a column past the last", "path: t, fields: {y: {column: 5}}", "!columns are 0 to 4",
             "t", WIDE),
        CASE("a name that two columns have", PICK("a"), "!several columns called 'a'", "t",
             "a,a,label\n1,2,0\n"),
        CASE("the second of them", PICK("a.1"), "x[1] train 2" ONE_LABEL, "t",
             "a,a,label\n1,2,0\n"),
        CASE("pandas's index is no input", "path: t", "x[1] train 5" ONE_LABEL " as an id", "t",
             ",a,label\n0,5,0\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(several_tables)
{
    static const DataCase cases[] = {
        CASE("test columns are found by name", "path: .",
             "x[2] train 1 2 test 3 4; y[] (0 to 0) train 0 test 0 ~", "train.csv",
             "a,b c,label\n1,2,0\n", "test.tsv.gz", "LABEL\tB_C\ta\n0\t4\t3\n"),
        CASE("two of one name, moved", "path: .", "!not where training had them", "train.csv",
             "a,a,label\n1,2,0\n", "test.csv", "label,a,a\n0,1,2\n"),
        CASE("a test table whose labels are empty", "path: .",
             "x[1] train 1" ONE_LABEL " test.csv has no labels", "train.csv", "a,label\n1,0\n",
             "test.csv", "a,label\n3,?\n"),
        CASE("or absent, with no header", "path: .", "x[2] train 1 2" ONE_LABEL " has no labels",
             "train.csv", "1,2,0\n", "test.csv", "3,4\n"),
        CASE("UCI's names, and labels that end in a point", "path: .",
             "x[1] train 1 2 test 3 4; y[] (<=5, >5) train 0 1 test 1 0 ~ '>5.' is taken as '>5'",
             "a.data", "1, <=5\n2, >5\n", "a.test", "|1x3 Cross validator\n3, >5.\n4, <=5.\n",
             "a.names", "Notes"),
        CASE("labels that are all new", "path: .", "!test.csv: none of its labels", "train.csv",
             "a,label\n1,no\n2,yes\n", "test.csv", "a,label\n1,0\n2,1\n3,1\n"),
        CASE("labels in a table of their own", "train: {x: a, y: t}",
             "x[1] train 1 0; y[] (n, p) train 1 0 ~", "a", "npy uint8 2: 1 0", "t",
             "kind\np\nn\n"),
        CASE("scikit-learn's four files", "path: .",
             "x[1] train 5 6 test 7; y[] (0 to 1) train 1 0 test 1 ~", "X_train.csv",
             ",a\n8,5\n3,6\n", "y_train.csv", ",ill\n8,1\n3,0\n", "X_test.csv", ",a\n4,7\n",
             "y_test.csv", ",ill\n4,1\n"),
        CASE("rows that test shares with train", "path: .",
             "x[1] train 1 2 test 2 2 3; y[] (0 to 1) train 0 1 test 1 0 1 ~ 1 of the 3 rows of "
             "test is also in train",
             "train.csv", "a,label\n1,0\n2,1\n", "test.csv", "a,label\n2,1\n2,0\n3,1\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define GAPS "n,c,label\n1,p,0\nNA,q,1\n5,,1\n9,q,\n"

TEST(empty_cells)
{
    static const DataCase cases[] = {
        CASE("are filled, or a category, and drop a row only in the target", "path: t",
             "x[4] train 1 0 1 0 3 0 0 1 5 1 0 0; y[] (0 to 1) train 0 1 1 ~ 1 in 'n'; note: t: "
             "left out 1 of 4 samples that have no target",
             "t", GAPS),
        CASE("three get a flag", "path: t",
             "x[2] train 2 0 3 1 3 1 3 1 4 0; y[] (0 to 0) train 0 0 0 0 0 ~ 3 empty cells", "t",
             "n,label\n2,0\n?,0\n-,0\n#DIV/0!,0\n4,0\n"),
        CASE("a spreadsheet's errors in other languages", "path: t",
             "x[2] train 2 0 3 1 3 1 3 1 3 1 4 0; y[] (0 to 0) train 0 0 0 0 0 0 ~ 4 empty cells",
             "t", "n,label\n2,0\n#NV,0\n#WERT!,0\n#N/D,0\n#NOM?,0\n4,0\n"),
        CASE("only the training rows give the mean", "path: .",
             "x[1] train 1 3 test 2 9; y[] (0 to 0) train 0 0 test 0 0 ~", "train.csv",
             "n,label\n1,0\n3,0\n", "test.csv", "n,label\nnull,0\n9,0\n"),
        CASE("a mark of the user's", "path: t, missing_values: [-999]",
             "x[1] train 1 1; y[] (0 to 0) train 0 0 ~", "t", "n,label\n1,0\n-999,0\n"),
        CASE("a column of nothing", "path: t", "x[1] train 1" ONE_LABEL " as empty: column 'e'",
             "t", "n,e,label\n1,,0\n"),
        CASE("an error on request", "path: t, missing: error",
             "!3 problems:\n  t:3: column 'n' has a missing value", "t", GAPS),
        CASE("or dropped", "path: t, missing: drop", "x[2] train 1 1" ONE_LABEL " 3 of 4", "t",
             GAPS),
        CASE("or the mean, also of words", "path: t, missing: mean",
             "x[3] train 1 1 0 3 0 1 5 0.5 0.5; y[] (0 to 1) train 0 1 1 ~", "t", GAPS),
        CASE("lines are still right after a drop",
             "path: t, missing: drop, fields: {y: {classes: 1}}", "!t:4: the label 7", "t",
             "a,label\n,0\n1,0\n1,7\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define TEN(row) row row row row row row row row row row

TEST(forms_of_labels)
{
    static const DataCase cases[] = {
        CASE("a slip among labels", "path: t", "!t:3: column 'label' holds 'l'", "t",
             "a,label\n1,0\n2,l\n3,1\n"),
        CASE("labels that look alike", "train: {y: t}",
             "y[] (Cat, cat.) train 1 0 ~ 'cat.' and 'Cat' are taken as different", "t",
             "label\ncat.\nCat\n"),
        CASE("a rare spelling", "train: {y: t}",
             "y[] (cat) train 0 0 0 0 0 0 0 0 0 0 0 ~ 'CAT' is taken as 'cat'", "t",
             "label\nCAT\n" TEN("cat\n")),
        CASE("accents stored in two ways", "train: {y: t}", "y[] (caf\u00e9) train 0 0 ~", "t",
             "label\ncafe\u0301\ncaf\u00e9\n"),
        CASE("words that hold numbers", "train: {y: t}", "y[] (1 star, 2 stars) train 1 0 ~", "t",
             "label\n2 stars\n1 star\n"),
        CASE("NA among codes", "train: {y: t}", "y[] (EU, NA) train 0 1 ~", "t", "label\nEU\nNA\n"),
        CASE("NA among words", "train: {y: t}", "y[] (male) train 0 ~ left out 1 of 2", "t",
             "label\nmale\nNA\n"),
        CASE("one-hot rows", "train: {y: a}", "y[] (0 to 2) train 2 0 ~ one-hot", "a",
             "npy float32 2x3: 0 0 1 1 0 0"),
        CASE("one-hot columns", "path: t, fields: {y: {columns: ['is_*']}}",
             "x[1] train 1 2; y[] (is_b, is_a) train 1 0 ~", "t",
             "n,is_b,is_a\n1,False,True\n2,True,False\n"),
        CASE("one-hot with other classes", "train: {y: a}, fields: {y: {classes: 2}}",
             "!one-hot with 3", "a", "npy float32 1x3: 0 0 1"),
        CASE("probabilities", "train: {y: a}", "y[2] train 0.25 0.75 1 0", "a",
             "npy float32 2x2: 0.25 0.75 1 0"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(multi_label_targets)
{
    static const DataCase cases[] = {
        REGRESSION("tags", "path: t", "x[1] train 1 2 3; y[3] train 1 0 1 0 0 1 1 1 0 ~", "t",
                   "n,labels\n1,clear road\n2,road\n3,haze clear\n"),
        REGRESSION("lists", "path: t", "x[1] train 1 2 3; y[3] train 1 0 1 0 1 0 0 0 0 ~", "t",
                   "n,labels\n1,\"['a', 'c']\"\n2,['b']\n3,[]\n"),
        REGRESSION("columns", "path: t, fields: {y: {columns: [a, b, c]}}",
                   "x[1] train 1 2; y[3] train 1 1 0 0 0 1 ~", "t",
                   "n,a,b,c\n1,yes,1,N\n2,no,0,Y\n"),
    };
    DataRequest request = {0};
    VEC_PUSH(arena, request.chances, "y");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Dataset dataset;
        case_check(arena, &cases[i], request, &dataset);
        CHECK_INT(dataset_classes(&dataset), 3);
        CHECK_STRING(field_channel_name(arena, &dataset.fields.items[1], 2), i ? "c" : "road");
    }
}

#define CLEAN "x[2] train 1 20 3 40; y[] (0 to 1) train 0 1 ~"
#define BODY "1,20,0\n3,40,1\n"

TEST(the_margins_of_a_spreadsheet)
{
    static const DataCase cases[] = {
        CASE("export details", "path: t", CLEAN " 2 lines of title", "t",
             "Exported,2024-01-01,\nBy,me,\na,b,label\n" BODY),
        CASE("names of groups", "path: t", CLEAN " 1 line of title", "t",
             "In,,Out\na,b,label\n" BODY),
        CASE("units", "path: t", CLEAN " t:2: passed over a row of units", "t",
             "a,b,label\nkg,$,-\n" BODY),
        CASE("only dashes", "path: t", CLEAN " t:2: passed over a row of units", "t",
             "a,b,label\n-,---,\n" BODY),
        CASE("totals", "path: t", CLEAN " t:4: passed over a row of totals", "t",
             "a,b,label\n" BODY "Total,60,1\n"),
        CASE("but only if they add up", "path: t", "!t:4: column 'a' holds 'Total'", "t",
             "a,b,label\n" BODY "Total,7,0\n"),
        CASE("two files joined", "path: t", CLEAN " 1 repeat of the header", "t",
             "a,b,label\n1,20,0\na,b,label\n3,40,1\n"),
        CASE("a code fence", "path: t", CLEAN, "t", "```csv\na,b,label\n" BODY "```\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define TWELVE(row) row row row row row row row row row row row row

TEST(tables_as_they_are_published)
{
    static const DataCase cases[] = {
        CASE("wavelengths name the columns", "path: t, fields: {y: {column: 0}}",
             "x[3] train 12 samples...", "t", "kind,400,402,404\n" TWELVE("p,1,2,3\n")),
        CASE("a word among numbers makes no header if it comes again", "train: {x: t}",
             "x[5] train 6 samples...", "t", "q,more\np,1\np,2\np,more\nq,1\nq,2\n"),
        CASE("notes at the end", "path: t",
             "x[1] train 1 2; y[] (p, q) train 0 1 ~ 2 lines of notes", "t",
             "a,b\n1,p\n2,q\nSource: a bank,\n(2 rows)\n"),
        CASE("but not a row that was cut off", "path: t", "!t:4: the row has 1 cell", "t",
             "a,b\nOld Town,p\nNew Town,q\nNew To"),
        CASE("quotes after backslashes", "train: {x: t}, test: {x: u}", "x[2] train 1 5 test 1 6 ~",
             "t", "a,b\n\"say \\\"hi\\\", ok\",5\n", "u", "a,b\n\"say \"\"hi\"\", ok\",6\n"),
        CASE("ARFF", "path: t, fields: {y: {column: the kind}}",
             "x[1] train 1 2; y[] (it's, p, q) train 1 0 ~", "t",
             "% about\n@RELATION r\n@attribute a numeric\n@attribute 'the kind' {'p, q', x}\n"
             "@data\n1,'p, q'\n% more\n2, 'it\\'s'\n"),
        CASE("ARFF whose lines end in CR", "train: {x: t}", "x[1] train 1 2 ~", "t",
             "@relation r\r@attribute a real\r@data\r1\r2\r"),
        CASE(
            "sparse ARFF", "path: t", "!the file is sparse ARFF", "t",
            "@relation r\n@attribute a real\n@attribute b {p, q}\n@data\n{0 1, 1 q}\n{0 2, 1 p}\n"),
        CASE("a lone column's missing value", "train: {x: t}", "x[1] train 1 2 3 ~", "t",
             "a\n1\n\n\"\"\n3\n"),
        CASE("a number for none, however it is spelt", "train: {x: t}, missing_values: [-999]",
             "x[1] train 1 2 3 ~", "t", "a\n1\n-999.0\n3\n"),
        CASE("is pointed out", "train: {x: t}",
             "x[1] train 1 -200 -200 ~ data.missing_values=[-200]", "t", "a\n1\n-200\n-200\n"),
        CASE("files that were joined with their marks", "train: {x: t}", "x[2] train 1 2 3 4 ~",
             "t", "\ufeffa,b\n1,2\n\ufeffa,b\n3,4\n"),
        CASE("a table that is no split is named", "path: .",
             "x[1] train 1; y[] (2.5) train 0 ~ passed over eval.csv", "train.csv", "a,b\n1,2.5\n",
             "eval.csv", "a,b\n3,4.5\n"),
        CASE("JSON is no table", "path: t", "!the file is JSON", "t", "{\"a\":1,\"b\":2}\n"),
        CASE("labels in another order", "path: .",
             "x[1] train 5 6; y[] (p, q) train 0 1 ~ matched with those of", "train_values.csv",
             "id,a\n7,5\n8,6\n", "train_labels.csv", "id,kind\n9,r\n8,q\n7,p\n"),
        CASE("labels beside their row numbers", "path: .",
             "x[1] train 5 6; y[] (no, yes) train 1 0 ~", "X_train.csv", ",a\n7,5\n3,6\n",
             "y_train.csv", ",sold\n7,yes\n3,no\n"),
        CASE("the names in a second row", "path: t, fields: {y: {column: paid}}",
             "x[1] train 5 6; y[] (0 to 1) train 1 0 ~", "t", "X1,Y\nage,paid\n5,1\n6,0\n"),
        CASE("labels of other rows", "path: .", "!X.csv:3: y.csv has no row whose 'id' is 8",
             "X.csv", "id,a\n7,5\n8,6\n", "y.csv", "id,kind\n7,p\n9,q\n"),
        CASE("a column that the test file lacks is no input", "path: .",
             "x[2] train 1 2; y[] (p) train 0 ~ left out, as not in test.csv: column 'late'",
             "train.csv", "a,b,late,kind\n1,2,3,p\n", "test.csv", "a,b\n1,2\n"),
        CASE("and the target is one of those", "path: .", "!the target is unclear", "train.csv",
             "a,sales,visits,b\n1,2,3,4\n", "test.csv", "a,b\n1,2\n"),
        CASE("splits in run-on names", "path: .", "x[1] train 1 test 2; y[] (p) train 0 test 0 ~",
             "fraudTrain.csv", "a,b\n1,p\n", "fraudTest.csv", "a,b\n2,p\n"),
        CASE("a sample of the training table", "path: .", "x[1] train 1; y[] (p) train 0 ~",
             "train.csv", "a,b\n1,p\n", "train_sample.csv", "a,b\n2,p\n"),
        CASE("a last column that names splits", "path: t", "x[3] train 1 0 1 2 1 0; y[] (p, q)...",
             "t", "a,kind,usage\n1,p,Training\n2,q,PublicTest\n"),
        CASE("no input is called x", "path: t, fields: {u: {column: a}, m: {column: b}}",
             "!one of a model's inputs must be called x", "t", "a,b,label\n1,2,p\n2,1,q\n"),
        CASE("ids alone teach nothing", "path: t", "!no columns are left for x", "t",
             "id,label\n1,p\n2,q\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}
