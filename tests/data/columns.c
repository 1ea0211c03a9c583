/* The types of columns: what is guessed, and what the network gets. */
#include "data/cases.h"

#include "data/columns/column.h"
#include "support/data_files.h"
#include "support/test.h"

#include <math.h>
#include <unistd.h>

#define ONLY_X "train: {x: t}"
#define STATED(type) ONLY_X ", types: {a: " type "}"

TEST(numbers_in_columns)
{
    static const DataCase cases[] = {
        CASE("money and percent", ONLY_X, "x[2] train 1234 12 -5 0.5 ~", "t",
             "a,b\n\"$1,234.00\",12%\n($5),0.5%\n"),
        CASE("European money", ONLY_X, "x[2] train 1234 1500 2.5 3 ~", "t",
             "a;b\n1.234,00 \u20ac;1.500\n2,50 \u20ac;3\n"),
        CASE("a unit on all", ONLY_X, "x[1] train 36 60", "t", "a\n36 months\n60 months\n"),
        CASE("two units", STATED("number"), "!holds '3 lb', but other numbers there are in 'kg'",
             "t", "a\n2 kg\n3 lb\n"),
        CASE("two currencies", ONLY_X, "!other numbers there are in '$'", "t", "a\n$2\n\u00a33\n"),
        CASE("a unit on some", ONLY_X, "!holds '5g', but other numbers there have no unit", "t",
             "a\n800\n5g\n900\n"),
        CASE("thousands and millions", "train: {x: t}, test: {x: u}",
             "x[1] train 800 5500 2e+06 test 3e+06 ~", "t", "a\n800\n5.5K\n2M\n", "u", "a\n3M\n"),
        CASE("a comma that may be either", ONLY_X, "!set data.decimal", "t", "a;b\n1,234;1\n"),
        CASE("which the config settles", ONLY_X ", decimal: comma", "x[2] train 1.234 1", "t",
             "a;b\n1,234;1\n"),
        CASE("or another column", ONLY_X, "x[2] train 1234 1.5 ~", "t", "a;b\n1,234;1.5\n"),
        CASE("every column's slip is named", ONLY_X,
             "!2 problems:\n  t:3: column 'a' holds 'two', which is not a number; correct it, list "
             "it in data.missing_values, or give the column another type in data.types\n  t:4: "
             "column 'b' holds 'inf'",
             "t", "a,b\n1,1\ntwo,2\n3,inf\n"),
        CASE("too large for fp32", ONLY_X, "!t:3: holds a value that is infinite, or too large",
             "t", "a\n1\n1e300\n"),
        CASE("standardised before they are rounded", ONLY_X ", fields: {x: {standardize: true}}",
             "x[1] train -1 1", "t", "a\n1700000000.25\n1700000000.75\n"),
        CASE("each column by its own centre", ONLY_X ", fields: {x: {standardize: true}}",
             "x[3] train -1 -1 -1 1 1 1", "t",
             "a,b,c\n1,1700000000.25,2020\n3,1700000000.75,2021\n"),
        CASE("so are an array's", ONLY_X ", fields: {x: {standardize: true}}", "x[1] train -1 1",
             "t", "npy float64 2: 1700000000.25 1700000000.75"),
        CASE("bins", ONLY_X ", fields: {x: {bins: 2}}",
             "x[3] train -1.414 0 0 -0.7071 0.5 0 0 1 0 0.7071 1 0.5 1.414 1 1 ~", "t",
             "a\n1\n2\n3\n4\n5\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(words_in_columns)
{
    static const DataCase cases[] = {
        CASE("one-hot, and not standardised", ONLY_X ", fields: {x: {standardize: true}}",
             "x[3] train -1 0 1 1 1 0 ~ read as category: column 'c'", "t", "n,c\n1,q\n3,p\n"),
        CASE("NA is its own category", ONLY_X, "x[4] train 1 0 0 1 2 0 1 0 3 1 0 0 4 1 0 0 ~", "t",
             "n,c\n1,NA\n2,EU\n3,\n4,?\n"),
        CASE("grades", ONLY_X, "x[3] train 1 0 0 0 1 0 0 0 1 0 0 1 1 0 0 ~", "t",
             "a\n0\n1\n3+\n3+\n0\n"),
        CASE("numbers that are stated to be names", STATED("category"), "x[2] train 0 1 1 0 ~", "t",
             "a\n10\n9.0\n"),
        CASE("long codes stay apart", STATED("category"), "x[2] train 1 0 0 1 ~", "t",
             "a\n90071992547409920\n90071992547409921\n"),
        CASE("new values take a category that is alike, or none", "train: {x: t}, test: {x: u}",
             "x[2] train 1 0 0 1 test 0 1 1 0 0 0 ~ u: 1 cell with a value that is rare or unseen",
             "t", "a\nNew York\nZ\u00fcrich\n", "u", "a\nZU\u0308RICH\nnewyork\nOslo\n"),
        CASE("truth in other words", "train: {x: t}, test: {x: u}",
             "x[3] train 0 1 1 1 0 0 test 1 0 1 ~", "t", "a,b\nTrue,1\nFalse,0\n", "u",
             "a,b\n0,TRUE\n"),
        CASE("but not one of two", "train: {x: t}, test: {x: u}", "x[2] train 1 0 0 1 test 0 0 ~",
             "t", "a\nAa\naA\n", "u", "a\nAA\n"),
        CASE("codes among numbers", ONLY_X, "x[11] train 1...", "t",
             "a\n250\n251\n252\n253\n254\n255\nV1\nV2\nV3\nE4\nE5\n"),
        CASE("tags between commas", ONLY_X, "x[4] train 1 1 0 0 2 0 1 0 3 1 1 0...", "t",
             "n;a\n1;p\n2;q\n3;p, q\n4;q, r\n5;p, r\n6;p, q, r\n"),
        CASE("lists of numbers", ONLY_X, "x[4] train -1 -1 1 1 1 -1 1 -1 0 0 0 0 ~", "t",
             "a;b\n0 0 2 2;\n[2, 0, 2, 0];\nNA;\n"),
        CASE("of another length", STATED("vector"),
             "!t:3: column 'a' holds '1', which is not a list of 2", "t", "a,b\n0 1,1\n1,1\n"),
        CASE("stated tags", STATED("tags"), "x[3] train 1 1 1 2 0 1 ~", "t", "n,a\n1,p|q\n2,q\n"),
        CASE("stated booleans", STATED("boolean"), "x[1] train 1 0 ~", "t", "a\nYES\nf\n"),
        CASE("no boolean", STATED("boolean"), "!t:2: column 'a' holds 'maybe'", "t", "a\nmaybe\n"),
        CASE("a type that does not exist", STATED("categroy"), "!did you mean 'category'", "t",
             "a\n1\n"),
        CASE("a column that does not", STATED("id"), "!has no column 'a'", "t", "b\n1\n"),
        CASE("nothing left", STATED("text"), "!no columns are left for x", "t", "a\np\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(the_order_of_dates)
{
    static const DataCase cases[] = {
        CASE("one day settles it for all", ONLY_X, "x[1] train -1 1 ~", "t",
             "a\n02/01/2024\n13/01/2024\n"),
        CASE("either way", ONLY_X, "x[1] train -1 1 ~", "t", "a\n1/2/24\n1/13/24\n"),
        CASE("none does", ONLY_X, "!t:2: column 'a' holds '02/01/2024', and no date there shows",
             "t", "a\n02/01/2024\n03/01/2024\n"),
        CASE("the config does", ONLY_X ", dates: day_first", "x[1] train -1 1 ~", "t",
             "a\n02/01/2024\n03/01/2024\n"),
        CASE("so do points", ONLY_X, "x[1] train -1 1 ~", "t", "a\n02.01.2024\n03.01.2024\n"),
        CASE("and training", "train: {x: t}, test: {x: u}", "x[1] train -1 1 test 0 ~", "t",
             "a\n01/03/2024\n01/13/2024\n", "u", "a\n01/08/2024\n"),
        CASE("a spreadsheet's serial numbers", "train: {x: t}, test: {x: u}",
             "x[1] train -1 1 test 0 ~", "t", "a\n2024-01-03\n2024-01-13\n", "u", "a\n45299\n"),
        CASE("two orders", ONLY_X, "!which is not a date like the others", "t",
             "a\n13/01/2024\n14/01/2024\n01/15/2024\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

/* Each test row is halfway between the training rows, but only if all are read rightly. */
TEST(dates_that_are_long_numbers)
{
#define HALFWAY(why, train, test)                                                                  \
    CASE(why, "train: {x: t}, test: {x: u}", "x[1] train -1 1 test 0 ~", "t", "date\n" train, "u", \
         "date\n" test)
    static const DataCase cases[] = {
        HALFWAY("hours", "2024013109\n2024020209\n", "2024-02-01 09:00\n"),
        HALFWAY("minutes", "202401310930\n202402020930\n", "2024-02-01 09:30\n"),
        HALFWAY("seconds", "18990131093015\n18990202093015\n", "1899-02-01 09:30:15\n"),
        HALFWAY("the hour 24", "2024013024\n2024020200\n", "2024020100\n"),
        HALFWAY("after words", "20240131T0930\n20240202 0930\n", "202402010930\n"),
        HALFWAY("Unix time that could be 1801", "1800923700\n1801096500\n", "1801010100\n"),
        CASE("a slip among them", ONLY_X, "!holds 2024013125, which is not a date", "t",
             "date\n2024013121\n2024013122\n2024013123\n2024013125\n"),
        CASE("a dash among them", STATED("date") ", missing: drop", "x[1] train -1 1 ~", "t",
             "a\n2024013109\n-\n2024020209\n"),
    };
#undef HALFWAY
    cases_check(arena, cases, COUNT_OF(cases));
}

enum { ROWS = 400 };

/* A table of one column, beside a number and a label. The format takes `first + row % period`. */
static Dataset load_column(Arena *arena, const char *name, const char *format, int first,
                           int period, const char *options)
{
    Text text = {.arena = arena};
    text_printf(&text, "%s,n,label\n", name);
    for (int row = 0; row < ROWS; row++) {
        int value = first + row % period;
        text_printf(&text, format, value, value / 7 % 5);
        text_printf(&text, ",%d.5,%d\n", row, row % 2);
    }
    CHECK(chdir(test_folder()) == 0);
    test_data_file(arena, "t", text_string(&text));
    Dataset dataset;
    Error error;
    DataCase row = {.config = arena_format(arena, "path: t, %s", options)};
    CHECK_OK(case_load(arena, &row, (DataRequest){0}, &dataset, &error), error);
    return dataset;
}

TEST(what_is_guessed_in_a_long_table)
{
    static const struct {
        const char *name, *format;
        int first, period;
        const char *type;
        int width;
    } cases[] = {
        {"PassengerId", "%d", 892, ROWS, "id", 0},
        {"instant", "%d", 1, ROWS, "id", 0},
        {"customer", "C-%04d", 0, ROWS, "id", 0},
        {"customer", "%d", 10001, ROWS, "id", 0},
        {"review", "one of many like it no. %d", 0, 100, "text", 0},
        {"year", "%d", 1600, ROWS, "number", 1},
        {"userid", "%d", 300, ROWS, "id", 0},
        {"AmountPaid", "%d", 300, ROWS, "number", 1},
        {"acid", "%d", 3, 9, "number", 1},
        {"shop_id", "%d", 3, 9, "category", 9},
        {"ZIP", "%d", 10001, 4, "category", 4},
        {"name", "Person %d", 0, ROWS - 1, "text", 0},
        {"city", "City %d", 0, 50, "category", 50},
        {"town", "Town %d", 0, 51, "category", 1},
        {"rare", "Town %d", 0, 190, "category", 20},
        {"price", "$%d", 0, ROWS, "number", 1},
        {"grade", "%dth", 4, 3, "number", 1},
        {"version", "1.%d.%d", 0, 5, "category", 5},
        {"year", "%d-06-01", 1950, 50, "date", 1},
        {"month", "2020-%02d", 1, 12, "date", 3},
        {"day", "Jan %d 2020", 1, 31, "date", 3},
        {"hour", "%d:30", 0, 24, "date", 3},
        {"period", "%d", 202401, 5, "date", 1},
        {"open_time", "%d", 1600000000, 1, "date", 1},
        {"close_time", "%d000000", 1600000000, 1, "date", 1},
        {"cost per day", "%d", 20000, 5, "number", 1},
        {"order date", "%d", 20240101, 5, "date", 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].name);
        Dataset dataset =
            load_column(arena, cases[i].name, cases[i].format, cases[i].first, cases[i].period, "");
        const FieldColumn *column = dataset.fields.items[0].columns;
        CHECK_STRING(column->type, cases[i].type);
        CHECK_INT(column->width, cases[i].width);
    }
}

TEST(many_categories_are_an_index_for_an_embedding)
{
    Dataset dataset =
        load_column(arena, "town", "Town %02d", 0, 60, "fields: {x: {standardize: true}}");
    const Field *x = dataset.fields.items;
    CHECK_INT(x->columns[0].embedding, 8);
    for (int row = 0; row < ROWS; row++) {
        float stored = field_stored(x, dataset.splits[SPLIT_TRAIN].rows[0], (int64_t)2 * row);
        CHECK(field_normalize(x, 0, stored) == row % 60);
    }
}

TEST(a_date_gives_its_weekday)
{
    Dataset dataset = load_column(arena, "day", "2024-01-%02d", 1, 28, "");
    const Field *x = dataset.fields.items;
    CHECK_STRING(column_describe(arena, x->columns), "trend, weekday");
    const float *rows = dataset.splits[SPLIT_TRAIN].rows[0];
    for (int64_t day = 1; day <= 28; day++) { /* The first was a Monday. */
        double angle = 2 * M_PI * (double)day / 7;
        CHECK(fabs(rows[4 * (day - 1) + 1] - sin(angle)) < 1e-6);
        CHECK(fabs(rows[4 * (day - 1) + 2] - cos(angle)) < 1e-6);
    }
}

/* The first rows say that a column is numbers, and the table is longer than one stretch. */
TEST(a_late_word_is_seen_whatever_the_threads)
{
    enum { COUNT = 70000 };
    Text text = {.arena = arena};
    text_puts(&text, "a,b,c\n");
    for (int row = 0; row < COUNT; row++)
        text_printf(&text, "%d.5,%s,a long word %d\n", row, row < COUNT - 3 ? "1" : "many",
                    row % 3);
    CHECK(chdir(test_folder()) == 0);
    test_data_file(arena, "t", text_string(&text));
    for (int threads = 1; threads <= 3; threads += 2) {
        Dataset dataset;
        Error error;
        DataCase table = {.config = ONLY_X};
        CHECK_OK(case_load(arena, &table, (DataRequest){.threads = threads}, &dataset, &error),
                 error);
        const float *x = dataset.splits[SPLIT_TRAIN].rows[0];
        CHECK_INT(field_size(dataset.fields.items), 6);
        for (int row = 0; row < COUNT; row++, x += 6)
            CHECK(x[0] == (float)row + 0.5F && x[1 + (row >= COUNT - 3)] == 1 &&
                  x[3 + row % 3] == 1);
    }
}
