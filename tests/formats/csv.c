#include "formats/csv.h"

#include "base/numbers.h"
#include "base/table.h"
#include "base/text.h"
#include "support/data_files.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* "a|b: 1|x / 2|y", with numbers by their value; or the error. */
static const char *read_encoded(Arena *arena, Bytes bytes, const char *encoding)
{
    Csv table;
    Error error;
    bytes.data = (uint8_t *)arena_substring(arena, (const char *)bytes.data, bytes.size);
    if (!csv_parse(arena, "t.csv", bytes, &(CsvOptions){.encoding = encoding}, &table, &error))
        return arena_string(arena, error.message);
    Text text = {.arena = arena};
    for (int i = 0; table.header && i < table.column_count; i++)
        text_printf(&text, "%s%s", table.header[i], i + 1 < table.column_count ? "|" : ": ");
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table.column_count);
    for (int64_t row = 0; row < table.row_count; row++) {
        csv_cells(&table, row, cells);
        for (int i = 0; i < table.column_count; i++) {
            double value = 0;
            text_puts(&text, i ? "|" : row ? " / " : "");
            if (cell_number(cells[i], table.decimal_comma, &value))
                text_printf(&text, "%g", value);
            else
                text_printf(&text, "'%s'", cells[i]);
        }
    }
    return text_string(&text);
}

static const char *read_table(Arena *arena, Bytes bytes)
{
    return read_encoded(arena, bytes, NULL);
}

typedef struct {
    const char *why;
    Bytes text;
    const char *wanted;
} TableCase;

TEST(every_dialect_gives_the_same_table)
{
    static const struct {
        const char *why;
        Bytes text;
    } cases[] = {
        {"clean", LITERAL_BYTES("a,b\n1.5,x\n-2,y\n")},
        {"no final newline", LITERAL_BYTES("a,b\n1.5,x\n-2,y")},
        {"a BOM and CRLF", LITERAL_BYTES("\357\273\277a,b\r\n1.5,x\r\n-2,y\r\n")},
        {"bare CR", LITERAL_BYTES("a,b\r1.5,x\r-2,y\r")},
        {"tabs", LITERAL_BYTES("a\tb\n1.5\tx\n-2\ty\n")},
        {"bars", LITERAL_BYTES("a|b\n1.5|x\n-2|y\n")},
        {"semicolons and decimal commas", LITERAL_BYTES("a;b\n1,5;x\n-2,0;y\n")},
        {"quoted decimal commas", LITERAL_BYTES("a,b\n\"1,5\",x\n-2,y\n")},
        {"quotes and padding", LITERAL_BYTES("\"a\", b \n \"1.5\" ,\" x\"\n-2,y\xc2\xa0\n")},
        {"a title", LITERAL_BYTES("Results\n\nby me\na,b\n1.5,x\n-2,y\n")},
        {"a title that a spreadsheet padded", LITERAL_BYTES("Results,\n,\na,b\n1.5,x\n-2,y\n")},
        {"Excel's hint", LITERAL_BYTES("sep=;\na;b\n1.5;x\n-2;y\n")},
        {"empty rows and a comment", LITERAL_BYTES("\na,b\n\n1.5,x\n,\n# checked\n-2,y\n\n")},
        {"delimiters at the ends", LITERAL_BYTES("a,b\n1.5,x,\n-2,y,\n")},
        {"a true minus sign", LITERAL_BYTES("a,b\n+15e-1,x\n\342\210\2222,y\n")},
        {"the end of a DOS file", LITERAL_BYTES("a,b\r\n1.5,x\r\n-2,y\r\n\x1a")},
        {"spaces", LITERAL_BYTES("a b\n1.5 x\n-2 y\n")},
        {"columns lined up", LITERAL_BYTES("   a   b\n 1.5   \"x\" \n  -2\t y\n")},
        {"NumPy's header", LITERAL_BYTES("# made by me today\n# a b\n1.5 x\n# so far\n-2 y\n")},
        {"and with commas", LITERAL_BYTES("# a,b\n1.5,x\n-2,y\n")},
        {"a comment with commas", LITERAL_BYTES("# one, two, three\na,b\n1.5,x\n-2,y\n")},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_STRING(read_table(arena, cases[i].text), "a|b: 1.5|'x' / -2|'y'");
    }
}

