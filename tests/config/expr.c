#include "config/expr.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "support/test.h"

#include <string.h>

static const Expr *parse(Arena *arena, const char *text)
{
    const Expr *expr = NULL;
    Error error;
    CHECK_OK(expr_parse(arena, &(Tree){TREE_SCALAR, .text = text}, &expr, &error), error);
    return expr;
}

static bool same(const Expr *a, const Expr *b)
{
    if (!a || !b)
        return a == b;
    bool equal = a->kind == b->kind && a->count == b->count && a->number == b->number &&
                 (!a->name || strcmp(a->name, b->name) == 0);
    for (int i = 0; equal && i < a->count; i++)
        equal = same(a->args[i], b->args[i]);
    return equal;
}

TEST(binds_as_python_does)
{
    static const struct {
        const char *why, *text, *bracketed;
    } cases[] = {
        {"products before sums", "a + b * c", "a + (b * c)"},
        {"left to right", "a - b - c / d / e", "(a - b) - ((c / d) / e)"},
        {"powers go right to left", "a^b^c", "a^(b^c)"},
        {"a power binds before its sign", "-a^2", "-(a^2)"},
        {"a signed exponent", "a**-b * c", "(a^(-b)) * c"},
        {"subscripts bind first", "-f(a)[1:2][0]^2", "-((((f(a))[1:2])[0])^2)"},
        {"spellings of numbers", "[1e-3, 1_000, .5, 2., +1E+2, 010]",
         "[0.001, 1000, 0.5, 2, 100, 10]"},
        {"comparisons bind last", "f(a + 1 <= -b, k = c == d)", "f((a + 1) <= (-b), k=(c == d))"},
        {"a trailing comma", "f([1, 2,],)", "f([1, 2])"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK(same(parse(arena, cases[i].text), parse(arena, cases[i].bracketed)));
    }
    CHECK_STRING(parse(arena, "block1.0.mu")->name, "block1.0.mu");
    const Expr *slice = parse(arena, "t[:2]")->args[1];
    CHECK(slice->kind == EXPR_RANGE && !slice->args[0] && slice->args[1]->number == 2);
}

static const char *error_in(Arena *arena, const char *yaml)
{
    static const Origin origin = {.name = "a"};
    const Tree *tree = NULL;
    const Expr *expr = NULL;
    Error error;
    CHECK_OK(tree_parse(arena, &origin, yaml, strlen(yaml), &tree, &error), error);
    CHECK(!expr_parse(arena, tree_get(tree, "e"), &expr, &error));
    return arena_string(arena, error.message);
}

TEST(errors_point_at_the_column)
{
    static const struct {
        const char *why, *yaml, *wanted;
    } cases[] = {
        {"plain", "e: a + ? b", "a:1:8: expected a number, a name or '(', not '? b'"},
        {"quoted", "e: 'a + ? b'", "a:1:9: "},
        {"after wide characters", "{\u00e9\u00e9: 1, e: \"a b\"}", "a:1:15: expected an operator"},
        {"a plain scalar over lines", "e: a +\n     b c", "a:2:8: "},
        {"a folded block", "e: > # a b\n  a +\n\n  b c\n", "a:4:5: "},
        {"with an anchor and CRLF", "x: 1\r\ne: &k f(x y)", "a:2:11: expected ',' or ')'"},
        {"in a YAML list", "e: [1, 2 3]", "a:1:10: "},
        {"at the end", "e: (a + b", "a:1:10: expected ')', not the end"},
        {"a named argument too soon", "e: f(b=1, a)", "a:1:11: expected a named argument"},
        {"one equals sign", "e: (a = 1)", "write == to compare"},
        {"a chain", "e: 0 < a < 1", "one comparison at a time"},
        {"an open subscript", "e: 't[1:'", "expected ',' or ']', not the end"},
        {"an empty vector", "e: f([])", "a:1:7: expected a number"},
        {"a decimal comma", "e: 0,001", "decimal point"},
        {"a dash from a word processor", "e: a \u2013 b", "typographic dash"},
        {"overflow", "e: 1e999", "too large"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_CONTAINS(error_in(arena, cases[i].yaml), cases[i].wanted);
    }
}

TEST(depth_is_limited_however_it_comes)
{
    static const char *const pieces[] = {"(", "-", "1+", "2^", "f("};
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        Text yaml = {.arena = arena};
        text_puts(&yaml, "e: ");
        for (int n = 0; n < 10 * EXPR_MAX_DEPTH; n++)
            text_puts(&yaml, pieces[i]);
        CHECK_CONTAINS(error_in(arena, text_string(&yaml)), "limit of 512 levels");
    }
}

static void random_expr(Text *text, uint32_t *draws, int depth)
{
    static const char *const forms[] = {
        "x",       "0.1",   "1e300",   "(# + #)",  "(# - #)",   "(# * #)",
        "(# / #)", "(#^#)", "(-#)",    "f(#, #)",  "[#]",       "#[#]",
        "#[#:#]",  "#[:]",  "(# < #)", "(# != #)", "f(#, k=#)", "#[..., ::#, #]"};
    uint32_t choice = random_scramble(++*draws) % (depth ? COUNT_OF(forms) : 3);
    for (const char *at = forms[choice]; *at; at++) {
        if (*at == '#')
            random_expr(text, draws, depth - 1);
        else
            text_append(text, at, 1);
    }
}

TEST(formatting_keeps_the_meaning_of_random_expressions)
{
    uint32_t draws = 0;
    for (int i = 0; i < 1000; i++) {
        Text text = {.arena = arena};
        random_expr(&text, &draws, 4);
        test_context("%s", text_string(&text));
        const Expr *expr = parse(arena, text_string(&text));
        CHECK(same(expr, parse(arena, expr_format(arena, expr))));
    }
}
