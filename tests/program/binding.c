/* Finding a model's tensors under a file's names and layouts. */
#include "program/binding.h"

#include "base/text.h"
#include "support/test.h"

#include <string.h>

static bool try_naming(Arena *arena, const char *yaml, Naming *naming, Error *error)
{
    Config *config = ARENA_NEW(arena, Config);
    return config_parse(config, arena, "test.yaml", yaml, (Overrides){0}, error) &&
           options_read(config, &naming_schema, config->root, naming, error) &&
           naming_check(naming, error);
}

static Naming naming_of(Arena *arena, const char *yaml)
{
    Naming naming;
    Error error;
    CHECK_OK(try_naming(arena, yaml, &naming, &error), error);
    return naming;
}

TEST(rules_replace_whole_parts_once_from_left_to_right)
{
    static const char *const cases[][3] = {
        {"{norm: ln}", "norm.norm1.xnorm.norm", "ln.norm1.xnorm.ln"},
        {"{a: b, b: c}", "a.b", "b.c"},
        {"{shortcut.conv1: downsample.0, conv1: stem}", "shortcut.conv1.conv1",
         "downsample.0.stem"},
        {"{batch_norm*: bn*}", "batch_norm12.bias", "bn12.bias"},
        {"{rest.*: '*+1'}", "layer2.rest.9.conv", "layer2.10.conv"},
        {"{body: '', weight: ''}", "body.a.body.b.weight", "a.b"},
        {"{in_*: [q.*, k.*]}", "attention.in_bias", "attention.q.bias attention.k.bias"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Naming naming = naming_of(arena, arena_format(arena, "rename: %s", cases[i][0]));
        Names names = naming_in_file(arena, &naming, cases[i][1]);
        Text all = {.arena = arena};
        VEC_EACH (name, names)
            text_printf(&all, "%s%s", all.length ? " " : "", *name);
        CHECK_STRING(text_string(&all), cases[i][2]);
    }
}

TEST(a_rule_without_a_meaning_is_refused)
{
    static const char *const cases[][2] = {
        {"rename: [a]", "must map names"},    {"rename: {a: {b: c}}", "renamed to a name"},
        {"rename: {a: b*}", "more '*'"},      {"rename: {a*b*: c}", "only one '*'"},
        {"rename: {a: []}", "1 to 64 names"}, {"aliases: {a: [b]}", "one name"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Naming naming;
        Error error;
        CHECK(!try_naming(arena, cases[i][0], &naming, &error));
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}

static const float counting[] = {0, 1, 2, 3, 4, 5};

static Safetensors file_of(Arena *arena)
{
    static const NamedArray tensors[] = {
        {"net.wide", {ELEMENT_F32, .rank = 2, .dim = {2, 3}, .data = counting}},
        {"row.gamma", {ELEMENT_F32, .rank = 3, .dim = {1, 1, 3}, .data = counting + 3}},
    };
    Safetensors file = {0};
    for (int i = 0; i < COUNT_OF(tensors); i++)
        VEC_PUSH(arena, file.tensors, tensors[i]);
    return file;
}

/* What the model's tensors a and b get. Writing them back must restore the file. */
static const char *read_both(Arena *arena, const char *yaml, Shape a, Shape b)
{
    Naming naming = naming_of(arena, arena_format(arena, "{strip: net., %s}", yaml));
    Safetensors file = file_of(arena);
    const Slot *slots[] = {&(Slot){"a", .shape = a}, &(Slot){"b", .shape = b}};
    Bindings bindings = bindings_make(arena, &naming, slots, COUNT_OF(slots), &file);
    float written[2][COUNT_OF(counting)] = {0};
    Text text = {.arena = arena};
    VEC_EACH (binding, bindings) {
        float tensor[2 * COUNT_OF(counting)];
        text_puts(&text, binding->fits ? "" : "-");
        if (binding->fits) {
            binding_read(binding, &file, tensor);
            binding_write(binding, &file, tensor, (float *[]){written[0], written[1]});
        }
        for (int64_t i = 0; binding->fits && i < shape_count(binding->slot->shape); i++)
            text_printf(&text, "%g", tensor[i]);
        text_puts(&text, ";");
    }
    for (int i = 0; bindings.items[0].fits && i < COUNT_OF(counting); i++)
        CHECK_CLOSE(written[0][i], counting[i], 0);
    return text_string(&text);
}

TEST(tensors_are_transposed_split_and_joined)
{
    const char *both = "rename: {a: net.wide, b: wide}";
    CHECK_STRING(read_both(arena, both, SHAPE(1, 3), SHAPE(1, 3)), "012;345;");
    CHECK_STRING(read_both(arena, both, SHAPE(2, 3), SHAPE(1, 3)), "-;-;");
    CHECK_STRING(
        read_both(arena, "rename: {a: wide, b: wide}, transpose: '*'", SHAPE(1, 2), SHAPE(2, 2)),
        "03;1425;");
    CHECK_STRING(read_both(arena, "rename: {a: [row.weight, wide]}, aliases: {gamma: weight}",
                           SHAPE(3, 3), SHAPE(3)),
                 "345012345;-;");
    CHECK_STRING(read_both(arena, "rename: {a: wide, b: row.gamma}", SHAPE(3, 2), SHAPE(3)),
                 "-;345;");
    CHECK_STRING(read_both(arena, "rename: {a: wide}", SHAPE(1, 3), SHAPE(3)), "-;-;");
}