TEST(headers_and_awkward_cells)
{
    static const TableCase cases[] = {
        {"numbers are no header", LITERAL_BYTES("1,x\n2,y\n"), "1|'x' / 2|'y'"},
        {"nor is a gap", LITERAL_BYTES("NA,3\n2,4\n"), "'NA'|3 / 2|4"},
        {"nor is a slip", LITERAL_BYTES("1.5,#DIV/0!\n2,4\n"), "1.5|'#DIV/0!' / 2|4"},
        {"years are names", LITERAL_BYTES("id,2019,2020\n1,2,4\n"), "id|2019|2020: 1|2|4"},
        {"a header alone", LITERAL_BYTES("a,b\n"), "no rows"},
        {"file names are data", LITERAL_BYTES("a.png,x\nb.png,y\n"), "'a.png'|'x' / 'b.png'|'y'"},
        {"so are words that recur", LITERAL_BYTES("p,x\nq,x\n"), "'p'|'x' / 'q'|'x'"},
        {"words over words", LITERAL_BYTES("a,b\nq,x\n"), "a|b: 'q'|'x'"},
        {"pandas's numbered columns", LITERAL_BYTES("0,1,2\n5,6,7\n"), "0|1|2: 5|6|7"},
        {"a Series without a name", LITERAL_BYTES(",0\n0,5\n1,6\n"), "|0: 0|5 / 1|6"},
        {"two such columns", LITERAL_BYTES(",0,1\np,5,6\nq,7,8\n"), "|0|1: 'p'|5|6 / 'q'|7|8"},
        {"an index of two levels", LITERAL_BYTES(",,0\n1,p,5\n1,q,6\n"), "||0: 1|'p'|5 / 1|'q'|6"},
        {"an index of dates with a name", LITERAL_BYTES("day,0\n2020-01-06,5\n"),
         "day|0: '2020-01-06'|5"},
        {"no index, and numbers far from 0 and 1",
         LITERAL_BYTES("0,1\n7,8\n7,8\n7,8\n7,8\n7,8\n7,8\n7,8\n7,8\n7,8\n8,9\n"),
         "0|1: 7|8 / 7|8 / 7|8 / 7|8 / 7|8 / 7|8 / 7|8 / 7|8 / 7|8 / 8|9"},
        {"a gap beside a 0 is data", LITERAL_BYTES(",0\n34,1\n51,0\n"), "''|0 / 34|1 / 51|0"},
        {"and so is a word beside one", LITERAL_BYTES("bad,0\ngood,1\n"), "'bad'|0 / 'good'|1"},
        {"numpy.savetxt", LITERAL_BYTES("1e0 2e0\n3e0 4e0\n"), "1|2 / 3|4"},
        {"one column of words", LITERAL_BYTES("kind\nbig cat\nbig dog\n"),
         "kind: 'big cat' / 'big dog'"},
        {"and with a semicolon in one", LITERAL_BYTES("text\nso\nhi; ho\nto\n"),
         "text: 'so' / 'hi; ho' / 'to'"},
        {"one column with decimal commas", LITERAL_BYTES("a\n1,5\n2,5\n"), "may be two columns"},
        {"all that quotes protect", LITERAL_BYTES("a,b\n1,\"x,\"\"y\"\"\nz\"\n"),
         "a|b: 1|'x,\"y\"\nz'"},
        {"a column named #", LITERAL_BYTES("#,a\n1,x\n2,y\n"), "#|a: 1|'x' / 2|'y'"},
        {"R's row names", LITERAL_BYTES("\"a\" \"b\" \"c\"\n\"1\" 5 6 7\n\"2\" 8 9 0\n"),
         "|a|b|c: 1|5|6|7 / 2|8|9|0"},
        {"and its one column", LITERAL_BYTES("\"x\"\n\"1\" 5\n\"2\" 8\n"), "|x: 1|5 / 2|8"},
        {"and that with commas", LITERAL_BYTES("\"x\"\n\"1\",5\n\"2\",8\n"), "|x: 1|5 / 2|8"},
        {"and its words, with commas in them",
         LITERAL_BYTES("\"a\" \"b\"\n\"1\" \"p, q\" 5\n\"2\" \"r, s\" 8\n"),
         "|a|b: 1|'p, q'|5 / 2|'r, s'|8"},
        {"and a few of its rows", LITERAL_BYTES("\"a\" \"b\"\n\"7\" 5 6\n\"3\" 8 9\n"),
         "|a|b: 7|5|6 / 3|8|9"},
        {"a title in quotes", LITERAL_BYTES("\"x\"\n\"a\",\"b\"\n\"1\",5\n\"2\",8\n"),
         "a|b: 1|5 / 2|8"},
        {"a list of files", LITERAL_BYTES("a.png cat\nb.png dog\n"),
         "'a.png'|'cat' / 'b.png'|'dog'"},
        {"spaces, and a tab before the last", LITERAL_BYTES("1  2  3\t\"a b\"\n4  5  6\t\"c\"\n"),
         "1|2|3|'a b' / 4|5|6|'c'"},
        {"doubled tabs", LITERAL_BYTES("1\t2\t3\n4\t\t5\t6\n7\t8\t9\n"), "1|2|3 / 4|5|6 / 7|8|9"},
        {"a gap between tabs", LITERAL_BYTES("1\t2\t3\n4\t\t6\n7\t8\t9\n"),
         "1|2|3 / 4|''|6 / 7|8|9"},
        {"bare quotes between tabs", LITERAL_BYTES("1\t\"so\t2\n3\tit\t4\n5\tgoes\"\t6\n"),
         "1|'\"so'|2 / 3|'it'|4 / 5|'goes\"'|6"},
        {"and in the last row", LITERAL_BYTES("1\tx\n2\t\"y\n"), "1|'x' / 2|'\"y'"},
        {"true quotes between tabs", LITERAL_BYTES("1\t\"x\n\ny\"\n2\t\"z\tw\"\n3\tv\n"),
         "1|'x\n\ny' / 2|'z\tw' / 3|'v'"},
        {"a quote that another cell's would close", LITERAL_BYTES("a,b\n1,\"x\n2,\"y\"\n"),
         "t.csv:2: a quote is never closed"},
        {"every ragged row", LITERAL_BYTES("a,b\n1,2\n3\n4,5\n6,7,8\n1,2\n9\n"),
         "wrong: line 5, 7"},
        {"thousands are not guessed", LITERAL_BYTES("a;b\n1,234;x\n"), "a|b: '1,234'|'x'"},
        {"strtod's extras", LITERAL_BYTES("a,b,c\n0x1,inf,1\n"), "a|b|c: '0x1'|'inf'|1"},
        {"a long row", LITERAL_BYTES("a,b\n1,2\n\n3,4,5\n6,7\n"), "t.csv:4: the row has 3 cells"},
        {"a short row", LITERAL_BYTES("a,b\n1,2\n3\n"), "t.csv:3: the row has 1 cell,"},
        {"an open quote", LITERAL_BYTES("a,b\n1,2\n3,\"x\n4,5\n"), "t.csv:3: a quote is never"},
        {"no rows", LITERAL_BYTES("\n\n"), "no rows"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const char *found = read_table(arena, cases[i].text);
        if (found[0] == 't')
            CHECK_CONTAINS(found, cases[i].wanted);
        else
            CHECK_STRING(found, cases[i].wanted);
    }
}

TEST(an_encoding_is_stated_and_never_guessed)
{
    static const struct {
        Bytes text;
        const char *encoding, *wanted;
    } cases[] = {
        {LITERAL_BYTES("1,a\n2,caf\xe9\n"), NULL, "t.csv:2: the text is not UTF-8"},
        {LITERAL_BYTES("1,a\n2,caf\xe9\n"), NULL, "data.encoding=windows-1252"},
        {LITERAL_BYTES("1,a\n2,caf\xe9\n"), "windows-1252", "2|'caf\u00e9'"},
        {LITERAL_BYTES("1,\xa3\xf3\x64\x9f\n"), "windows-1250", "'\u0141\u00f3d\u017a'"},
        {LITERAL_BYTES("1,a\n2,Hanoi"), "windows-1258", "2|'Hanoi'"},
        {LITERAL_BYTES("1,\x93\x8c\x8b\x9e\n"), "Shift_JIS", "'\u6771\u4eac'"},
        {LITERAL_BYTES("\377\3761\0,\0x\0\n\0"), NULL, "data.encoding=UTF-16"},
        {LITERAL_BYTES("1\0,\0x\0\n\0"), NULL, "data.encoding=UTF-16"},
        {LITERAL_BYTES("\377\3761\0,\0x\0\n\0"), "UTF-16", "1|'x'"},
        {LITERAL_BYTES("1,a\n2,b\n3,c\0\n"), NULL, "t.csv:3: the text holds a NUL byte"},
        {LITERAL_BYTES("1,a\n2,\x81\n"), "windows-1252", "t.csv:2: the text is not windows-1252"},
        {LITERAL_BYTES("1,a\n"), "klingon", "'klingon' is not a known encoding"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        CHECK_CONTAINS(read_encoded(arena, cases[i].text, cases[i].encoding), cases[i].wanted);
}

static void check_as_strtod(const char *cell)
{
    double value = 0;
    char *end = NULL;
    double wanted = strtod(cell, &end);
    bool number = end > cell && !*end && isfinite(wanted);
    if (cell_number(cell, false, &value) != number ||
        (number && (value != wanted || signbit(value) != signbit(wanted))))
        FAIL("%s gives %.17g, not %.17g", cell, value, wanted);
}

TEST(numbers_are_rounded_as_strtod_does)
{
    static const char *const cells[] = {"",
                                        "-",
                                        ".",
                                        "-0",
                                        "5.",
                                        ".5",
                                        ".000",
                                        "1e",
                                        "1e+",
                                        "e5",
                                        "1.2.3",
                                        "1e999",
                                        "1e-400",
                                        "9007199254740993",
                                        "9007199254740993.001",
                                        "18446744073709551617",
                                        "1e23",
                                        "0.000000000000000000000000000000001",
                                        "18446744073709551616.0"};
    for (int i = 0; i < COUNT_OF(cells); i++)
        check_as_strtod(cells[i]);
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t bits = hash_bytes(1, &i, sizeof i);
        double value = ldexp((double)(int64_t)bits, (int)(bits % 120) - 120);
        char cell[64];
        snprintf(cell, sizeof cell, i % 2 ? "%.*e" : "%.*g", (int)(i % 21), value);
        check_as_strtod(cell);
    }
}

TEST(columns_have_a_limit)
{
    Text text = {.arena = arena};
    for (int i = 0; i <= CSV_MAX_COLUMNS; i++)
        text_puts(&text, i ? ",1" : "1");
    CHECK_CONTAINS(read_table(arena, (Bytes){(uint8_t *)text.bytes, text.length}),
                   "limit of 1,000,000 columns");
}
