#include "config/options.h"
#include "base/text.h"
#include "config/resolved.h"
#include "support/test.h"

#include <string.h>

typedef struct {
    double lr;
    const char *file;
} Part;

static const Option part_options[] = {
    OPTION(Part, lr, NUMBER, "", .fallback = "1e-3", .range = "(0, 1]"),
    OPTION(Part, file, PATH, ""),
};
static const Schema part_schema = SCHEMA("part", Part, part_options, .shorthand = "file");

typedef struct {
    int filters, kernel[2];
} Conv;

static const Option conv_options[] = {
    OPTION(Conv, filters, INT, "", .required = true, .range = "[1, inf)"),
    OPTION(Conv, kernel, PAIR, "", .fallback = "3", .choices = CHOICES("same", "valid")),
};

static const Schema *kind_at(int index)
{
    static const Schema kinds[] = {
        SCHEMA("conv", Conv, conv_options, .help = ""),
        {.name = "leaky_relu"},
    };
    return index < COUNT_OF(kinds) ? &kinds[index] : NULL;
}

static const Variants layer_kinds = {"layer", kind_at, .common = &part_schema};
static const Variants relu_first = {"layer", kind_at, &part_schema, "leaky_relu"};

typedef struct {
    ConfigOptions loader;
    const Tree *source, *terms;
    bool on;
    int64_t seed;
    int mode;
    IntList shape;
    NumberList betas;
    PatternList freeze;
    IntervalList every;
    Interval warmup;
    const Expr *loss;
    Part part;
    const Part *extra;
    LIST_OF(Part) groups;
    Variant one;
    VariantList model;
} Sample;

static const Option sample_options[] = {
    OPTION_INCLUDE(Sample, loader, &config_schema),
    OPTION_SOURCE(Sample, source),
    OPTION(Sample, terms, TREE, "", .holds = HOLDS_MAP),
    OPTION(Sample, on, BOOL, ""),
    OPTION(Sample, seed, INT, "", .range = "[0, inf)"),
    OPTION(Sample, mode, CHOICE, "", .choices = CHOICES("min", "max", "one_cycle")),
    OPTION(Sample, shape, INTS, "", .range = "[1, inf)"),
    OPTION(Sample, betas, NUMBERS, "", .length = 2),
    OPTION(Sample, freeze, PATTERNS, ""),
    OPTION(Sample, every, INTERVALS, ""),
    OPTION(Sample, warmup, INTERVAL, "", .no_seconds = true),
    OPTION(Sample, loss, EXPR, ""),
    OPTION(Sample, part, STRUCT, "", .schema = &part_schema),
    OPTION(Sample, extra, POINTER, "", .schema = &part_schema),
    OPTION(Sample, groups, STRUCTS, "", .schema = &part_schema),
    OPTION(Sample, one, VARIANT, "", .variants = &relu_first),
    OPTION(Sample, model, VARIANTS, "", .variants = &layer_kinds),
};
static const Schema sample_schema = SCHEMA("sample", Sample, sample_options, .help = "");

/* The resolved config, or the error. `argument` may be NULL. */
static const char *read_sample(Arena *arena, const char *yaml, const char *argument, Sample *sample)
{
    Config config;
    Error error;
    CHECK_OK(config_parse(&config, arena, "/absent/a.yaml", yaml,
                          (Overrides){&argument, argument != NULL}, &error),
             error);
    for (int i = 0; i < 2; i++) /* Reading again must change nothing. */
        if (!options_read(&config, &sample_schema, config.root, sample, &error))
            return arena_string(arena, error.message);
    return config_resolved(&config);
}

static const char everything[] =
    "vars: {w: 8, side: [4, 5]}\n"
    "on: Yes\n"
    "seed: 9007199254740993\n"
    "mode: OneCycle\n"
    "shape: side\n"
    "betas: [0.5, 1/4]\n"
    "freeze: '!head.*'\n"
    "every: [1 epoch, 1.5m, w * 1_000 steps, 250ms]\n"
    "loss: f(a, b)\n"
    "part: weights/x\n"
    "groups: [{lr: 1}, {}]\n"
    "model: [{type: Conv, filters: 2 * w, kernel: [1, 2]}, LeakyReLU,\n"
    "        {type: conv, filters: 0.1 * 30, kernel: Valid}]\n";

