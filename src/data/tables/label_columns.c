#include "data/tables/label_columns.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

static const Classes *known_classes(const FieldLoad *load)
{
    return load->trained ? &load->field->classes : &load->options->classes;
}

const ColumnType *label_column_type(const FieldLoad *load, const FieldColumn *column,
                                    const ColumnView *view)
{
    const Classes *known = known_classes(load);
    const ColumnType *type = column_type_find(column->type);
    if (type == &boolean_column && !view->is_alone)
        return type;
    /* Its only words may have been in rows that were dropped. */
    bool was_words = load->trained && type == &category_column && !load->options->classes.count;
    if (view->is_alone && known->names)
        return known->numeric && !was_words ? &number_column : &category_column;
    if (known->names && !known->numeric && !column_cells(view)->numbers)
        return &category_column;
    return type == &number_column ? type : &category_column;
}

/* NA is a label where the classes say so, or where it stands among codes such as EU and AS. */
static bool has_label_na(const FieldLoad *load, const Cells *cells)
{
    const Classes *known = known_classes(load);
    if (known->names)
        return names_contain((Names){(const char **)known->names, known->count, 0}, "NA");
    int codes = 0;
    VEC_EACH (word, cells->words) {
        const unsigned char *at = (const unsigned char *)*word;
        if (cell_is_missing(*word))
            continue;
        if (!isupper(at[0]) || !isupper(at[1]) || strlen(*word) > 4 || strcmp(*word, "TRUE") == 0 ||
            strcmp(*word, "YES") == 0 || strcmp(*word, "NO") == 0)
            return false;
        codes += !at[2];
    }
    return codes > 0;
}

static bool take_words(const DataContext *cx, const FieldLoad *load, Source *source, int width)
{
    int64_t rows = source->array.dim[0];
    const char **strings = (const char **)memory_take(cx->scratch, rows * width, sizeof(char *),
                                                      source->name, cx->error);
    if (!strings)
        return false;
    const char **out = strings;
    for (int i = 0; i < load->field->column_count; i++) {
        Cells cells = source->cells[i];
        if (!cells.count)
            continue;
        if (!cells_spell(cx->scratch, &cells, cx->error))
            return false;
        bool keeps_na = has_label_na(load, &cells);
        const char **labels = ARENA_ARRAY(cx->scratch, const char *, (size_t)cells.words.count);
        for (int code = 0; code < cells.words.count; code++) {
            const char *word = cells.words.items[code];
            bool is_label = !cell_is_missing(word) || (keeps_na && strcmp(word, "NA") == 0);
            labels[code] = is_label ? word : NULL;
        }
        for (int64_t row = 0; row < rows; row++)
            out[row * width] = labels[cells.codes[row]];
        out++;
    }
    source->kind = SOURCE_WORDS;
    source->strings = strings;
    source->array = (Array){.rank = 2, .dim = {rows, width}};
    return true;
}

static bool take_numbers(const DataContext *cx, const FieldLoad *load, Source *source, int width)
{
    Arena fresh = {0};
    Array next = {.type = ELEMENT_F64, .rank = 2, .dim = {source->array.dim[0], width}};
    double *out = source_allocate(cx, source, &fresh, &next);
    bool ok = out != NULL;
    for (int i = 0; ok && i < load->field->column_count; i++) {
        const Cells *cells = &source->cells[i];
        for (int64_t row = 0; row < cells->count; row++)
            out[row * width] = cells->numbers[row];
        out += cells->count > 0;
    }
    return source_replace(source, &fresh, next, ok);
}

bool label_columns_take(const DataContext *cx, const FieldLoad *load, Source *source)
{
    int width = 0;
    bool has_words = false;
    bool are_plain = true;
    for (int i = 0; i < load->field->column_count; i++) {
        const FieldColumn *column = &load->field->columns[i];
        width += column->width > 0;
        has_words |= source->cells[i].codes != NULL;
        are_plain &= !column->width || strcmp(column->type, number_column.name) == 0;
    }
    /* The target of bce is labels if it turns out to be whole numbers. */
    bool may_be_labels = !load->trained && width == 1 && are_plain &&
                         names_contain(cx->request->chances, source->field);
    if (!load->categorical && !may_be_labels)
        return true;
    return (has_words ? take_words : take_numbers)(cx, load, source, width);
}
