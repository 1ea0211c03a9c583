#include "config/config.h"
#include "base/numbers.h"
#include "base/text.h"
#include "config/write.h"
#include "support/test.h"

#include <string.h>
#include <sys/stat.h>

static const char *write_file(Arena *arena, const char *name, const char *text)
{
    return test_file(arena, name, text, strlen(text));
}

/* The config's root on one line, or the error. */
static const char *load(Arena *arena, const char *path)
{
    Config config;
    Error error;
    if (config_load(&config, arena, path, (Overrides){0}, &error))
        return tree_write_line(arena, config.root);
    CHECK_INT(error.status, STATUS_INPUT);
    return arena_string(arena, error.message);
}

TEST(extends_merges_maps_and_replaces_lists)
{
    write_file(arena, "base.yaml", "{a: {x: 1, y: 2, z: 3}, list: [1, 2], kept: 1}");
    write_file(arena, "middle.yaml", "{extends: base.yaml, a: {y: 5}}");
    const char *top = write_file(arena, "top.yaml", "{extends: middle.yaml, a: {z: ~}, list: [3]}");
    CHECK_STRING(load(arena, top), "{a: {x: 1, y: 5}, list: [3], kept: 1}");
}

TEST(extends_refuses_cycles_long_chains_and_missing_files)
{
    write_file(arena, "b.yaml", "extends: ./a.yaml");
    const char *message = load(arena, write_file(arena, "a.yaml", "extends: b.yaml"));
    CHECK_CONTAINS(message, "b.yaml:1:10: 'extends' forms a cycle: ");
    CHECK_CONTAINS(message, "b.yaml -> ");
    CHECK_CONTAINS(load(arena, write_file(arena, "c.yaml", "extends: gone.yaml")), "c.yaml:1:10: ");

    const char *path = write_file(arena, "0", "a: 1");
    for (int i = 1; i <= CONFIG_MAX_EXTENDS + 1; i++) {
        CHECK_STRING(load(arena, path), "{a: 1}");
        path = write_file(arena, arena_format(arena, "%d", i),
                          arena_format(arena, "extends: %d", i - 1));
    }
    CHECK_CONTAINS(load(arena, path), "limit of 32");
}

TEST(paths_are_relative_to_what_wrote_them)
{
    const char *folder = test_folder();
    CHECK(mkdir(arena_format(arena, "%s/sub", folder), 0700) == 0);
    write_file(arena, "sub/base.yaml", "inherited: a");
    const char *path = write_file(arena, "top.v2.yaml", "{extends: sub/base.yaml, own: b}");
    Config config;
    Error error;
    CHECK_OK(config_load(&config, arena, path, (Overrides){(const char *[]){"typed=c"}, 1}, &error),
             error);
    CHECK_STRING(config_path(&config, tree_get(config.root, "inherited"), NULL),
                 arena_format(arena, "%s/sub/a", folder));
    CHECK_STRING(config_path(&config, tree_get(config.root, "own"), NULL),
                 arena_format(arena, "%s/b", folder));
    CHECK_STRING(config_path(&config, tree_get(config.root, "own"), "/data"), "/data/b");
    CHECK_STRING(config_path(&config, tree_get(config.root, "typed"), "/data"), "c");
    CHECK_STRING(config.stem, "top.v2");
    CHECK_INT(config.file_count, 2);
}

TEST(an_embedded_config_opens_no_files)
{
    Config config;
    Error error;
    CHECK_OK(config_parse_embedded(&config, arena, "last.safetensors",
                                   "{extends: gone.yaml, weights: gone, seed: 2}", (Overrides){0},
                                   &error),
             error);
    CHECK_STRING(tree_write_line(arena, config.root), "{seed: 2}");
}

