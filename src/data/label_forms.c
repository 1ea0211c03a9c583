#include "data/label_forms.h"

#include <math.h>

enum { USUAL_VOID = -100 };

/* Folders named by numbers can be the targets of a regression. Any other word is a label. */
static bool words_to_numbers(const DataContext *cx, FieldLoad *load, Source *source)
{
    Arena fresh = {0};
    Array next = source->array;
    next.type = ELEMENT_F64;
    double *out = source_allocate(cx, source, &fresh, &next);
    if (!out)
        return source_replace(source, &fresh, next, false);
    int64_t count = array_span(&next, 0);
    int64_t parsed = 0;
    while (parsed < count && cell_number(source->strings[parsed], false, &out[parsed]))
        parsed++;
    if (source_replace(source, &fresh, next, parsed == count))
        return true;
    load->categorical = true;
    return !load->trained || context_fail(cx, "%s: '%s' is not a number, as %s was in training",
                                          source->name, source->strings[parsed], source->field);
}

/* The first option given that is only for quantities, or NULL. */
static const char *quantity_option(const FieldSpec *options)
{
    return options->scale != 0    ? "scale"
           : options->mean.count  ? "mean"
           : options->std.count   ? "std"
           : options->standardize ? "standardize"
           : options->invert      ? "invert"
                                  : NULL;
}

/* Whether every sample is one whole number, and they are not all the same. */
static bool looks_like_labels(const FieldLoad *load)
{
    bool varies = false;
    VEC_EACH (source, load->sources) {
        const Array *array = &(*source)->array;
        if ((*source)->kind != SOURCE_ARRAY || array_span(array, 1) != 1)
            return false;
        for (int64_t i = 0; i < array->dim[0]; i++) {
            double value = array_get(array, i);
            if (!isfinite(value) || value != floor(value))
                return false;
            varies |= value != array_get(array, 0);
        }
    }
    return varies && !quantity_option(load->options);
}

/* Whether it has a label for each step or pixel, of which some may be void. */
static bool has_void_labels(const FieldLoad *load)
{
    VEC_EACH (source, load->sources) {
        const Array *array = &(*source)->array;
        if ((*source)->kind != SOURCE_ARRAY || array_span(array, 1) == 1 ||
            quantity_option(load->options))
            return false;
        if (load->options->void_label)
            return true;
        for (int64_t i = 0; array->type != ELEMENT_U8 && i < array_span(array, 0); i++)
            if (array_get(array, i) == USUAL_VOID)
                return true;
    }
    return false;
}

static bool check_label_options(const DataContext *cx, const FieldLoad *load)
{
    const FieldSpec *options = load->options;
    const char *key = quantity_option(options);
    return !key || error_at(cx->error, tree_position(options->tree, key),
                            "'%s' does not apply to %s, which holds labels; remove it", key,
                            load->field->name);
}

typedef enum { ROWS_ONE_HOT, ROWS_PROBABILITIES, ROWS_OTHER } RowForm;

static RowForm form_of_rows(const Source *source)
{
    const Array *array = &source->array;
    if (source->kind != SOURCE_ARRAY || array->rank != 2 || array->dim[1] < 2)
        return ROWS_OTHER;
    RowForm form = ROWS_ONE_HOT;
    for (int64_t row = 0; row < array->dim[0]; row++) {
        double sum = 0;
        for (int64_t i = 0; i < array->dim[1]; i++) {
            double value = array_get(array, row * array->dim[1] + i);
            if (!(value >= 0))
                return ROWS_OTHER;
            form = value == 0 || value == 1 ? form : ROWS_PROBABILITIES;
            sum += value;
        }
        if (fabs(sum - 1) > 0.02) /* as much as rounding to two places may add up to */
            return ROWS_OTHER;
    }
    return form;
}

/* The form that all of its sources have. */
static RowForm form_of_field(const FieldLoad *load)
{
    RowForm form = ROWS_ONE_HOT;
    int64_t width =
        load->trained ? load->field->classes.count : array_span(&load->sources.items[0]->array, 1);
    VEC_EACH (source, load->sources) {
        RowForm own =
            array_span(&(*source)->array, 1) == width ? form_of_rows(*source) : ROWS_OTHER;
        form = own > form ? own : form;
    }
    return form;
}

