#include "data/spec.h"

#include <string.h>

enum { MAX_FIELDS = 256 };

static const Option tokenizer_options[] = {
    OPTION(TokenizerSpec, file, PATH, "A tokenizer.json, or a published model's folder.",
           .required = true),
    OPTION(TokenizerSpec, end_tokens, INTS, "The ids that end a text, at which `generate` stops.",
           .range = "[0, 1048576)"),
};

static const Schema tokenizer_schema =
    SCHEMA("tokenizer", TokenizerSpec, tokenizer_options, .shorthand = "file",
           .help = "A published model's tokenizer.");

static const Option data_options[] = {
    OPTION_SOURCE(DataSpec, tree),
    OPTION(DataSpec, path, PATH,
           "A data set in a layout that is recognised, or the folder that holds the files named "
           "under `train`, `val` and `test`."),
    OPTION(DataSpec, fallback, PATH, "What is used if the config's own `path` does not exist."),
    OPTION_NAMED("train", DataSpec, splits[SPLIT_TRAIN], TREE,
                 "The training split: a path, or a map of fields to files."),
    OPTION_NAMED("val", DataSpec, splits[SPLIT_VAL], TREE, "The validation split, likewise."),
    OPTION_NAMED("test", DataSpec, splits[SPLIT_TEST], TREE, "The test split, likewise."),
    OPTION(DataSpec, holdout, NUMBER,
           "The share of `train` that becomes `val`. It is the same samples for every seed.",
           .range = "[0, 1)"),
    OPTION(DataSpec, folds, INT,
           "In place of `holdout`: divide `train` into this many folds, for cross-validation. "
           "`sweep --folds` sets it.",
           .range = "[2, 100000]"),
    OPTION(DataSpec, fold, INT, "The fold that becomes `val`, from 1.", .range = "[1, 100000]"),
    OPTION(DataSpec, holdout_group, TREE,
           "A column of the table, such as a patient's id. Rows that agree in it are held out "
           "together, or not at all."),
    OPTION(DataSpec, holdout_time, TREE,
           "A column of dates or numbers. The latest rows by it are held out."),
    OPTION(DataSpec, limit, INT, "Use only this many training samples, the first after `holdout`.",
           .range = "[1, inf)"),
    OPTION_NAMED("stratify", DataSpec, stratify, CHOICE,
                 "Whether `holdout` and `limit` take the same share of each class of `y`. By "
                 "default they do.",
                 .choices = CHOICES("true", "false")),
    OPTION(DataSpec, device_memory, SIZE,
           "The most GPU memory that the samples may take. More than that streams from the host, "
           "with the same results. By default it is what the model leaves free."),
    OPTION(DataSpec, missing, CHOICE,
           "What to do about a missing value. By default a table's inputs are filled and flagged, "
           "a row without a target is dropped, and NaN in an array is an error. The other choices "
           "are always an `error`, to `drop` the sample, or to put in the training split's `mean`.",
           .choices = CHOICES("auto", "error", "drop", "mean")),
    OPTION(DataSpec, missing_values, STRINGS,
           "More ways in which a table marks a missing value, such as `-999` or `tbd`."),
    OPTION(DataSpec, header, CHOICE,
           "Whether the first row of a table names its columns. By default it is worked out.",
           .choices = CHOICES("auto", "true", "false")),
    OPTION(DataSpec, encoding, STRING,
           "The encoding of tables and texts, by iconv's name for it, such as `windows-1252`. By "
           "default UTF-8."),
    OPTION(DataSpec, decimal, CHOICE,
           "The decimal mark of a table's numbers. By default it is worked out.",
           .choices = CHOICES("auto", "point", "comma")),
    OPTION(DataSpec, dates, CHOICE,
           "How to read a date such as 01/02/03. By default the whole column decides.",
           .choices = CHOICES("auto", "day_first", "month_first", "year_first")),
    OPTION(DataSpec, types, TREE,
           "The types of a table's columns, by name, index or glob: `number`, `binned`, "
           "`category`, `tags`, `vector`, `boolean`, `date`, `id` or `text`. By default they are "
           "worked out.",
           .holds = HOLDS_MAP),
    OPTION_NAMED("images", DataSpec, stated_images, POINTER, "How image files are found and read.",
                 .schema = &image_options_schema),
    OPTION(DataSpec, series, POINTER, "Reads the table as a time series, to forecast it.",
           .schema = &series_options_schema),
    OPTION(DataSpec, text, POINTER, "Makes the data a text, whose target is the next token.",
           .schema = &text_options_schema),
    OPTION(DataSpec, tokenizer, POINTER,
           "Turns the text of `x` into tokens, as a published model expects them.",
           .schema = &tokenizer_schema),
    OPTION_NAMED("fields", DataSpec, field_tree, TREE, "Options for each field, by its name.",
                 .schema = &field_schema, .holds = HOLDS_MAP),
    OPTION(DataSpec, augment, TREE, "Random changes to `x`, drawn afresh for each training batch.",
           .holds = HOLDS_LIST),
    OPTION(
        DataSpec, generate, TREE,
        "In place of files: a map of fields to expressions that are drawn afresh for each batch.",
        .holds = HOLDS_MAP),
};

