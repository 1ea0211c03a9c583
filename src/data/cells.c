#include "data/cells.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "data/labels.h"
#include "data/source.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With more rows than this, a column whose words all differ is taken for an identifier. */
enum { IDENTIFIER_ROWS = 50 };
/* So many words need at least as many rows, and so 256 GiB when they are one-hot. */
enum { MOST_WORDS = 1 << 18 };
enum { MOST_NOTES = 30 };

/* One row of one part, moved on by row_next. */
typedef struct {
    Loader *loader;
    const TablePart *part;
    int64_t index;
    const char **cells;
} Row;

static Row row_before_first(Loader *loader, const TablePart *part)
{
    size_t count = (size_t)part->source->table->column_count;
    return (Row){loader, part, -1, ARENA_ARRAY(loader->scratch, const char *, count)};
}

static bool row_next(Row *row)
{
    const Csv *table = row->part->source->table;
    if (++row->index == table->row_count)
        return false;
    csv_cells(table, row->index, row->cells);
    return true;
}

static const char *row_cell(const Row *row, int column)
{
    return row->cells[row->part->columns[column]];
}

static bool row_number(const Row *row, int column, double *value)
{
    return cell_number(row_cell(row, column), row->part->source->table->decimal_comma, value);
}

/* "iris.csv:12: column 'petal'" */
static const char *row_where(const Row *row, int column)
{
    const Source *source = row->part->source;
    Arena *arena = row->loader->scratch;
    return arena_format(arena, "%s: column %s", source_where(row->loader, source, row->index),
                        csv_column_text(arena, source->table, row->part->columns[column]));
}

static bool allow_missing(const Row *row, int column)
{
    return row->loader->spec->missing != MISSING_ERROR ||
           loader_fail(row->loader, "%s has a missing value; set data.missing to drop or mean",
                       row_where(row, column));
}

static bool not_a_number(const Row *row, int column)
{
    const char *cell = row_cell(row, column);
    const char *advice = "correct it, or leave the column out with data.fields.x.columns";
    if (strcmp(row->part->source->field, "y") == 0)
        advice = "correct it, or if it is a label, list the labels in data.fields.y.classes";
    if (!row->index && !row->part->source->table->header)
        advice = "correct it, or if this row is a header, set data.header to true";
    if (cell_resembles_number(cell))
        advice = "write plain numbers, with one kind of decimal mark and no units or thousands "
                 "separators";
    return loader_fail(row->loader, "%s holds '%.60s', which is not a number; %s",
                       row_where(row, column), cell, advice);
}

typedef struct {
    int64_t numbers, near_numbers, words;
} Tally;

static Tally *tally_columns(Loader *loader, const Field *field, TableParts parts)
{
    Tally *tallies = ARENA_ARRAY(loader->scratch, Tally, (size_t)field->column_count);
    VEC_EACH (part, parts) {
        for (Row row = row_before_first(loader, part); row_next(&row);) {
            for (int i = 0; i < field->column_count; i++) {
                double value = 0;
                if (row_number(&row, i, &value))
                    tallies[i].numbers++;
                else if (cell_resembles_number(row_cell(&row, i)))
                    tallies[i].near_numbers++;
                else
                    tallies[i].words += !cell_is_missing(row_cell(&row, i));
            }
        }
    }
    return tallies;
}

/* Otherwise it holds numbers and any word is a slip, which must not turn the column one-hot. */
static bool holds_words(Tally tally)
{
    return tally.words > tally.numbers + tally.near_numbers;
}

static bool too_many_words(Loader *loader, const Field *field, TableParts parts, int column)
{
    const Csv *table = parts.items[0].source->table;
    return loader_fail(loader,
                       "%s: column %s holds too many different words to be one-hot; list the "
                       "inputs without it in data.fields.%s.columns",
                       table->name,
                       csv_column_text(loader->scratch, table, field->columns[column].index),
                       field->name);
}

/* One hash table serves every column, since there may be a million of them. */
static bool gather_words(Loader *loader, const Field *field, TableParts parts, const Tally *tallies,
                         Names *words)
{
    Table seen = {.arena = loader->scratch};
    Text key = {.arena = loader->scratch};
    VEC_EACH (part, parts) {
        for (Row row = row_before_first(loader, part); row_next(&row);) {
            for (int i = 0; i < field->column_count; i++) {
                if (!holds_words(tallies[i]) || cell_is_missing(row_cell(&row, i)))
                    continue;
                key.length = 0;
                text_append(&key, &i, sizeof i);
                text_puts(&key, row_cell(&row, i));
                if (table_intern(&seen, key.bytes, key.length, words[i].count) == words[i].count)
                    VEC_PUSH(loader->scratch, words[i], row_cell(&row, i));
                if (words[i].count > MOST_WORDS)
                    return too_many_words(loader, field, parts, i);
            }
        }
    }
    return true;
}

static bool learn_words(Loader *loader, Field *field, TableParts parts, const Tally *tallies)
{
    Names *words = ARENA_ARRAY(loader->scratch, Names, (size_t)field->column_count);
    bool any = false;
    for (int i = 0; i < field->column_count; i++)
        any |= holds_words(tallies[i]);
    if (any && !gather_words(loader, field, parts, tallies, words))
        return false;
    FieldColumn *columns = (FieldColumn *)field->columns;
    const Csv *table = parts.items[0].source->table;
    for (int i = 0; i < field->column_count; i++) {
        int count = words[i].count;
        if (!count)
            continue;
        const char *name = csv_column_text(loader->scratch, table, columns[i].index);
        if (count > IDENTIFIER_ROWS && count >= tallies[i].words)
            return too_many_words(loader, field, parts, i);
        columns[i].words = classes_sorted(loader->arena, words[i]);
        if (loader->dataset->notes.count >= MOST_NOTES)
            continue;
        loader_note(loader, "column %s becomes one-hot: %s", name,
                    classes_text(loader->scratch, &columns[i].words));
        classes_note_lookalikes(loader, &columns[i].words);
    }
    return true;
}