TEST(reads_every_type)
{
    Sample s = {0};
    CHECK_CONTAINS(read_sample(arena, everything, NULL, &s), "model:");
    CHECK(s.on && s.mode == 2 && s.source && s.loader.vars && !s.extra && !s.one.schema);
    CHECK_INT(s.seed, 9007199254740993);
    CHECK(s.shape.count == 2 && s.shape.items[1] == 5 && s.betas.items[1] == 0.25);
    CHECK_STRING(s.freeze.items[0], "!head.*");
    static const Interval every[] = {{INTERVAL_EPOCHS, 1},
                                     {INTERVAL_SECONDS, 90},
                                     {INTERVAL_STEPS, 8000},
                                     {INTERVAL_SECONDS, 0.25}};
    CHECK_INT(s.every.count, COUNT_OF(every));
    for (int i = 0; i < COUNT_OF(every); i++)
        CHECK(s.every.items[i].unit == every[i].unit && s.every.items[i].amount == every[i].amount);
    CHECK(s.warmup.unit == INTERVAL_NONE && s.loss->kind == EXPR_CALL);
    CHECK_STRING(s.part.file, "/absent/weights/x");
    CHECK(s.groups.count == 2 && s.groups.items[0].lr == 1 && s.groups.items[1].lr == 1e-3);
    const Conv *first = s.model.items[0].options;
    const Conv *last = s.model.items[2].options;
    CHECK(first->filters == 16 && first->kernel[0] == 1 && first->kernel[1] == 2);
    CHECK(last->filters == 3 && last->kernel[1] == OPTION_WORD(1));
    CHECK(s.model.items[1].index == 1 && ((const Part *)s.model.items[1].common)->lr == 1e-3);
}

TEST(the_resolved_config_resolves_to_itself)
{
    Sample sample;
    const char *resolved = read_sample(arena, everything, NULL, &sample);
    CHECK_CONTAINS(resolved, "on: true\nseed: 9007199254740993\nmode: one_cycle\n");
    CHECK_CONTAINS(resolved, "part:\n  file: /absent/weights/x\n  lr: 1e-3\n");
    CHECK_CONTAINS(resolved, "  - {type: conv, filters: 2 * w, kernel: [1, 2], lr: 1e-3}\n"
                             "  - {type: leaky_relu, lr: 1e-3}\n");
    CHECK_STRING(read_sample(arena, resolved, NULL, &sample), resolved);
}

/* Else a config within the limits would give checkpoints that cannot be loaded. */
TEST(defaults_never_take_a_config_past_the_limits)
{
    Text yaml = {.arena = arena};
    text_puts(&yaml, "part: weights/x\nmodel: [leaky_relu, {type: conv, filters: 2}]\ngroups:\n");
    for (int i = 0; i < TREE_MAX_NODES / 3; i++)
        text_puts(&yaml, "- {}\n");
    text_puts(&yaml, "- weights/y\n");
    Sample sample;
    const char *resolved = read_sample(arena, text_string(&yaml), NULL, &sample);
    CHECK_CONTAINS(resolved, "part:\n  file: /absent/weights/x\n  lr: 1e-3\n");
    CHECK(strstr(resolved, "  - leaky_relu\n  - {type: conv, filters: 2}\n"));
    CHECK(strstr(resolved, "  - {}\n  - /absent/weights/y\n"));
    CHECK(strcmp(read_sample(arena, resolved, NULL, &sample), resolved) == 0);
}