const Schema data_schema =
    SCHEMA("data", DataSpec, data_options, .help = "The samples, as named fields in splits.",
           .shorthand = "path");

static bool check_field_count(const Tree *map, Error *error)
{
    return map->count <= MAX_FIELDS ||
           error_at(error, map->position, "there are %d fields, and the limit is %d", map->count,
                    MAX_FIELDS);
}

static bool read_fields(Config *config, DataSpec *spec, Error *error)
{
    const Tree *map = spec->field_tree;
    if (!map)
        return true;
    if (map->kind != TREE_MAP)
        return error_at(error, map->position,
                        "'fields' must be a map such as {x: {scale: 2}}, not %s",
                        tree_describe(config->arena, map));
    for (int i = 0; i < map->count; i++) {
        FieldSpec field;
        if (!field_spec_read(config, map->items[i], &field, error))
            return false;
        VEC_PUSH(config->arena, spec->fields, field);
    }
    return check_field_count(map, error);
}

static bool add_path(Config *config, DataSpec *spec, NamedPath named, const Tree *tree,
                     Error *error)
{
    if (tree->kind != TREE_SCALAR || !tree->text[0])
        return error_at(error, tree->position, "'%s' must be a path%s, not %s", tree->key,
                        named.field ? "" : " or a map such as {x: images.npy, y: labels.npy}",
                        tree_describe(config->arena, tree));
    FileKind kind = FILE_ABSENT;
    if (spec->path && !file_kind(spec->path, &kind, error))
        return false;
    named.under_path = spec->path && kind != FILE_REGULAR && !tree->origin->command_line;
    named.path = config_path(config, tree, named.under_path ? "." : NULL);
    VEC_PUSH(config->arena, spec->named, named);
    return true;
}

static bool read_split(Config *config, DataSpec *spec, SplitId split, Error *error)
{
    const Tree *tree = spec->splits[split];
    if (!tree)
        return true;
    if (tree->kind != TREE_MAP || !tree->count)
        return add_path(config, spec, (NamedPath){.split = split}, tree, error);
    for (int i = 0; i < tree->count; i++) {
        NamedPath named = {.split = split, .field = tree->items[i]->key};
        if (!add_path(config, spec, named, tree->items[i], error))
            return false;
    }
    return check_field_count(tree, error);
}

/* Every other key but `augment` is about files. */
static bool check_generate(const DataSpec *spec, Error *error)
{
    for (int i = 0; spec->generate && i < spec->tree->count; i++) {
        const Tree *entry = spec->tree->items[i];
        if (entry != spec->generate && entry != spec->augment)
            return error_at(error, entry->key_position,
                            "'%s' is for data from files, and this data is generated; remove '%s' "
                            "or 'generate'",
                            entry->key, entry->key);
    }
    return true;
}

