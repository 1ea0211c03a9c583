#include "cli/preview.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "formats/grid.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SAMPLES = 48, COLUMNS = 8, LEAST_WIDTH = 96, MOST_VALUES = 1 << 25 };

static int find_images(Fields fields)
{
    for (int i = 0; i < fields.count; i++)
        if (!fields.items[i].classes.count &&
            (fields.items[i].rank == 2 || fields.items[i].rank == 3))
            return i;
    return -1;
}

/* The first field that has one value a sample. */
static int find_labels(Fields fields)
{
    for (int i = 0; i < fields.count; i++)
        if (field_size(&fields.items[i]) == 1)
            return i;
    return -1;
}

static const char *caption(Arena *arena, const Field *field, const void *rows, int64_t sample)
{
    float stored = field_stored(field, rows, sample);
    if (field->classes.count)
        return classes_name(arena, &field->classes, (int)stored);
    return arena_format(arena, "%.4g", stored);
}

/* So that a dull picture stays dull, the range is that of all possible values, not of these. */
static void set_range(const Field *field, Grid *grid)
{
    grid->black = INFINITY;
    grid->white = -INFINITY;
    for (int c = 0; c < max64(field->statistic_count, 1); c++) {
        grid->black = fmin(grid->black, field_normalize(field, c, field->black));
        grid->white = fmax(grid->white, field_normalize(field, c, field->white));
    }
}

static bool check_request(Arena *arena, const Dataset *dataset, const char *path, Error *error)
{
    if (!path_ends_with(path, ".png"))
        return error_set(error, STATUS_INPUT, "--preview takes a name that ends in .png, not '%s'",
                         path);
    if (dataset->invented || !dataset->fields.count)
        return error_set(error, STATUS_INPUT,
                         "--preview needs the data's files, and there are none");
    if (find_images(dataset->fields) < 0 || dataset->splits[SPLIT_TRAIN].windows.stride)
        return error_set(error, STATUS_INPUT,
                         "--preview draws images, and no field has a shape such as [28, 28, 1]");
    /* A table may list images in any folder, where only those that exist need protecting. */
    Names read = {0};
    VEC_EACH (input, dataset->paths)
        VEC_PUSH(arena, read, *input);
    VEC_EACH (folder, dataset->image_folders)
        if (access(path, F_OK) == 0)
            VEC_PUSH(arena, read, *folder);
    VEC_EACH (input, read)
        if (path_is_under(path, *input))
            return error_set(error, STATUS_INPUT,
                             "--preview %s would change the data in %s; choose another place", path,
                             *input);
    return true;
}

bool preview_write(Arena *arena, const Dataset *dataset, const char *path, Error *error)
{
    if (!check_request(arena, dataset, path, error))
        return false;
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    int images = find_images(dataset->fields);
    int labels = find_labels(dataset->fields);
    const Field *field = &dataset->fields.items[images];
    int64_t size = field_size(field);
    int64_t count = clamp64(MOST_VALUES / size, 1, min64(train->count, MOST_SAMPLES));
    float *values = memory_take(arena, count * size, sizeof(float), path, error);
    if (!values)
        return false;
    const char **captions = ARENA_ARRAY(arena, const char *, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        int64_t sample = i * train->count / count; /* Files are often sorted by class. */
        for (int64_t k = 0; k < size; k++)
            values[i * size + k] = (float)field_normalize(
                field, k, field_stored(field, train->rows[images], sample * size + k));
        if (labels >= 0)
            captions[i] =
                caption(arena, &dataset->fields.items[labels], train->rows[labels], sample);
    }
    Grid grid = {.count = count,
                 .height = (int)field->dim[0],
                 .width = (int)field->dim[1],
                 .channels = field->rank == 3 ? (int)field->dim[2] : 1,
                 .values = values,
                 .columns = (int)min64(count, COLUMNS),
                 .zoom = (int)ceil_div(LEAST_WIDTH, max64(field->dim[0], field->dim[1])),
                 .captions = labels >= 0 ? captions : NULL};
    set_range(field, &grid);
    Image image;
    return grid_draw(arena, &grid, &image, error) && png_save(path, image, error);
}
