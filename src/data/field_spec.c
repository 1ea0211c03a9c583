#include "data/field_spec.h"

#include "base/table.h"
#include "formats/csv.h"

#include <string.h>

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

const Schema field_schema =
    SCHEMA("field", FieldSpec, field_options, .help = "How one field is read and scaled.");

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

bool field_spec_read(Config *config, const Tree *tree, FieldSpec *field, Error *error)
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