static bool check_holdout(Config *config, const DataSpec *spec, Error *error)
{
    const Tree *by = spec->holdout_group ? spec->holdout_group : spec->holdout_time;
    if (!by)
        return true;
    if (spec->holdout_group && spec->holdout_time)
        return error_at(error, by->key_position,
                        "give 'holdout_group' or 'holdout_time', not both");
    if (by->kind != TREE_SCALAR)
        return error_at(error, by->position, "'%s' must be the name or index of a column, not %s",
                        by->key, tree_describe(config->arena, by));
    return tree_get(spec->tree, "holdout") || spec->folds ||
           error_at(error, by->key_position, "'%s' needs 'holdout', the share to hold out",
                    by->key);
}

static bool check_folds(const DataSpec *spec, Error *error)
{
    if (spec->fold && !spec->folds)
        return error_at(error, tree_position(spec->tree, "fold"),
                        "'fold' needs 'folds', the number of them");
    if (!spec->folds)
        return true;
    if (!spec->fold || spec->fold > spec->folds)
        return error_at(error, tree_position(spec->tree, spec->fold ? "fold" : "folds"),
                        "'fold' must say which of the folds is val, from 1 to %d; 'nntrain sweep "
                        "--folds %d' trains them all",
                        spec->folds, spec->folds);
    if (spec->generate)
        return error_at(error, spec->generate->key_position,
                        "generated data is drawn afresh, so it cannot be divided into folds");
    if (spec->text)
        return error_at(error, tree_position(spec->tree, "folds"),
                        "a corpus is one long text, so it cannot be divided into folds; 'holdout' "
                        "holds out its end");
    return !spec->holdout_time ||
           error_at(error, spec->holdout_time->key_position,
                    "folds would train on rows that are later than those they score; do without "
                    "the folds, or without 'holdout_time'");
}

bool data_spec_holds_out(const DataSpec *spec)
{
    return spec->holdout > 0 || spec->folds;
}

static bool check_types(const Tree *types, Error *error)
{
    bool sound = !types || types->kind == TREE_MAP;
    for (int i = 0; sound && types && i < types->count; i++)
        sound = types->items[i]->kind == TREE_SCALAR;
    return sound || error_at(error, types->position,
                             "'types' must map columns to types, as {zip: category} does");
}

bool data_spec_read(Config *config, const Tree *tree, DataSpec *spec, Error *error)
{
    if (!options_read(config, &data_schema, tree, spec, error) || !check_generate(spec, error) ||
        !check_holdout(config, spec, error) || !check_folds(spec, error) ||
        !check_types(spec->types, error))
        return false;
    if (spec->series && !series_options_check(spec->series, tree, error))
        return false;
    if (spec->text && !text_options_check(tree, error))
        return false;
    const Tree *path = tree && tree->kind == TREE_SCALAR ? tree : tree_get(tree, "path");
    if (spec->fallback && !spec->path)
        return error_at(error, tree_position(tree, "fallback"),
                        "'fallback' stands in for 'path', which is not given");
    if (spec->stated_images)
        spec->images = *spec->stated_images;
    if (spec->images.pattern)
        spec->images.labels = LABELS_NAMES;
    if (path && path->origin->command_line)
        spec->fallback = NULL;
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (!read_split(config, spec, (SplitId)split, error))
            return false;
    return read_fields(config, spec, error);
}

const FieldSpec *data_spec_field(const DataSpec *spec, const char *name)
{
    static const FieldSpec defaults = {0};
    VEC_EACH (field, spec->fields)
        if (strcmp(field->name, name) == 0)
            return field;
    return &defaults;
}

Names data_spec_field_names(Arena *arena, const DataSpec *spec)
{
    Names names = {0};
    VEC_PUSH(arena, names, "x");
    VEC_PUSH(arena, names, "y");
    VEC_EACH (field, spec->fields)
        if (strcmp(field->name, "x") != 0 && strcmp(field->name, "y") != 0)
            VEC_PUSH(arena, names, field->name);
    return names;
}