TEST(overrides_edit_the_tree)
{
    static const char model[] =
        "m: [{type: conv, name: stem}, ReLU, Conv, {type: residual, layers: [MaxPool]}]";
    static const struct {
        const char *why, *yaml, *argument, *wanted;
    } cases[] = {
        {"sets a key", "a: {b: 1, c: 2}", "a.b=3e-4", "{a: {b: 3e-4, c: 2}}"},
        {"makes maps on the way", "z: 1", "a.b.c=1", "{z: 1, a: {b: {c: 1}}}"},
        {"a map replaces", "a: {b: 1}", "a={c: [2]}", "{a: {c: [2]}}"},
        {"null deletes", "{a: 1, b: 2}", "a=null", "{b: 2}"},
        {"deleting makes no maps", "z: 1", "a.b=null", "{z: 1}"},
        {"one copy of an alias", "{a: &x {k: 1}, b: *x}", "b.k=2", "{a: {k: 1}, b: {k: 2}}"},
        {"a pattern needs no quotes", "z: 1", "z=!head.*", "{z: \"!head.*\"}"},
        {"the first = splits", "z: 1", "z=a=b #c", "{z: \"a=b #c\"}"},
        {"an index from the end", "a: [1, 2]", "a.-1=5", "{a: [1, 5]}"},
        {"a layer by its name", model, "m.stem.k=5", "name: stem, k: 5}"},
        {"named layers count too", model, "m.conv2=x", "ReLU, x,"},
        {"deletes a layer", model, "m.relu1=null", "stem}, Conv"},
        {"goes into layers", model, "m.residual1.max_pool1=x", "layers: [x]"},
        {"an option beside layers", model, "m.residual1.repeat=2", "[MaxPool], repeat: 2"},
        {"no such layer", model, "m.conv3.k=1",
         "m.conv3.k=1: 'm' has no 'conv3' (it has stem, ReLU1, Conv2, residual1); did you mean"},
        {"nor nested", model, "m.residual1.conv1.k=1", "'residual1' has no 'conv1'"},
        {"an index out of range", "a: []", "a.0=1", "it has no items"},
        {"an unset shell variable", "z: 1", "z=", "z=: the value is empty"},
        {"an empty part", "z: 1", "a..b=1", "expected KEY=VALUE"},
        {"no value", "z: 1", "a.b", "expected KEY=VALUE"},
        {"a broken value", "z: 1", "z=[1", "z=[1: invalid YAML"},
        {"a misspelt var", "{vars: {width: 1}, z: width}", "vars.widht=2", "did you mean 'width'?"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Config config;
        Error error;
        bool loaded = config_parse(&config, arena, "a.yaml", cases[i].yaml,
                                   (Overrides){&cases[i].argument, 1}, &error);
        CHECK_CONTAINS(loaded ? tree_write_line(arena, config.root) : error.message,
                       cases[i].wanted);
    }
}

/* The var `v` as "rank: values", or the error. */
static const char *evaluate(Arena *arena, const char *vars, int classes)
{
    Config config;
    Error error;
    Constant value = {0};
    const Expr name = {.kind = EXPR_NAME, .name = "v"};
    if (!config_parse(&config, arena, "a", arena_format(arena, "vars:\n %s", vars), (Overrides){0},
                      &error))
        return arena_string(arena, error.message);
    config.classes = classes;
    if (!config_constant(&config, &name, &value, &error))
        return arena_format(arena, "late: %s", error.message);
    Text text = {.arena = arena};
    text_printf(&text, "%d:", value.rank);
    for (int i = 0; i < value.rows * value.columns; i++)
        text_printf(&text, " %g", value.values[i]);
    text_puts(&text, ".");
    return text_string(&text);
}

TEST(vars_are_constants)
{
    static const struct {
        const char *why, *vars, *wanted;
    } cases[] = {
        {"in any order", "v: 2 * w + 1\n w: 2^3", "0: 17."},
        {"classes comes late", "v: w / 4\n w: classes", "0: 2.5."},
        {"a vector", "v: -w[1:] * 2\n w: [1, 2, 1 + 2]", "1: -4 -6."},
        {"a matrix and a row", "v: w + [10, 20]\n w: [[1, 2], [3, 4]]", "2: 11 22 13 24."},
        {"a subscript is of the last axis", "v: w[-1]\n w: [[1, 2], [3, 4]]", "1: 2 4."},
        {"functions", "v: max(floor(sqrt(10)), 2)", "0: 3."},
        {"a cycle", "v: a\n a: b\n b: 1 + a", "a:4:9: the vars form a cycle: a -> b -> a"},
        {"a misspelt name", "v: widht\n width: 1",
         "a:2:5: 'widht' is not a number, nor one of 'vars'; did you mean 'width'?"},
        {"an unused var is checked", "v: 1\n w: 1/0", "a:3:6: '1 / 0' is not a finite number"},
        {"ragged rows", "v: [[1, 2], [3]]", "rows of one length"},
        {"three axes", "v: [[[1]]]", "at most two axes"},
        {"sizes that differ", "v: (0 + [1, 2]) + [1, 2, 3]", "1x2 and 1x3 do not match"},
        {"a subscript out of range", "v: w[2]\n w: [1, 2]", "outside 0 to 1"},
        {"no randomness", "v: randn(1)", "'randn' cannot be used in a constant"},
        {"too few arguments", "v: min()", "min takes two arguments, not 0"},
        {"the built-in name", "classes: 1", "'classes' is built in"},
        {"a name that reads as arithmetic", "a-b: 1", "'a-b' cannot name a var"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_CONTAINS(evaluate(arena, cases[i].vars, 10), cases[i].wanted);
    }
    CHECK_CONTAINS(evaluate(arena, "v: classes", 0), "late: 'classes' is not known here");
}

TEST(a_long_chain_of_vars_is_refused_before_the_stack_ends)
{
    Text vars = {.arena = arena};
    text_puts(&vars, "v: v0");
    for (int i = 0; i < 5000; i++)
        text_printf(&vars, "\n v%d: v%d", i, i + 1);
    CHECK_CONTAINS(evaluate(arena, text_string(&vars), 0), "deeper than the limit");
}
