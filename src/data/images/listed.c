#include "data/images/listed.h"

#include "base/memory.h"
#include "data/images/finder.h"
#include "data/images/mask_file.h"
#include "formats/picture.h"

#include <string.h>

int listed_images_find(const DataContext *cx, const Sheet *sheet)
{
    Fields trained = cx->request->trained;
    int x = fields_find(trained, "x");
    return x >= 0 && trained.items[x].column_count ? -1 : finder_column(cx, &sheet->csv);
}

bool listed_images_in(const Sheet *sheet, int column)
{
    Names words = sheet->columns[column].words;
    return column == sheet->picture_column ||
           (sheet->picture_column >= 0 && words.count && picture_name(words.items[0]));
}

bool listed_images_take(const DataContext *cx, Source *source, int column)
{
    const Csv *table = &source->sheet->csv;
    const char **paths = (const char **)memory_take(cx->scratch, table->row_count, sizeof(char *),
                                                    source->name, cx->error);
    if (!paths)
        return false;
    Finder finder;
    finder_open(cx, table, column, &finder);
    const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)table->column_count);
    for (int64_t row = 0; row < table->row_count; row++) {
        csv_cells(table, row, cells);
        if (!cells_is_gap(&source->sheet->columns[column], row))
            paths[row] = finder_path(cx, &finder, cells[column]);
    }
    bool is_elsewhere = strcmp(finder.folders.items[0], path_folder(cx->scratch, table->name)) != 0;
    if ((finder.ending || is_elsewhere) && paths[table->row_count - 1])
        context_note(cx, "%s: column %s names images, such as %s", source->name,
                     sheet_column_text(cx->scratch, source->sheet, column),
                     paths[table->row_count - 1]);
    source->are_masks =
        column != source->sheet->picture_column && paths[0] && mask_is_plausible(paths[0]);
    source->kind = SOURCE_IMAGES;
    source->strings = paths;
    return true;
}

Columns listed_images_flags(const DataContext *cx, const Sheet *sheet)
{
    Columns flags = {0};
    for (int column = 0; sheet->picture_column >= 0 && column < sheet->csv.column_count; column++) {
        const Cells *cells = &sheet->columns[column];
        if (column == sheet->picture_column)
            continue;
        for (int64_t row = 0; row < cells->count; row++)
            if (!cells->numbers || (cells->numbers[row] != 0 && cells->numbers[row] != 1))
                return (Columns){0};
        VEC_PUSH(cx->scratch, flags, column);
    }
    return flags.count > 1 ? flags : (Columns){0};
}
