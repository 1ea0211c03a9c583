#include "data/tables/typing.h"

#include "base/suggest.h"
#include "data/columns/column.h"
#include "data/tables/choice.h"
#include "data/tables/label_columns.h"
#include "data/tables/match.h"

#include <string.h>

static bool key_names_a_column(const DataContext *cx, FieldLoads loads, const char *key,
                               const Sheet **example)
{
    bool is_glob = false;
    VEC_EACH (load, loads) {
        const Source *first = load->sources.count ? load->sources.items[0] : NULL;
        if (!first || !first->sheet)
            continue;
        *example = *example ? *example : first->sheet;
        if (choice_of_key(cx, first, key, &is_glob).count)
            return true;
    }
    return !*example;
}

static bool check_stated_types(const DataContext *cx, FieldLoads loads)
{
    const Tree *types = cx->spec->types;
    Names names = column_type_names(cx->scratch);
    for (int i = 0; types && i < types->count; i++) {
        const Tree *entry = types->items[i];
        const Sheet *sheet = NULL;
        Error located;
        if (column_type_find(entry->text) == &tokens_column)
            error_fill_at(&located, entry->position,
                          "text is a field of its own, such as {column: %s, tokens: words}",
                          entry->key);
        else if (!column_type_find(entry->text))
            error_fill_at(&located, entry->position, "'%s' is not a column type; they are %s%s",
                          entry->text, names_text(cx->scratch, names),
                          suggest(cx->scratch, entry->text, names.items, names.count));
        else if (!key_names_a_column(cx, loads, entry->key, &sheet))
            error_fill_at(&located, entry->key_position, "%s",
                          sheet_lacks_text(cx, sheet, entry->key));
        else
            continue;
        context_problem(cx, "%s", located.message);
    }
    return context_check(cx);
}

/* For each column of the table, or NULL. A name counts for more than a glob, and globs are not for
 * the target. */
static const ColumnType **stated_types(const DataContext *cx, const Source *source, bool is_target)
{
    const Tree *types = cx->spec->types;
    const ColumnType **stated =
        ARENA_ARRAY(cx->scratch, const ColumnType *, (size_t)source->sheet->csv.column_count);
    for (int globs = !is_target; types && globs >= 0; globs--) {
        for (int i = 0; i < types->count; i++) {
            bool is_glob = false;
            Columns columns = choice_of_key(cx, source, types->items[i]->key, &is_glob);
            VEC_EACH (column, columns)
                if (is_glob == globs)
                    stated[*column] = column_type_find(types->items[i]->text);
        }
    }
    return stated;
}

static ColumnView view_of(const DataContext *cx, const FieldLoad *load, const Source *source,
                          int column)
{
    int index = source->columns.items[column];
    bool is_multi_label = !load_is(load, "x") && names_contain(cx->request->chances, source->field);
    return (ColumnView){.cx = cx,
                        .sheet = source->sheet,
                        .index = index,
                        .is_target = load_is(load, "y") || load->categorical || is_multi_label,
                        .is_labels = load->categorical,
                        .is_multi_label = is_multi_label && !load->categorical,
                        .is_alone = source->columns.count == 1,
                        .is_listed = source->listed && source->listed[index]};
}

/* `is_matrix`: the field's shape comes from an array, so the table is one of numbers too. */
static void choose_types(const DataContext *cx, FieldLoad *load, const Source *source,
                         bool is_matrix)
{
    FieldColumn *columns = (FieldColumn *)load->field->columns;
    const ColumnType **stated = stated_types(cx, source, view_of(cx, load, source, 0).is_target);
    bool has_spare = is_matrix && source->columns.count != field_size(load->field);
    int first = 0;
    for (int i = 0; i < source->columns.count; i++) {
        ColumnView view = view_of(cx, load, source, i);
        const ColumnType *type = stated[view.index] ? stated[view.index] : column_guess(&view);
        if (is_matrix && !load->categorical && (type != &id_column || !has_spare))
            type = &number_column;
        else if (type == &number_column && load->options->bins && !stated[view.index])
            type = &binned_column;
        columns[i].type = type->name;
        /* Fitting sets these afresh, unless the field is labels or a matrix. */
        columns[i].first = first;
        columns[i].width = !type->left_out;
        first += columns[i].width;
    }
}