static bool take_hot_indices(const DataContext *cx, Source *source)
{
    Arena fresh = {0};
    Array next = {.type = ELEMENT_I32, .rank = 1, .dim = {source->array.dim[0]}};
    int *indices = source_allocate(cx, source, &fresh, &next);
    for (int64_t row = 0; indices && row < next.dim[0]; row++)
        while (array_get(&source->array, row * source->array.dim[1] + indices[row]) == 0)
            indices[row]++;
    return source_replace(source, &fresh, next, indices != NULL);
}

/* The columns of a table name the classes, unless the config does. */
static bool name_hot_classes(const DataContext *cx, const FieldLoad *load, Classes *classes)
{
    const Field *field = load->field;
    const Source *first = load->sources.items[0];
    Classes stated = load->trained ? field->classes : load->options->classes;
    *classes = stated.count ? stated : (Classes){(int)first->array.dim[1], true, NULL};
    if (classes->count != first->array.dim[1])
        return error_at(cx->error, load->options->class_tree->position,
                        "'classes' gives %d, but %s is one-hot with %d", stated.count, field->name,
                        (int)first->array.dim[1]);
    if (load->trained || stated.names || !field->column_count || !field->columns[0].name)
        return true;
    Names names = {0};
    for (int i = 0; i < field->column_count; i++)
        if (field->columns[i].width)
            VEC_PUSH(cx->arena, names, field->columns[i].name);
    *classes = (Classes){names.count, false, names.items};
    return true;
}

static bool settle_rows_of_labels(const DataContext *cx, FieldLoad *load, Classes *classes)
{
    bool is_target = load_is(load, "y") || load->options->classes.count;
    bool is_one_label = load->trained ? load->field->rank == 0 : !load->options->shape.count;
    RowForm form =
        is_target && is_one_label && !load_is(load, "x") ? form_of_field(load) : ROWS_OTHER;
    if (form == ROWS_PROBABILITIES && !load->trained)
        load->categorical = false;
    if (form != ROWS_ONE_HOT || names_contain(cx->request->chances, load->field->name))
        return true;
    if (!name_hot_classes(cx, load, classes))
        return false;
    if (!load->trained)
        context_note(cx, "%s is one-hot, so it is taken as %d classes", load->field->name,
                     classes->count);
    VEC_EACH (source, load->sources)
        if (!take_hot_indices(cx, *source))
            return false;
    return true;
}

/* Whether each sample has several labels: in columns, as tags, or as a row from 0 to 1. */
static bool has_several_labels(const Source *source)
{
    if (source->kind == SOURCE_TABLE && source->columns.count == 1) {
        const Cells *cells = &source->sheet->columns[source->columns.items[0]];
        return !cells->numbers && cells_distinct(cells) > 2;
    }
    if (source->kind != SOURCE_ARRAY)
        return source->kind == SOURCE_TABLE;
    const Array *array = &source->array;
    if (array->rank != 2 || array->dim[1] < 2)
        return false;
    for (int64_t i = 0; i < array_span(array, 0); i++)
        if (fabs(array_get(array, i) - 0.5) > 0.5)
            return false;
    return true;
}

void label_forms_find_several(const DataContext *cx, FieldLoads loads)
{
    VEC_EACH (load, loads) {
        const FieldSpec *options = load->options;
        if (!load->categorical || load->trained || options->classes.count || options->void_label ||
            !names_contain(cx->request->chances, load->field->name) ||
            names_contain(cx->request->lookups, load->field->name))
            continue;
        bool has_several = true;
        VEC_EACH (source, load->sources)
            has_several &= has_several_labels(*source);
        load->categorical = !has_several;
    }
}

bool label_form_settle(const DataContext *cx, FieldLoad *load, Classes *classes)
{
    *classes = (Classes){0};
    VEC_EACH (source, load->sources)
        if ((*source)->kind == SOURCE_WORDS && !load->categorical &&
            !words_to_numbers(cx, load, *source))
            return false;
    if (!load->trained && !load->categorical &&
        names_contain(cx->request->chances, load->field->name))
        load->categorical = looks_like_labels(load) || has_void_labels(load);
    return !load->categorical ||
           (check_label_options(cx, load) && settle_rows_of_labels(cx, load, classes));
}
