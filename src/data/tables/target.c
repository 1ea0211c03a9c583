#include "data/tables/target.h"

#include "data/columns/column.h"
#include "data/images/listed.h"
#include "data/layouts/names.h"

enum { FEW_CLASSES = 10, MANY_CLASSES = 30 };

/* The last two are also the names of ordinary inputs: a ticket's class, a length in y. */
static const char *const names[] = {"label", "labels", "target", "class", "y"};
enum { PLAIN_NAMES = 3 };

static int find_named(const DataContext *cx, const Sheet *sheet, int from, int to)
{
    int column = -1;
    for (int i = from; column < 0 && i < to; i++)
        column = sheet_find(cx->scratch, sheet, names[i]);
    return column;
}

int target_named(const DataContext *cx, const Sheet *sheet)
{
    return find_named(cx, sheet, 0, COUNT_OF(names));
}

static const ColumnType *type_as_input(const DataContext *cx, const Sheet *sheet, int column)
{
    return column_guess(&(ColumnView){.cx = cx, .sheet = sheet, .index = column});
}

/* Whether a column says which split each row is for: "train", "val", "PublicTest". */
static bool names_splits(const DataContext *cx, const Cells *cells)
{
    VEC_EACH (word, cells->words)
        if (name_role(cx->scratch, *word).split < 0)
            return false;
    return cells->words.count > 0;
}

/* Of those that could be a target. */
static int last_column(const DataContext *cx, const Sheet *sheet)
{
    int last = sheet->csv.column_count - 1;
    while (last && sheet->is_key && sheet->is_key[last])
        last--;
    if (sheet->is_key)
        return last;
    while (last > 1 && (names_splits(cx, &sheet->columns[last]) ||
                        (sheet->names && !sheet->csv.header[last][0] &&
                         type_as_input(cx, sheet, last) == &empty_column)))
        last--;
    return last == sheet->picture_column || !last ? last - 1 : last;
}

int target_usual(const DataContext *cx, const Sheet *sheet)
{
    int named = target_named(cx, sheet);
    return named >= 0 ? named : last_column(cx, sheet);
}

/* Ids and lists of images come before it. */
static int first_column(const DataContext *cx, const Sheet *sheet)
{
    int images = sheet->picture_column;
    int column = 0;
    while (column < sheet->csv.column_count - 1 &&
           (column == images || type_as_input(cx, sheet, column) == &id_column))
        column++;
    return column;
}

static int refuse(const DataContext *cx, const Sheet *sheet, int one, int other, const char *why)
{
    Arena *arena = cx->scratch;
    const char *rival = sheet_column_text(arena, sheet, other);
    context_problem(cx, "%s: the target is unclear: column %s %s%s%s; name the target %s",
                    sheet->csv.name, sheet_column_text(arena, sheet, one), why,
                    one == other ? "" : ", and it may as well be ", one == other ? "" : rival,
                    cx->request->is_for_draft ? "with --target" : "in data.fields.y.column");
    return -1;
}

/* Why the last column is unlikely to be the target, given the first; or NULL. */
static const char *find_doubt(const FieldLoad *load, const ColumnView *last, const Cells *first)
{
    const Cells *cells = column_cells(last);
    bool wants_classes = load->categorical && !load->options->classes.count;
    if (wants_classes && column_nearly_all_differ(last))
        return "is the last, but has too many values to be classes";
    if (cells == first || cells->count <= FEW_CLASSES || first->gaps ||
        cells_distinct(first) > MANY_CLASSES)
        return NULL;
    if (cells->gaps && cells_distinct(first) <= FEW_CLASSES)
        return "is the last, but has empty cells";
    int64_t distinct = cells_distinct(cells);
    if (distinct == 1 && cells_distinct(first) > 1)
        return "is the last, but is always the same";
    if (wants_classes && cells->numbers && !first->numbers &&
        (distinct > FEW_CLASSES || column_is_called(last, "year|month|day|hour")))
        return "is the last, but holds a quantity";
    return NULL;
}

static bool is_content(const ColumnType *type)
{
    return type == &text_column || type == &vector_column;
}

/* Tables that do not end in their target mostly start with it. */
static int guess_by_place(const DataContext *cx, const FieldLoad *load, const Sheet *sheet)
{
    int last = last_column(cx, sheet);
    if (last < 0 || listed_images_in(sheet, last))
        return last;
    int first = first_column(cx, sheet);
    const Cells *start = &sheet->columns[first];
    const ColumnType *type = type_as_input(cx, sheet, last);
    ColumnView view = {.cx = cx, .sheet = sheet, .index = last};
    bool are_tags = names_contain(cx->request->chances, "y") && type == &text_column;
    /* A label and then its texts, as in the SMS messages, or its pixels. */
    int content = last;
    while (content > first && is_content(type_as_input(cx, sheet, content)))
        content--;
    if (is_content(type) && !are_tags && content == first && cells_distinct(start) <= MANY_CLASSES)
        return first;
    const char *kind = type == &date_column     ? "a date"
                       : type == &vector_column ? "lists of numbers"
                                                : type->left_out;
    if (kind && !are_tags)
        return refuse(cx, sheet, last, first,
                      arena_format(cx->scratch, "is the last, but is %s", kind));
    const char *doubt = find_doubt(load, &view, start);
    return doubt ? refuse(cx, sheet, last, first, doubt) : last;
}

int target_guess(const DataContext *cx, const FieldLoad *load, const Sheet *sheet,
                 const Sheet *test)
{
    Columns absent = test ? sheet_lacked_by(cx->scratch, sheet, test) : (Columns){0};
    int lacking = absent.count == 1 ? absent.items[0] : -1;
    int plain = find_named(cx, sheet, 0, PLAIN_NAMES);
    if (plain < 0 && lacking >= 0)
        return lacking;
    int named = target_named(cx, sheet);
    if (named < 0 && absent.count && absent.items[absent.count - 1] < last_column(cx, sheet))
        return refuse(cx, sheet, absent.items[0], absent.items[1], "is not in the test table");
    if (named < 0)
        return guess_by_place(cx, load, sheet);
    if (sheet->is_repeated[named])
        return refuse(cx, sheet, named, named, "has the same name as another");
    int last = last_column(cx, sheet);
    for (int i = 0; named != lacking && i < COUNT_OF(names); i++) {
        int other = find_named(cx, sheet, i, i + 1);
        bool is_rival = other >= 0 && other != named && (i < PLAIN_NAMES || plain < 0);
        if (is_rival)
            return refuse(cx, sheet, named, other, "is named like one");
    }
    bool is_first = named == first_column(cx, sheet);
    if (plain < 0 && named != last && !is_first && sheet->picture_column < 0)
        return refuse(cx, sheet, named, last, "is named like one, but stands among the inputs");
    return named;
}
