/* A table's text, as tokens. Class 0 is any unknown word, and the one past the last is padding. */
#include "data/cases.h"
#include "support/test.h"

#define WORDS(options) "train: {x: t}, header: true, fields: {x: {tokens: words, " options "}}"

TEST(words_and_bytes)
{
    static const DataCase cases[] = {
        CASE("case, punctuation and padding", WORDS("shape: [4]"),
             "x[4] (, !, go, on) train 2 3 1 4 2 4 4 4 ~ up to 4 tokens of 4 kinds", "t",
             "a\nGo  on!\nGO\n"),
        CASE("long numbers are alike", WORDS("shape: [3]"), "x[3] (, 0000, 42) train 1 1 2 ~", "t",
             "a\n\"1999 2024 42\"\n"),
        CASE("other scripts", WORDS("shape: [4]"),
             "x[4] (, caf\u00e9, \u4e2d, \u6587) train 1 1 2 3 ~", "t",
             "a\nCAF\u00c9 cafe\u0301\u4e2d\u6587\n"),
        CASE("curly quotes", WORDS("shape: [3]"), "x[3] (, ', it, s) train 2 1 3 2 1 3 ~", "t",
             "a\nit's\nit\u2019s\n"),
        CASE("a long text is cut", WORDS("shape: [2]"),
             "x[2] (, a, b, c) train 1 2 ~ 1 text is cut to the first 2", "t", "a\na b c\n"),
        CASE("the commonest words", WORDS("shape: [3], vocabulary: 1"), "x[3] (, b) train 0 1 1 ~",
             "t", "a\na b b\n"),
        CASE("only train's words are known", WORDS("shape: [2]") ", test: {x: u}",
             "x[2] (, a, b) train 1 2 test 2 0 ~", "t", "a\na b\n", "u", "a\nb c\n"),
        CASE("not those that are held out", WORDS("shape: [1]") ", holdout: 0.5",
             "x[1] (, p) train 1 val 0 ~", "t", "a\np\nq\n"),
        CASE("columns are joined, and an empty text is one token", WORDS("columns: [a, b]"),
             "x[8] (, p, q) train 1 2 3 3 3 3 3 3 0 3 3 3 3 3 3 3 ~", "t", "a,b,c\np,q,1\n,,2\n"),
        CASE("beside other inputs", "path: t, fields: {note: {tokens: bytes, shape: [2]}}",
             "x[1] train 5; y[] (0 to 0) train 0; note[2] (0 to 255) train 65 256 ~", "t",
             "n,note,label\n5,A,0\n"),
        CASE("which column", WORDS(""), "!name it in data.fields.x.column", "t", "a,b\np,q\n"),
        CASE("no table", WORDS(""), "!'tokens' is for a table", "t", "idx uint8 4"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}
