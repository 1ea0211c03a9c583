#include "data/columns/column.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* So few different values are categories, however short the table. */
enum { FEW_VALUES = 20 };

static const ColumnType *const types[] = {
#define COLUMN_TYPE(name) &name##_column,
#include "data/columns/list.def"
#undef COLUMN_TYPE
};

const ColumnType *column_type_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i]->name, name) == 0)
            return types[i];
    return NULL;
}

Names column_type_names(Arena *arena)
{
    Names names = {0};
    for (int i = 0; i < COUNT_OF(types); i++)
        VEC_PUSH(arena, names, types[i]->name);
    return names;
}

const ColumnType *column_guess(const ColumnView *view)
{
    const ColumnType *best = &category_column;
    Evidence strongest = EVIDENCE_NONE;
    for (int i = 0; i < COUNT_OF(types) && strongest < EVIDENCE_PURPOSE; i++) {
        Evidence evidence = types[i]->guess ? types[i]->guess(view) : EVIDENCE_NONE;
        if (evidence > strongest) {
            strongest = evidence;
            best = types[i];
        }
    }
    return best;
}

const char *column_describe(Arena *arena, const FieldColumn *column)
{
    const ColumnType *type = column_type_find(column->type);
    if (type && type->left_out)
        return "left out";
    return type && type->describe ? type->describe(arena, column) : "";
}

const Cells *column_cells(const ColumnView *view)
{
    return &view->sheet->columns[view->index];
}

const char *column_words(const ColumnView *view)
{
    const char *name = view->sheet->names ? view->sheet->csv.header[view->index] : "";
    char *words = ARENA_ARRAY(view->cx->scratch, char, 2 * strlen(name) + 1);
    size_t length = 0;
    unsigned char before = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; before = *at++) {
        if (strchr(" _-.:", *at))
            continue;
        if (length && (strchr(" _-.:", before) || (isupper(*at) && islower(before))))
            words[length++] = ' ';
        words[length++] = (char)tolower(*at);
    }
    return words;
}

bool column_is_called(const ColumnView *view, const char *endings)
{
    const char *words = column_words(view);
    size_t length = strlen(words);
    for (size_t span = 0; *endings; endings += span + (endings[span] == '|')) {
        span = strcspn(endings, "|");
        if (span <= length && strncmp(words + length - span, endings, span) == 0 &&
            (span == length || words[length - span - 1] == ' '))
            return true;
    }
    return false;
}

bool column_nearly_all_differ(const ColumnView *view)
{
    int64_t distinct = cells_distinct(column_cells(view));
    return distinct > FEW_VALUES && 2 * distinct > column_cells(view)->count;
}

void column_problem(const ColumnView *view, int code, int64_t others, const char *what)
{
    Arena *arena = view->cx->scratch;
    const Cells *cells = column_cells(view);
    const char *more =
        others ? arena_format(arena, " (and %" PRId64 " more such cell%s)", others, plural(others))
               : "";
    context_problem(view->cx, "%s: column %s holds '%.60s'%s, %s",
                    sheet_where(arena, view->sheet, cells_find(cells, code)),
                    sheet_column_text(arena, view->sheet, view->index), cells->words.items[code],
                    more, what);
}
