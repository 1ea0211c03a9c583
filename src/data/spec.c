#include "data/spec.h"

#include "base/table.h"

#include <string.h>

enum { MAX_FIELDS = 256 };

static const Option field_options[] = {
    OPTION_SOURCE(FieldSpec, tree),
    OPTION(FieldSpec, shape, INTS,
           "The shape of one sample, channels last. Images are converted to it. By default it is "
           "that of the files.",
           .range = "[1, 1073741824]"),
    OPTION_NAMED(
        "resize", FieldSpec, framing.shorter_side, INT,
        "Resize images to this shorter side, keeping their aspect, and cut `shape` out of the "
        "centre. By default they are stretched to `shape`.",
        .range = "[1, 32768]"),
    OPTION_NAMED("interpolation", FieldSpec, framing.interpolation, CHOICE,
                 "The filter that resizes images, rounding as Pillow does. The default is bilinear "
                 "too, and may differ from that by one level.",
                 .choices = CHOICES("auto", "bilinear", "bicubic")),
    OPTION(FieldSpec, scale, NUMBER,
           "What values are multiplied by. By default 1/255 for images of bytes, and otherwise 1.",
           .range = "[1e-30, 1e30]"),
    OPTION(FieldSpec, mean, NUMBERS,
           "What is subtracted after scaling: one number, or one for each channel or column.",
           .range = "[-1e30, 1e30]"),
    OPTION(FieldSpec, std, NUMBERS,
           "What values are then divided by: one number, or one for each channel or column.",
           .range = "[1e-30, 1e30]"),
    OPTION(FieldSpec, standardize, BOOL,
           "Measure `mean` and `std` on the training split, for each channel or column."),
    OPTION(FieldSpec, transpose, BOOL, "Swap the rows and columns of images, as EMNIST needs."),
    OPTION(FieldSpec, invert, BOOL, "Swap dark and light."),
    OPTION_NAMED("classes", FieldSpec, class_tree, TREE,
                 "Makes the field categorical: the number of classes, or their labels in order."),
    OPTION_NAMED(
        "void", FieldSpec, void_label, STRING,
        "In an array with a label for each step or pixel, the one that counts for nothing, "
        "such as that of padding. The default is -100."),
    OPTION(FieldSpec, column, TREE,
           "The column of a table or an array to read: a name, or an index from 0 (-1 is the "
           "last)."),
    OPTION(FieldSpec, columns, TREE,
           "Several such columns, or globs; one that starts with `!` is left out. For `x`, by "
           "default, all that no other field takes."),
    OPTION(FieldSpec, bins, INT,
           "Gives every column of numbers the type `binned`, with at most this many bins.",
           .range = "[2, 1024]"),
    OPTION(
        FieldSpec, tokens, CHOICE,
        "Reads a table's text as a sequence of `words` or `bytes`, of at most `shape` tokens. By "
        "default, free text that an embedding reads is words.",
        .choices = CHOICES("auto", "words", "bytes")),
    OPTION(FieldSpec, vocabulary, INT,
           "The most words that such a field knows, the commonest in training. By default 30,000.",
           .range = "[1, 16000000]"),
};

static const Schema field_schema =
    SCHEMA("field", FieldSpec, field_options, .help = "How one field is read and scaled.");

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
    OPTION(
        DataSpec, missing_values, STRINGS,
        "More ways in which a table marks a missing value, such as `-999`, as they are written."),
    OPTION(DataSpec, header, CHOICE,
           "Whether the first row of a table names its columns. By default it is worked out.",
           .choices = CHOICES("auto", "true", "false")),
    OPTION(DataSpec, encoding, STRING,
           "The encoding of tables and texts, by iconv's name for it, such as `windows-1252`. By "
           "default "
           "UTF-8."),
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

static bool check_scalars(Config *config, const Tree *list, const char *what, Error *error)
{
    if (list->kind == TREE_MAP || (list->kind == TREE_LIST && !list->count))
        return error_at(error, list->position, "'%s' must list %s", list->key, what);
    for (int i = 0; i < list->count; i++)
        if (list->items[i]->kind != TREE_SCALAR)
            return error_at(error, list->items[i]->position, "'%s' must list %s, not %s", list->key,
                            what, tree_describe(config->arena, list->items[i]));
    return true;
}

static bool read_class_list(Config *config, const Tree *list, Classes *classes, Error *error)
{
    if (!check_scalars(config, list, "numbers or words", error))
        return false;
    double value = 0;
    bool numeric = true;
    for (int i = 0; i < list->count; i++)
        numeric &= !list->items[i]->quoted && cell_number(list->items[i]->text, false, &value);
    const char **names = ARENA_ARRAY(config->arena, const char *, (size_t)list->count);
    Table seen = {.arena = config->arena};
    for (int i = 0; i < list->count; i++) {
        names[i] = list->items[i]->text;
        if (numeric && cell_number(names[i], false, &value))
            names[i] = label_of_number(config->arena, value, false);
        if (table_intern(&seen, names[i], strlen(names[i]), i) != i)
            return error_at(error, list->items[i]->position, "the class '%s' is listed twice",
                            names[i]);
    }
    *classes = (Classes){list->count, numeric, names};
    return true;
}

static bool read_classes(Config *config, FieldSpec *field, Error *error)
{
    static const Option count =
        OPTION_NAMED("classes", Classes, count, INT, "", .range = "[1, 16777216]");
    if (!field->class_tree)
        return true;
    if (field->class_tree->kind != TREE_SCALAR)
        return read_class_list(config, field->class_tree, &field->classes, error);
    field->classes.numeric = true;
    return options_read_value(config, &count, field->class_tree, &field->classes.count, error);
}

static bool read_selection(Config *config, FieldSpec *field, Error *error)
{
    const Tree *tree = field->column ? field->column : field->columns;
    if (!tree)
        return true;
    if (field->column && field->columns)
        return error_at(error, tree->key_position, "give 'column' or 'columns', not both");
    if (!check_scalars(config, tree, "the names or indices of columns", error))
        return false;
    if (tree->kind == TREE_SCALAR)
        VEC_PUSH(config->arena, field->selection, tree);
    for (int i = 0; i < tree->count; i++)
        VEC_PUSH(config->arena, field->selection, tree->items[i]);
    return true;
}

static bool read_field(Config *config, const Tree *tree, FieldSpec *field, Error *error)
{
    if (!options_read(config, &field_schema, tree, field, error))
        return false;
    field->name = tree->key;
    if (field->shape.count > FIELD_MAX_RANK)
        return error_at(error, tree_position(tree, "shape"),
                        "the shape has %d axes, and the limit is %d", field->shape.count,
                        FIELD_MAX_RANK);
    if (field->framing.shorter_side && field->shape.count < 2)
        return error_at(error, tree_position(tree, "resize"),
                        "'resize' needs the 'shape' to cut out, such as [224, 224, 3]");
    if (field->standardize && (field->mean.count || field->std.count))
        return error_at(error, tree_position(tree, "standardize"),
                        "'standardize' measures 'mean' and 'std', so give one or the other");
    return read_classes(config, field, error) && read_selection(config, field, error);
}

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
        if (!read_field(config, map->items[i], &field, error))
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