static int64_t column_width(const FieldColumn *column)
{
    return max64(column->words.count, 1);
}

static int compare_word(const void *word, const void *name)
{
    return strcmp(word, *(const char *const *)name);
}

/* The words are in strcmp's order. */
static bool encode_cell(const Row *row, int column, const Classes *words, float *out)
{
    const char *cell = row_cell(row, column);
    double value = 0;
    if (!words->count && row_number(row, column, &value)) {
        *out = (float)value;
        return fabs(value) <= FLT_MAX ||
               loader_fail(row->loader, "%s holds %.60s, which is too large for fp32",
                           row_where(row, column), cell);
    }
    if (cell_is_missing(cell)) {
        for (int64_t i = 0; i < max64(words->count, 1); i++)
            out[i] = NAN;
        return allow_missing(row, column);
    }
    if (!words->count)
        return not_a_number(row, column);
    const char *const *hot = (const char *const *)bsearch(
        cell, (const void *)words->names, (size_t)words->count, sizeof *hot, compare_word);
    if (!hot)
        return loader_fail(row->loader, "%s holds '%.60s', but in training it held only %s%s",
                           row_where(row, column), cell, classes_text(row->loader->scratch, words),
                           suggest(row->loader->scratch, cell, words->names, words->count));
    out[hot - words->names] = 1;
    return true;
}

static bool to_inputs(Loader *loader, const Field *field, const TablePart *part)
{
    Array next = {.type = ELEMENT_F32, .rank = 2, .dim = {part->source->table->row_count}};
    for (int i = 0; i < field->column_count; i++)
        next.dim[1] += column_width(&field->columns[i]);
    Arena fresh = {0};
    float *out = source_allocate(loader, part->source, &fresh, &next);
    bool ok = out != NULL;
    for (Row row = row_before_first(loader, part); ok && row_next(&row);) {
        for (int i = 0; ok && i < field->column_count; i++) {
            ok = encode_cell(&row, i, &field->columns[i].words, out);
            out += column_width(&field->columns[i]);
        }
    }
    return source_replace(part->source, &fresh, next, ok);
}

/* As doubles, so that "1.0" and "1" are one label, and long codes stay apart. */
static bool to_numeric_labels(Loader *loader, const Field *field, const TablePart *part)
{
    Arena fresh = {0};
    Array next = {.type = ELEMENT_F64,
                  .rank = 2,
                  .dim = {part->source->table->row_count, field->column_count}};
    double *out = source_allocate(loader, part->source, &fresh, &next);
    bool ok = out != NULL;
    for (Row row = row_before_first(loader, part); ok && row_next(&row);) {
        for (int i = 0; ok && i < field->column_count; i++, out++) {
            if (row_number(&row, i, out))
                continue;
            *out = NAN;
            ok =
                cell_is_missing(row_cell(&row, i)) ? allow_missing(&row, i) : not_a_number(&row, i);
        }
    }
    return source_replace(part->source, &fresh, next, ok);
}

static bool to_strings(Loader *loader, const TablePart *part, int count, SourceKind kind)
{
    Source *source = part->source;
    int64_t rows = source->table->row_count;
    const char **out = (const char **)memory_take(
        loader->scratch, rows * count, sizeof(const char *), source->name, loader->error);
    if (!out)
        return false;
    source->kind = kind;
    source->strings = out;
    source->array = (Array){.rank = 2, .dim = {rows, count}};
    for (Row row = row_before_first(loader, part); row_next(&row);) {
        for (int i = 0; i < count; i++, out++) {
            *out = cell_is_missing(row_cell(&row, i)) ? NULL : row_cell(&row, i);
            if (!*out && !allow_missing(&row, i))
                return false;
        }
    }
    return true;
}

bool cells_to_paths(Loader *loader, Source *source, int column)
{
    if (!to_strings(loader, &(TablePart){source, &column}, 1, SOURCE_IMAGES))
        return false;
    const char *folder = path_folder(loader->scratch, source->name);
    for (int64_t i = 0; i < source->array.dim[0]; i++) {
        if (!source->strings[i])
            continue;
        char *path = arena_string(loader->scratch, source->strings[i]);
        for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
            *slash = '/'; /* The table was made on Windows. */
        source->strings[i] = path_join(loader->scratch, folder, path);
    }
    return true;
}

static bool labels_are_words(const FieldLoad *load, const Tally *tallies)
{
    const Classes *known = load->trained ? &load->field->classes : &load->options->classes;
    if (known->names)
        return !known->numeric;
    for (int i = 0; i < load->field->column_count; i++)
        if (holds_words(tallies[i]))
            return true;
    return false;
}

bool cells_convert(Loader *loader, FieldLoad *load, TableParts parts)
{
    Field *field = load->field;
    const Tally *tallies = tally_columns(loader, field, parts);
    if (!load->trained && strcmp(field->name, "y") == 0 && field->column_count == 1)
        load->categorical |= holds_words(tallies[0]);
    if (!load->trained && !load->categorical && !learn_words(loader, field, parts, tallies))
        return false;
    VEC_EACH (part, parts) {
        bool ok = false;
        if (!load->categorical)
            ok = to_inputs(loader, field, part);
        else if (labels_are_words(load, tallies))
            ok = to_strings(loader, part, field->column_count, SOURCE_WORDS);
        else
            ok = to_numeric_labels(loader, field, part);
        if (!ok)
            return false;
    }
    return true;
}
