#include "data/tables/lines.h"

#include "formats/text_decode.h"

#include <string.h>

/* A table shows itself by tabs, or by a first line that has the column's name and no space. */
bool lines_are_texts(const DataContext *cx, const char *name, Bytes bytes)
{
    Fields trained = cx->request->trained;
    const Field *x = trained.count ? &trained.items[0] : NULL;
    if (!cx->predicts || !x || !x->tokens || x->column_count != 1 || !path_ends_with(name, ".txt"))
        return false;
    const char *text = (const char *)bytes.data;
    const char *column = x->columns->name;
    size_t length = strcspn(text, "\r\n");
    bool has_header =
        column && !memchr(text, ' ', length) && memmem(text, length, column, strlen(column));
    return !has_header && !memchr(text, '\t', length);
}

bool lines_parse(const DataContext *cx, Arena *arena, const char *name, Bytes bytes, Csv *table,
                 Error *error)
{
    char *text = NULL;
    if (!text_decode(arena, name, bytes, cx->spec->encoding, &text, error))
        return false;
    VEC(CsvRow) rows = {0};
    int count = 0; /* up to the last line with a text */
    for (int64_t number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        bool is_filled = line[strspn(line, " \r")];
        VEC_PUSH(arena, rows, (CsvRow){is_filled ? line : "", number, 1, is_filled, is_filled});
        count = is_filled ? rows.count : count;
        if (path_ends_with(line, "\r"))
            line[strlen(line) - 1] = '\0';
    }
    *table = (Csv){name, '\t', .column_count = 1, .rows = rows.items, .row_count = count};
    return count || error_set(error, STATUS_INPUT, "%s: the file has no text", name);
}
