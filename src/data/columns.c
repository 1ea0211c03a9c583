#include "data/columns.h"

#include "base/suggest.h"
#include "data/cells.h"
#include "data/source.h"
#include "formats/image.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_field(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

/* The column of that name, or else of one alike but for case; or -1. */
static int column_named(const Csv *table, const char *name)
{
    int alike = -1;
    for (int i = 0; table->header && i < table->column_count; i++) {
        if (strcmp(table->header[i], name) == 0)
            return i;
        if (alike < 0 && words_alike(table->header[i], name))
            alike = i;
    }
    return alike;
}

static bool no_such_column(Loader *loader, const Csv *table, const char *name, Position position)
{
    if (!table->header)
        return error_at(loader->error, position,
                        "%s has no header, so no column is named '%s'; give its index", table->name,
                        name);
    Classes listed = {.count = table->column_count, .names = table->header};
    return error_at(loader->error, position, "%s has no column '%s', only %s%s", table->name, name,
                    classes_text(loader->scratch, &listed),
                    suggest(loader->scratch, name, table->header, table->column_count));
}

/* A number is an index, unless it is quoted or too large, and a column has it as its name. */
static bool resolve(Loader *loader, const Source *source, const Tree *choice, int *column)
{
    const Csv *table = source->table;
    int64_t count = table ? table->column_count : array_span(&source->array, 1);
    double index = 0;
    bool number = cell_number(choice->text, false, &index) && index == floor(index);
    bool in_range = number && index >= (double)-count && index < (double)count;
    *column = table && (choice->quoted || !in_range) ? column_named(table, choice->text) : -1;
    if (*column < 0 && in_range)
        *column = (int)(index < 0 ? index + (double)count : index);
    if (*column >= 0)
        return true;
    if (table && !number)
        return no_such_column(loader, table, choice->text, choice->position);
    return error_at(loader->error, choice->position,
                    "%s has no column '%s'; its columns are 0 to %" PRId64, source->name,
                    choice->text, count - 1);
}

static bool resolve_stated(Loader *loader, const Source *source, const FieldSpec *options,
                           Columns *columns)
{
    VEC_EACH (choice, options->selection) {
        int column = 0;
        if (!resolve(loader, source, *choice, &column))
            return false;
        VEC_PUSH(loader->scratch, *columns, column);
    }
    return true;
}

static int image_column(Loader *loader, const Csv *table)
{
    const char **cells = ARENA_ARRAY(loader->scratch, const char *, (size_t)table->column_count);
    csv_cells(table, 0, cells);
    for (int i = 0; i < table->column_count; i++)
        if (image_name(cells[i]))
            return i;
    return -1;
}

static int named_label_column(const Csv *table)
{
    static const char *const names[] = {"label", "labels", "target", "class", "y"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (column_named(table, names[i]) >= 0)
            return column_named(table, names[i]);
    return -1;
}

/* The column that y takes if the config does not say, or -1. */
static int usual_label_column(Loader *loader, const Csv *table)
{
    int last = table->column_count - 1;
    if (named_label_column(table) >= 0)
        return named_label_column(table);
    return last == image_column(loader, table) || !last ? last - 1 : last;
}

bool columns_give_field(Loader *loader, const Csv *table, const char *field)
{
    if (is_field(field, "x") || data_spec_field(loader->spec, field)->selection.count)
        return true;
    if (!is_field(field, "y"))
        return column_named(table, field) >= 0;
    if (loader->request->trained.count)
        return fields_find(loader->request->trained, field) >= 0;
    int usual = usual_label_column(loader, table);
    Columns taken = {0};
    VEC_EACH (options, loader->spec->fields)
        resolve_stated(loader, &(Source){.name = table->name, .table = table}, options, &taken);
    VEC_EACH (column, taken)
        if (*column == usual)
            return false;
    return usual >= 0;
}

static bool shares_table(const Source *source, const Source *other)
{
    return other != source && other->split == source->split && other->table &&
           !is_field(other->field, source->field) && strcmp(other->name, source->name) == 0;
}

static bool is_shared(const Loader *loader, const Source *source)
{
    VEC_EACH (other, loader->sources)
        if (shares_table(source, *other))
            return true;
    return false;
}

/* The columns that a source asks for: none if it takes what the others leave. */
static bool claimed_columns(Loader *loader, const Source *source, Columns *columns)
{
    const Csv *table = source->table;
    const FieldSpec *options = data_spec_field(loader->spec, source->field);
    if (options->selection.count)
        return resolve_stated(loader, source, options, columns);
    int column = column_named(table, source->field);
    if (is_field(source->field, "x")) {
        column = image_column(loader, table);
    } else if (is_field(source->field, "y") && is_shared(loader, source)) {
        column = usual_label_column(loader, table);
        if (column >= 0 && named_label_column(table) < 0)
            loader_note(loader, "y is taken from column %s; data.fields.y.column chooses another",
                        csv_column_text(loader->scratch, table, column));
    } else if (is_field(source->field, "y")) {
        column = named_label_column(table);
    }
    if (column >= 0)
        VEC_PUSH(loader->scratch, *columns, column);
    return true;
}

static bool remaining_columns(Loader *loader, const FieldLoad *load, const Source *source,
                              Columns *columns)
{
    const Csv *table = source->table;
    Columns claimed = {0};
    VEC_EACH (other, loader->sources)
        if (shares_table(source, *other) && !claimed_columns(loader, *other, &claimed))
            return false;
    if (load->trained && table->column_count > field_size(load->field) &&
        named_label_column(table) >= 0)
        VEC_PUSH(loader->scratch, claimed, named_label_column(table));
    bool *taken = ARENA_ARRAY(loader->scratch, bool, (size_t)table->column_count);
    VEC_EACH (column, claimed)
        taken[*column] = true;
    /* pandas and R write their row numbers under an empty name. */
    for (int i = 0; table->header && i < table->column_count; i++) {
        if (table->header[i][0] && strcmp(table->header[i], "Unnamed: 0") != 0)
            break;
        loader_note(loader, "%s: column %d has no name, so it is left out", table->name, i);
        taken[i] = true;
    }
    for (int i = 0; i < table->column_count; i++)
        if (!taken[i])
            VEC_PUSH(loader->scratch, *columns, i);
    return columns->count ||
           loader_fail(loader, "%s: no columns are left for %s", table->name, source->field);
}

/* Whether a table holds a field's columns and no others, in the field's order. If their places in
 * training all fit it, the field only reorders the table, and must do so here too. */
static bool table_is_picked(const Loader *loader, const Field *field, const Source *source)
{
    int count = source->table->column_count;
    bool places_fit = true;
    for (int i = 0; i < field->column_count; i++)
        places_fit &= field->columns[i].index < count;
    return count == field->column_count && !places_fit && !is_shared(loader, source);
}

/* Finds a field's known columns in another table: by name if both have names, else by place. */
static bool match_columns(Loader *loader, const Field *field, const Source *source,
                          Columns *columns)
{
    const Csv *table = source->table;
    bool is_picked = table_is_picked(loader, field, source);
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *known = &field->columns[i];
        int column = is_picked ? i : known->index;
        if (known->name && table->header) {
            if (column >= table->column_count || strcmp(table->header[column], known->name) != 0)
                column = column_named(table, known->name);
            if (column < 0)
                return no_such_column(loader, table, known->name, (Position){0});
        }
        if (column >= table->column_count)
            return loader_fail(loader, "%s has %d columns, but %s was column %d in training",
                               table->name, table->column_count, field->name, column);
        VEC_PUSH(loader->scratch, *columns, column);
    }
    return true;
}

