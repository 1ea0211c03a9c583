#include "data/tables/choice.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static int64_t width_of(const Source *source)
{
    return source->sheet ? source->sheet->csv.column_count : array_span(&source->array, 1);
}

/* A number is an index, unless it is quoted or too large, and a column has it as its name. */
static int find_column(const DataContext *cx, const Source *source, const char *text, bool quoted)
{
    double count = (double)width_of(source);
    double index = 0;
    bool in_range = cell_number(text, false, &index) && index == floor(index) && index >= -count &&
                    index < count;
    int column =
        source->sheet && (quoted || !in_range) ? sheet_find(cx->scratch, source->sheet, text) : -1;
    if (column >= 0 || !in_range)
        return column;
    return (int)(index < 0 ? index + count : index);
}

static void add_problem(const DataContext *cx, const Tree *choice, const char *message)
{
    Error located;
    error_fill_at(&located, choice->position, "%s", message);
    context_problem(cx, "%s", located.message);
}

static void refuse_absent(const DataContext *cx, const Source *source, const Tree *choice,
                          const char *text)
{
    double index = 0;
    add_problem(cx, choice,
                source->sheet && !cell_number(text, false, &index)
                    ? sheet_lacks_text(cx, source->sheet, text)
                    : arena_format(cx->scratch,
                                   "%s has no column '%s'; its columns are 0 to %" PRId64,
                                   source->name, text, width_of(source) - 1));
}

static void check_not_repeated(const DataContext *cx, const Source *source, const Tree *choice,
                               const char *text, int column)
{
    if (source->sheet && source->sheet->is_repeated[column] &&
        sheet_find(cx->scratch, source->sheet, text) == column)
        add_problem(cx, choice,
                    arena_format(cx->scratch,
                                 "%s has several columns called '%s'; give the index %d for the "
                                 "first, or '%s.1' for the second",
                                 source->name, text, column, text));
}

int choice_column(const DataContext *cx, const Source *source, const Tree *choice)
{
    int column = find_column(cx, source, choice->text, choice->quoted);
    if (column < 0)
        refuse_absent(cx, source, choice, choice->text);
    else
        check_not_repeated(cx, source, choice, choice->text, column);
    return column;
}

/* What one item of a list stands for. */
typedef struct {
    const char *text; /* without the `!` */
    bool excludes, is_glob;
    Columns columns;
} Entry;

/* A text that is a column's name is that column, whatever characters it has. */
static Entry read_entry(const DataContext *cx, const Source *source, const char *text, bool quoted)
{
    Entry entry = {.text = text};
    int column = find_column(cx, source, text, quoted);
    if (column < 0 && text[0] == '!') {
        entry = (Entry){.text = text + 1, .excludes = true};
        column = find_column(cx, source, entry.text, true);
    }
    if (column >= 0)
        VEC_PUSH(cx->scratch, entry.columns, column);
    entry.is_glob = column < 0 && strpbrk(entry.text, "*?[");
    const char *const *names = source->sheet ? source->sheet->names : NULL;
    for (int i = 0; entry.is_glob && i < width_of(source); i++)
        if (fnmatch(entry.text, names ? names[i] : "", FNM_CASEFOLD) == 0)
            VEC_PUSH(cx->scratch, entry.columns, i);
    return entry;
}

Columns choice_columns(const DataContext *cx, const Source *source, const FieldSpec *options,
                       const bool *taken, bool *listed)
{
    int width = (int)width_of(source);
    /* For each column, its place from 1 in `added` since it was last excluded; or 0. */
    int *since = ARENA_ARRAY(cx->scratch, int, (size_t)width);
    Columns added = {0};
    VEC_EACH (choice, options->selection) {
        Entry entry = read_entry(cx, source, (*choice)->text, (*choice)->quoted);
        if (!entry.columns.count)
            refuse_absent(cx, source, *choice, entry.text);
        else if (!entry.is_glob)
            check_not_repeated(cx, source, *choice, entry.text, entry.columns.items[0]);
        for (int i = 0; choice == options->selection.items && entry.excludes && i < width; i++) {
            if (taken && taken[i])
                continue;
            VEC_PUSH(cx->scratch, added, i);
            since[i] = added.count;
        }
        VEC_EACH (column, entry.columns) {
            if (entry.excludes) {
                since[*column] = 0;
            } else if (!entry.is_glob || (!since[*column] && !(taken && taken[*column]))) {
                VEC_PUSH(cx->scratch, added, *column);
                since[*column] = since[*column] ? since[*column] : added.count;
            }
            if (listed && !entry.is_glob)
                listed[*column] = true;
        }
    }
    Columns columns = {0};
    for (int i = 0; i < added.count; i++)
        if (since[added.items[i]] && since[added.items[i]] <= i + 1)
            VEC_PUSH(cx->scratch, columns, added.items[i]);
    return columns;
}

bool choice_asks_for(const DataContext *cx, const Source *source, const FieldSpec *options,
                     int column)
{
    bool asks = false;
    VEC_EACH (choice, options->selection) {
        Entry entry = read_entry(cx, source, (*choice)->text, (*choice)->quoted);
        VEC_EACH (match, entry.columns)
            if (*match == column)
                asks = !entry.excludes && (!entry.is_glob || strcmp(entry.text, "*") != 0);
    }
    return asks;
}

Columns choice_of_key(const DataContext *cx, const Source *source, const char *key, bool *is_glob)
{
    Entry entry = read_entry(cx, source, key, true);
    *is_glob = entry.is_glob;
    return entry.excludes ? (Columns){0} : entry.columns;
}

/* A trained model may be given a matrix whose columns were picked already. One that the options
 * merely reorder is no such matrix. */
static bool is_cut_already(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    int64_t width = width_of(source);
    if (!load->trained || width != field_size(load->field))
        return false;
    bool *covered = ARENA_ARRAY(cx->scratch, bool, (size_t)width);
    VEC_EACH (choice, load->options->selection) {
        int column = find_column(cx, source, (*choice)->text, false);
        if (column >= 0)
            covered[column] = true;
    }
    return memchr(covered, false, (size_t)width) != NULL;
}

bool choice_cut_matrix(const DataContext *cx, const FieldLoad *load, Source *source)
{
    if (source->kind != SOURCE_ARRAY || source->array.rank > 2 || width_of(source) > FIELD_MAX_SIZE)
        return error_at(cx->error, load->options->selection.items[0]->position,
                        "%s is neither a table nor a matrix, so it has no columns", source->name);
    if (is_cut_already(cx, load, source))
        return true;
    Columns columns = choice_columns(cx, source, load->options, NULL, NULL);
    if (!context_check(cx))
        return false;
    if (!columns.count)
        return context_fail(cx, "%s: no columns are left for %s", source->name, source->field);
    int64_t width = width_of(source);
    Arena fresh = {0};
    Array next = source->array;
    next.rank = 2;
    next.dim[1] = columns.count;
    char *out = source_allocate(cx, source, &fresh, &next);
    next.big_endian = source->array.big_endian;
    int size = element_size(next.type);
    for (int64_t row = 0; out && row < next.dim[0]; row++)
        for (int i = 0; i < columns.count; i++)
            memcpy(out + (row * columns.count + i) * size,
                   (const char *)source->array.data + (row * width + columns.items[i]) * size,
                   (size_t)size);
    return source_replace(source, &fresh, next, out != NULL);
}