TEST(short_forms_are_spelt_out_and_mistakes_named)
{
    static const struct {
        const char *why, *yaml, *argument, *wanted;
    } cases[] = {
        {"an absent struct has defaults", "{}", NULL, "part:\n  lr: 1e-3\n"},
        {"true turns a struct on", "extra: true", NULL, "extra:\n  lr: 1e-3\n"},
        {"false turns it off", "extra: off", NULL, "extra: false\n"},
        {"a key turns it on again", "extra: false", "extra.lr=1", "extra:\n  lr: 1\n"},
        {"a family's own type", "one: {lr: 1}", NULL, "one:\n  type: leaky_relu\n  lr: 1\n"},
        {"a bare type takes options", "one: conv", "one.filters=2", "type: conv\n  filters: 2\n"},
        {"so does a shorthand", "part: /f", "part.lr=1", "file: /f\n  lr: 1\n"},
        {"other scalars do not", "terms: mse", "terms.a=1", "'terms' is 'mse', which has no keys"},
        {"an unknown key", "model:\n- {type: conv, kernal: 3}", NULL,
         "a.yaml:2:16: unknown option 'kernal' for conv; did you mean 'kernel'?"},
        {"one with nothing near", "part: {zzz: 1}", NULL, "for part; expected lr or file"},
        {"one with no value", "sede:", NULL, "did you mean 'seed'?"},
        {"one that is deleted", "{}", "sede=null", "sede=null: unknown option 'sede'"},
        {"an unknown type", "model: [conv2d]", NULL,
         "1:9: unknown layer type 'conv2d'; did you mean 'conv'?"},
        {"no type", "model: [{filters: 1}]", NULL, "1:9: this layer needs a 'type'"},
        {"an empty item", "model: [~]", NULL, "this layer needs a 'type'"},
        {"a required key", "model: [conv]", NULL, "1:9: conv needs 'filters'"},
        {"a tight colon", "one:\n  lr:0.1", NULL, "a key needs a space after its colon"},
        {"a decimal comma", "part:\n  lr: 0,001", NULL, "decimal point"},
        {"an open bound", "part: {lr: 0}", NULL, "'lr' must be above 0 and at most 1, not 0"},
        {"a bound in a list", "shape: [1, 0]", NULL, "1:12: 'shape' must be at least 1"},
        {"a fraction", "seed: 5/2", NULL, "'seed' must be a whole number, not 2.5"},
        {"too large for its field", "one: {type: conv, filters: 3e9}", NULL, "limit of 2147483647"},
        {"a list for a number", "seed: [1]", NULL, "must be a whole number, not a list"},
        {"a list's length", "betas: 1", NULL, "'betas' must be a list of 2"},
        {"a Python tuple", "betas: (0.9, 0.99)", NULL, "square brackets"},
        {"a word for a pair", "one: {type: conv, filters: 1, kernel: smae}", NULL,
         "one or two whole numbers, same or valid, not 'smae'; did you mean 'same'?"},
        {"a choice", "mode: mni", NULL, "min, max or one_cycle, not 'mni'; did you mean 'min'?"},
        {"typographic quotes", "mode: \u201Cmin\u201D", NULL, "typographic quotes"},
        {"a bool", "on: maybe", NULL, "'on' must be true or false"},
        {"an interval with no unit", "every: 10", NULL, "must be an interval"},
        {"a negative interval", "every: -1s", NULL, "must be between 0 and"},
        {"a time where none may be", "warmup: 1s", NULL, "steps or epochs"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        CHECK_CONTAINS(read_sample(arena, cases[i].yaml, cases[i].argument, &(Sample){0}),
                       cases[i].wanted);
    }
}

TEST(a_diff_names_what_an_override_would)
{
    static const struct {
        const char *why, *before, *after, *wanted;
    } cases[] = {
        {"order and spelling do not count", "{a: 1e-3, b: 1_000}", "{b: 1000, a: 0.001}", ""},
        {"a large seed does", "s: 9007199254740992", "s: 9007199254740993",
         "s 9007199254740992 9007199254740993;"},
        {"keys come and go", "a: {x: 1}", "a: {y: 2}", "a.x 1 -;a.y - 2;"},
        {"a layer by name", "m: [{type: c}, {type: c, k: 1}]", "m: [{type: c}, {type: c, k: 2}]",
         "m.c2.k 1 2;"},
        {"a list of numbers whole", "b: [1, 2]", "b: [1, 3]", "b [1, 2] [1, 3];"},
        {"a longer list whole", "m: [{k: 1}]", "m: []", "m [{k: 1}] [];"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        ConfigChanges changes;
        Error error;
        CHECK_OK(config_diff(arena, cases[i].before, cases[i].after, &changes, &error), error);
        const char *found = "";
        VEC_EACH (change, changes)
            found = arena_format(arena, "%s%s %s %s;", found, change->path,
                                 change->before ? change->before : "-",
                                 change->after ? change->after : "-");
        CHECK_STRING(found, cases[i].wanted);
    }
}