static void record_columns(Loader *loader, Field *field, const Csv *table, Columns columns)
{
    FieldColumn *known = ARENA_ARRAY(loader->arena, FieldColumn, (size_t)columns.count);
    for (int i = 0; i < columns.count; i++) {
        known[i].index = columns.items[i];
        if (table->header)
            known[i].name = arena_string(loader->arena, table->header[columns.items[i]]);
    }
    field->columns = known;
    field->column_count = columns.count;
}

static void note_reading(Loader *loader, const Csv *table)
{
    if (table->title_rows)
        loader_note(loader, "%s: passed over %d line%s of title", table->name, table->title_rows,
                    table->title_rows == 1 ? "" : "s");
    if (!table->header && loader->spec->header == CSV_HEADER_AUTO)
        loader_note(loader, "%s has no header; set data.header to true if its first row is one",
                    table->name);
}

static bool covers_all(Arena *arena, Columns columns, int64_t width)
{
    bool *taken = ARENA_ARRAY(arena, bool, (size_t)width);
    VEC_EACH (column, columns)
        taken[*column] = true;
    return !memchr(taken, false, (size_t)width);
}

static bool select_from_array(Loader *loader, const FieldLoad *load, Source *source)
{
    const Tree *first = load->options->selection.items[0];
    if (source->kind != SOURCE_ARRAY || source->array.rank > 2)
        return error_at(loader->error, first->position,
                        "%s is neither a table nor a matrix, so it has no columns", source->name);
    int64_t width = array_span(&source->array, 1);
    Columns columns = {0};
    bool resolved = resolve_stated(loader, source, load->options, &columns);
    if (load->trained && width == load->options->selection.count &&
        !covers_all(loader->scratch, columns, width))
        return true; /* Its columns were picked already, since they are not merely reordered. */
    if (!resolved)
        return false;
    Arena fresh = {0};
    Array next = source->array;
    next.rank = 2;
    next.dim[1] = columns.count;
    char *out = source_allocate(loader, source, &fresh, &next);
    next.big_endian = source->array.big_endian;
    int size = element_size(next.type);
    for (int64_t row = 0; out && row < next.dim[0]; row++)
        for (int i = 0; i < columns.count; i++)
            memcpy(out + (row * columns.count + i) * size,
                   (const char *)source->array.data + (row * width + columns.items[i]) * size,
                   (size_t)size);
    return source_replace(source, &fresh, next, out != NULL);
}

static bool select_from_table(Loader *loader, FieldLoad *load, Source *source, TableParts *parts)
{
    Field *field = load->field;
    Columns columns = {0};
    note_reading(loader, source->table);
    bool ok = field->column_count ? match_columns(loader, field, source, &columns)
                                  : claimed_columns(loader, source, &columns);
    if (!ok || (!columns.count && !remaining_columns(loader, load, source, &columns)))
        return false;
    if (columns.count == 1 && !load->categorical &&
        columns.items[0] == image_column(loader, source->table))
        return cells_to_paths(loader, source, columns.items[0]);
    if (!field->column_count)
        record_columns(loader, field, source->table, columns);
    VEC_PUSH(loader->scratch, *parts, (TablePart){source, columns.items});
    return true;
}

bool columns_select(Loader *loader, FieldLoad *load)
{
    TableParts parts = {0};
    VEC_EACH (item, load->sources) {
        Source *source = *item;
        bool ok = true;
        if (source->kind == SOURCE_TABLE)
            ok = select_from_table(loader, load, source, &parts);
        else if (load->options->selection.count && !load->field->column_count &&
                 !(load->trained && source->kind == SOURCE_IMAGES))
            ok = select_from_array(loader, load, source);
        if (!ok)
            return false;
    }
    return !parts.count || cells_convert(loader, load, parts);
}
