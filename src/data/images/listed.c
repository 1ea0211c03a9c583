#include "data/images/listed.h"

#include "base/memory.h"
#include "formats/image.h"

#include <string.h>

int listed_images_column(const DataContext *cx, const Sheet *sheet)
{
    (void)cx;
    for (int i = 0; i < sheet->csv.column_count; i++)
        if (sheet->columns[i].words.count && image_name(sheet->columns[i].words.items[0]))
            return i;
    return -1;
}

bool listed_images_take(const DataContext *cx, Source *source, int column)
{
    const Cells *cells = &source->sheet->columns[column];
    const char **paths = (const char **)memory_take(cx->scratch, cells->count, sizeof(char *),
                                                    source->name, cx->error);
    if (!paths)
        return false;
    const char *folder = path_folder(cx->scratch, source->name);
    for (int64_t row = 0; row < cells->count; row++) {
        if (cells_is_gap(cells, row))
            continue;
        char *path = arena_string(cx->scratch, cells->words.items[cells->codes[row]]);
        for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
            *slash = '/'; /* The table was made on Windows. */
        paths[row] = path_join(cx->scratch, folder, path);
    }
    source->kind = SOURCE_IMAGES;
    source->strings = paths;
    return true;
}
