#include "data/tables/join.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

/* The row numbers that pandas writes are no ids, since either table's may have been reset. */
static bool share_ids(const Csv *inputs, const Csv *labels)
{
    const char *name = inputs->header && labels->header ? inputs->header[0] : "";
    return *name && strcmp(name, labels->header[0]) == 0 && strcmp(name, "0") != 0 &&
           strcmp(name, "Unnamed: 0") != 0 && labels->column_count > 1 &&
           labels->row_count < INT32_MAX;
}

static bool are_in_step(const Csv *inputs, const Csv *labels)
{
    for (int64_t row = 0; row < min64(inputs->row_count, labels->row_count); row++)
        if (strcmp(inputs->rows[row].cells, labels->rows[row].cells) != 0)
            return false;
    return inputs->row_count == labels->row_count;
}

bool join_by_id(const DataContext *cx, const Csv *inputs, Sheet *sheet)
{
    Csv *labels = &sheet->csv;
    if (!share_ids(inputs, labels))
        return true;
    sheet->is_joined = are_in_step(inputs, labels);
    if (sheet->is_joined)
        return true;
    Table places = {.arena = cx->scratch};
    for (int row = 0; row < labels->row_count; row++) {
        const char *id = labels->rows[row].cells;
        if (table_intern(&places, id, strlen(id), row) != row)
            return true;
    }
    CsvRow *rows =
        memory_take(cx->scratch, inputs->row_count, sizeof *rows, labels->name, cx->error);
    if (!rows)
        return false;
    for (int64_t row = 0; row < inputs->row_count; row++) {
        const char *id = inputs->rows[row].cells;
        int place = table_get(&places, id, strlen(id));
        if (place == TABLE_ABSENT)
            return context_fail(cx,
                                "%s:%" PRId64 ": %s has no row whose '%.100s' is %.100s; check "
                                "that the two belong together",
                                inputs->name, inputs->rows[row].line, labels->name,
                                inputs->header[0], id);
        rows[row] = labels->rows[place];
    }
    sheet->is_joined = true;
    labels->rows = rows;
    labels->row_count = inputs->row_count;
    context_note(cx, "%s: its rows are matched with those of %s by column '%.100s'", labels->name,
                 inputs->name, inputs->header[0]);
    return true;
}
