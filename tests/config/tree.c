#include "base/numbers.h"
#include "base/text.h"
#include "config/write.h"
#include "support/test.h"

#include <string.h>

/* The tree on one line, or the error. */
static const char *parse_bytes(Arena *arena, const void *bytes, size_t size)
{
    static const Origin origin = {.name = "a.yaml"};
    const Tree *tree = NULL;
    Error error;
    if (tree_parse(arena, &origin, bytes, size, &tree, &error))
        return tree_write_line(arena, tree);
    CHECK_INT(error.status, STATUS_INPUT);
    return arena_string(arena, error.message);
}

static const char *parse(Arena *arena, const char *text)
{
    return parse_bytes(arena, text, strlen(text));
}

typedef struct {
    const char *why, *text, *wanted;
} Case;

TEST(reads_yaml)
{
    static const Case cases[] = {
        {"an empty file", "# nothing\n", "null"},
        {"a null key is absent", "a: ~\nb:\nc: null\nd: 'null'", "{d: \"null\"}"},
        {"an alias is a copy", "a: &x [1, 2]\nb: *x", "{a: [1, 2], b: [1, 2]}"},
        {"an anchor may be used again", "[&x 1, *x, &x 2, *x]", "[1, 1, 2, 2]"},
        {"own keys beat merged ones", "[&x {a: 1, b: 2}, {b: 3, <<: *x}]",
         "[{a: 1, b: 2}, {a: 1, b: 3}]"},
        {"the first merged map wins", "<<: [{a: 1}, {a: 2, b: 2}]", "{a: 1, b: 2}"},
        {"null removes a merged key", "{<<: {a: 1, b: 2}, a: null}", "{b: 2}"},
        {"a merge is shallow", "{<<: {a: {x: 1}}, a: {y: 2}}", "{a: {y: 2}}"},
        {"stray document marks", "---\na: 1\n---\n", "{a: 1}"},
        {"PyYAML's tuples", "a: !!python/tuple [1, 2]", "{a: [1, 2]}"},
        {"Windows line ends", "a: 1\r\nb: |\r\n  x\r\n", "{a: 1, b: \"x\\x0a\"}"},
        {"a byte order mark", "\xEF\xBB\xBFz: 1", "{z: 1}"},
        {"an escaped line separator", "a: \"\\u2028\"", "{a: \"\\u2028\"}"},
        {"a tab after a colon", "a:\t1", "{a: 1}"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_STRING(parse(arena, cases[i].text), cases[i].wanted);
    }
}

TEST(reads_utf16)
{
    static const char little[] = "\xFF\xFEz\0:\0 \0\xE9\0\x3D\xD8\0\xDE\r\0\n\0";
    static const char big[] = "\xFE\xFF\0z\0:\0 \0\xE9\xD8\x3D\xDE\0\0\r\0\n";
    CHECK_STRING(parse_bytes(arena, little, sizeof little - 1), "{z: \"\u00e9\U0001F600\"}");
    CHECK_STRING(parse_bytes(arena, big, sizeof big - 1), "{z: \"\u00e9\U0001F600\"}");
}

TEST(names_the_cause_of_bad_yaml)
{
    static const Case cases[] = {
        {"a repeated key", "a: 1\nb: 2\na: 3",
         "a.yaml:3:1: the key 'a' is repeated; it is also on line 1"},
        {"a tab as indentation", "a:\n\tb: 1", "a.yaml:2:1: YAML does not allow a tab"},
        {"a tab after a value's line", "a:\n  b: 1\n\tc: 2",
         "a.yaml:3:1: YAML does not allow a tab"},
        {"a tab after a dash", "a:\n-\tb", "2:2: YAML does not allow a tab"},
        {"no space, in brackets", "o: {lr:0.1}", "1:5: a key needs a space after its colon"},
        {"no space, last", "a: 1\nlr:0.1\n\n\nb: 2", "2:1: a key needs a space after its colon"},
        {"no space, first", "lr:0.1\na: 1", "1:1: a key needs a space after its colon"},
        {"a no-break space, lines before", "a:\u00a0b\n\n# c\nd: 1",
         "1:1: it holds a no-break space"},
        {"a Markdown fence", "```yaml\na: 1\n```", "1:1: this is a Markdown fence"},
        {"an equals sign", "a: 1\nlr = 0.1\n", "not 'key = value'"},
        {"a decimal comma in brackets", "o: {lr: 0,001}",
         "1:9: write numbers with a decimal point"},
        {"a comma cuts a call", "a: {loss: mse(a, b)}", "1:11: inside {} or [], YAML needs quotes"},
        {"and in a list", "a: [top_k(a, b, 5)]", "1:5: inside {} or [], YAML needs quotes"},
        {"after an inner call", "a: {loss: mse(f(a), b)}",
         "1:11: inside {} or [], YAML needs quotes"},
        {"a subscript in brackets", "a: {value: x[0:2]}", "inside {} or [], YAML needs quotes"},
        {"a glob read as an alias", "freeze: *.bias", "starts with '*' or '!' needs quotes"},
        {"an exclusion read as a tag", "freeze:\n- !head.*\n",
         "starts with '*' or '!' needs quotes"},
        {"and in brackets", "freeze: [!head.*]", "starts with '*' or '!' needs quotes"},
        {"an unknown alias", "a: *b", "1:4: no anchor '&b'"},
        {"an alias inside its anchor", "&a [&b [*a]]", "cycle: a -> b -> a"},
        {"a merge of a number", "<<: 1", "'<<' merges a map"},
        {"a template left unfilled", "a: {{x}}", "a key must be a word, not a map"},
        {"two documents", "a: 1\n---\nb: 2", "2:1: a second YAML document"},
        {"a broken second document", "a: 1\n---\n[", "invalid YAML"},
        {"an unclosed bracket", "a: [1,\nb: 2", "that starts on line 1"},
        {"an escaped NUL", "a: \"b\\0c\"", "may not hold a NUL"},
        {"Latin-1", "a: 1\nb: caf\xE9\nc: 2", "a.yaml: line 2 is not text in UTF-8"},
        {"a binary file", "\x1F\x8B\x08", "a.yaml: line 1 is not text in UTF-8"},
        {"a slip, with Windows line ends", "a: 1\r\nlr:0.1\r\n\r\nb: 2",
         "2:1: a key needs a space after its colon"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_CONTAINS(parse(arena, cases[i].text), cases[i].wanted);
    }
}

static const char *repeat(Arena *arena, const char *piece, int count)
{
    Text text = {.arena = arena};
    for (int i = 0; i < count; i++)
        text_puts(&text, piece);
    return text_string(&text);
}

static const char *nest(Arena *arena, int depth, const char *core)
{
    return arena_format(arena, "%s%s%s", repeat(arena, "[", depth), core,
                        repeat(arena, "]", depth));
}

TEST(limits_depth_and_keys)
{
    CHECK_STRING(parse(arena, nest(arena, 128, "")), nest(arena, 128, ""));
    CHECK_CONTAINS(parse(arena, nest(arena, 129, "")), "deeper than the limit of 128");
    CHECK_CONTAINS(parse(arena, arena_format(arena, "[&a %s, %s]", nest(arena, 70, ""),
                                             nest(arena, 70, "*a"))),
                   "deeper than the limit of 128");
    CHECK_CONTAINS(parse(arena, arena_format(arena, "%s: 1", repeat(arena, "k", 256))),
                   "limit of 255 bytes");
    CHECK_CONTAINS(parse(arena, repeat(arena, "%TAG !a! b\n", 101)), "limit of 100");
}

TEST(limits_many_nodes_deep_in_brackets)
{
    CHECK_CONTAINS(parse(arena, nest(arena, 126, repeat(arena, "1,", 130000))), "16,000,000");
}

TEST(limits_text_that_aliases_repeat)
{
    const char *text =
        arena_format(arena, "[&a %s%s]", repeat(arena, "x", 20000), repeat(arena, ", *a", 1000));
    CHECK_CONTAINS(parse(arena, text), "limit of 16 MiB");
}