/* Says which columns are of each type but `number`. */
static void note_types(const DataContext *cx, const Field *field, const Sheet *sheet)
{
    Names types = column_type_names(cx->scratch);
    VEC_EACH (name, types) {
        const ColumnType *type = column_type_find(*name);
        Columns columns = {0};
        for (int i = 0; type != &number_column && i < field->column_count; i++)
            if (field->columns[i].type == type->name)
                VEC_PUSH(cx->scratch, columns, field->columns[i].index);
        const char *list = sheet_columns_text(cx->scratch, sheet, columns);
        if (columns.count && type->left_out)
            context_note(cx, "left out, as %s: %s", type->left_out, list);
        else if (columns.count)
            context_note(cx, "read as %s: %s", type->name, list);
    }
}

static bool read_source(const DataContext *cx, FieldLoad *load, Source *source, bool is_first)
{
    const Field *field = load->field;
    FieldColumn *columns = (FieldColumn *)field->columns;
    Cells *cells = ARENA_ARRAY(cx->scratch, Cells, (size_t)field->column_count);
    bool is_whole = true;
    for (int i = 0; i < field->column_count; i++) {
        if (!columns[i].width)
            continue;
        if (source->columns.items[i] < 0) {
            match_refuse(cx, field, &columns[i], source->sheet);
            is_whole = false;
            continue;
        }
        ColumnView view = view_of(cx, load, source, i);
        const ColumnType *type = load->categorical ? label_column_type(load, &columns[i], &view)
                                                   : column_type_find(columns[i].type);
        cells[i] = *column_cells(&view);
        if (!type->read(&view, &columns[i], is_first, &cells[i]))
            return false;
        if (is_first)
            columns[i].gaps = cells[i].gaps;
    }
    source->cells = cells;
    source->kind = is_whole ? SOURCE_COLUMNS : SOURCE_TABLE;
    return !is_whole || label_columns_take(cx, load, source);
}

/* A checkpoint is trusted no more than any other file. */
static bool check_trained(const DataContext *cx, const Field *field)
{
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        const ColumnType *type = column_type_find(column->type);
        int width = !type                  ? -1
                    : type->left_out       ? 0
                    : field->classes.count ? 1
                                           : type->width(column);
        if (width < 0 || width + column->flags_gaps != column->width)
            return context_fail(cx, "the description of the data is damaged, at column %d of %s",
                                column->index, field->name);
    }
    return true;
}

static bool settle_types(const DataContext *cx, FieldLoad *load, const Source *source)
{
    const Field *field = load->field;
    bool is_matrix = load->trained || source != load->sources.items[0];
    choose_types(cx, load, source, is_matrix);
    const FieldColumn *used = NULL;
    int used_count = 0;
    for (int i = 0; i < field->column_count; i++) {
        used = field->columns[i].width ? &field->columns[i] : used;
        used_count += field->columns[i].width;
    }
    if (!is_matrix && load_is(load, "y") && used_count == 1 && used->type == category_column.name)
        load->categorical = true;
    if (!load->categorical || field->column_count > 1)
        note_types(cx, field, source->sheet);
    return used || context_fail(cx,
                                "%s: no columns are left for %s; data.types can give one another "
                                "type, and data.fields.%s.tokens=words reads text",
                                source->name, field->name, field->name);
}

static bool read_field(const DataContext *cx, FieldLoad *load)
{
    const Field *field = load->field;
    bool is_typed = field->column_count && field->columns[0].type;
    if (is_typed && !check_trained(cx, field))
        return false;
    VEC_EACH (source, load->sources) {
        if ((*source)->kind != SOURCE_TABLE)
            continue;
        if ((!is_typed && !settle_types(cx, load, *source)) ||
            !read_source(cx, load, *source, !is_typed))
            return false;
        is_typed = true;
    }
    return true;
}

bool typing_read(const DataContext *cx, FieldLoads loads)
{
    if (!cx->request->trained.count && !check_stated_types(cx, loads))
        return false;
    VEC_EACH (load, loads)
        if (!read_field(cx, load))
            return false;
    return true;
}
