#include "data/shapes.h"

#include "base/memory.h"
#include "data/images/pictures.h"

#include <string.h>

static void swap(int64_t *a, int64_t *b)
{
    int64_t first = *a;
    *a = *b;
    *b = first;
}

static bool check_size(const DataContext *cx, const FieldLoad *load, Position position)
{
    const Field *field = load->field;
    return field_size(field) <= FIELD_MAX_SIZE ||
           error_at(cx->error, position, "a sample of %s, %s, is past the limit of 2^30 values",
                    field->name, dims_text(cx->scratch, field->dim, field->rank));
}

bool shape_take_stated(const DataContext *cx, FieldLoad *load)
{
    IntList shape = load->options->shape;
    load->field->rank = shape.count;
    for (int axis = 0; axis < shape.count; axis++)
        load->field->dim[axis] = shape.items[axis];
    if (load->categorical && field_size(load->field) == 1)
        load->field->rank = 0;
    return check_size(cx, load, tree_position(load->options->tree, "shape"));
}

/* As PyTorch keeps images. */
static bool looks_channels_first(const int64_t *dim)
{
    return (dim[0] == 1 || dim[0] == 3) && dim[1] > 4 && dim[2] > 4;
}

/* Whether samples of two axes are grey images, and not a table such as [steps, sensors]. One that
 * has the size of an earlier field's images holds a number for each of their pixels. */
static bool is_grey_image(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    const Field *field = load->field;
    if (source->array.type == ELEMENT_U8 || source->array.type == ELEMENT_BOOL ||
        names_contain(cx->request->images, field->name))
        return true;
    for (const Field *other = field - load->index; other < field; other++)
        if (other->rank == 3 && other->dim[0] == field->dim[0] && other->dim[1] == field->dim[1])
            return true;
    return false;
}

static void shape_from_array(const DataContext *cx, FieldLoad *load, const Source *source)
{
    Field *field = load->field;
    int64_t *dim = field->dim;
    field->rank = source->array.rank - 1;
    memcpy(dim, source->array.dim + 1, (size_t)field->rank * sizeof *dim);
    /* The ids of an embedding are no image, but a mask is one even where one_hot reads it. */
    bool are_ids = load->categorical && !load_is(load, "y") &&
                   names_contain(cx->request->lookups, field->name);
    if (field->rank == 3 && looks_channels_first(dim) && !are_ids) {
        swap(&dim[0], &dim[1]);
        swap(&dim[1], &dim[2]);
        context_note(cx, "%s is %s, which is taken as channels first and becomes %s", field->name,
                     source_shape_text(cx, source), dims_text(cx->scratch, dim, 3));
    } else if (load->categorical) {
        field->rank = field_size(field) == 1 ? 0 : field->rank;
    } else if (field->rank == 0 || (field->rank == 2 && is_grey_image(cx, load, source))) {
        dim[field->rank++] = 1;
    } else if (field->rank == 3 && dim[1] == dim[2] && dim[0] < dim[1] && dim[1] > 4 &&
               names_contain(cx->request->images, field->name)) {
        context_note(cx,
                     "%s is %s, which is taken as [height, width, channels]; if its channels are "
                     "first, set data.fields.%s.shape to %s",
                     field->name, source_shape_text(cx, source), field->name,
                     dims_text(cx->scratch, (int64_t[]){dim[1], dim[2], dim[0]}, 3));
    }
}

/* [1, 28, 28] is a valid shape, of one row with 28 channels, but is seldom meant as that. */
static bool check_channels_last(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    const Field *field = load->field;
    const int64_t *dim = field->dim;
    if (load->categorical || field->rank != 3 || !looks_channels_first(dim))
        return true;
    const char *message = arena_format(
        cx->scratch, "a shape is [height, width, channels], so for images %s needs %s, not %s",
        field->name, dims_text(cx->scratch, (int64_t[]){dim[1], dim[2], dim[0]}, 3),
        dims_text(cx->scratch, dim, 3));
    bool is_square = dim[1] == dim[2];
    if (source->kind == SOURCE_IMAGES || (is_square && source->array.type == ELEMENT_U8))
        return error_at(cx->error, tree_position(load->options->tree, "shape"), "%s", message);
    if (is_square)
        context_note(cx, "%s", message);
    return true;
}

/* Whoever shrinks the shape to train faster may not see that `resize` has to shrink with it. */
static void note_narrow_crop(const DataContext *cx, const FieldLoad *load)
{
    int side = load->options->framing.shorter_side;
    const Field *field = load->field;
    if (field->rank >= 2 && 4 * max64(field->dim[0], field->dim[1]) < 3 * (int64_t)side)
        context_note(cx,
                     "%s is only the middle %d by %d pixels of images whose shorter side is %d; "
                     "to see more of them, lower data.fields.%s.resize",
                     field->name, (int)field->dim[1], (int)field->dim[0], side, field->name);
}

bool shape_settle(const DataContext *cx, FieldLoad *load)
{
    Field *field = load->field;
    const Source *first = load->sources.items[0];
    if (load->options->shape.count) {
        bool ok = shape_take_stated(cx, load) && check_channels_last(cx, load, first);
        note_narrow_crop(cx, load);
        return ok;
    }
    if (first->kind == SOURCE_IMAGES && !load->categorical) {
        Raster size = load->files;
        field->rank = 3;
        memcpy(field->dim, (int64_t[]){size.height, size.width, size.channels}, sizeof(int64_t[3]));
    } else {
        shape_from_array(cx, load, first);
    }
    if (load->options->transpose && field->rank >= 2)
        swap(&field->dim[0], &field->dim[1]);
    return check_size(cx, load, (Position){.file = first->name});
}

/* Views each sample as [rows, columns, the rest], and makes it [columns, rows, the rest]. */
static bool transpose_samples(const DataContext *cx, Source *source, int64_t rows, int64_t columns)
{
    int64_t row_bytes = array_span(&source->array, 1) * element_size(source->array.type);
    int64_t unit = row_bytes / rows / columns;
    char *copy = memory_take(cx->scratch, 1, row_bytes, source->name, cx->error);
    char *out = copy ? source_writable(cx, source) : NULL;
    for (int64_t sample = 0; out && sample < source->array.dim[0]; sample++) {
        memcpy(copy, out, (size_t)row_bytes);
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = 0; row < rows; row++)
                for (int64_t byte = 0; byte < unit; byte++)
                    *out++ = copy[(row * columns + column) * unit + byte];
    }
    return out != NULL;
}

/* The field's shape as the files have it: before `transpose`, and with a channel axis. */
static Array shape_in_files(const FieldLoad *load)
{
    const Field *field = load->field;
    Array shape = {.rank = field->rank == 2 ? 3 : field->rank, .dim = {1, 1, 1}};
    memcpy(shape.dim, field->dim, (size_t)field->rank * sizeof *field->dim);
    if (load->options->transpose && field->rank >= 2)
        swap(&shape.dim[0], &shape.dim[1]);
    return shape;
}

static bool bring_channels_last(const DataContext *cx, Source *source, const Array *wanted)
{
    int64_t *dim = source->array.dim + 1;
    if (source->array.rank != 4 || wanted->rank != 3 ||
        memcmp(dim, wanted->dim, sizeof(int64_t[3])) == 0)
        return true;
    bool exact = dim[0] == wanted->dim[2] && dim[1] == wanted->dim[0] && dim[2] == wanted->dim[1];
    if (!exact && !looks_channels_first(dim))
        return true;
    if (!transpose_samples(cx, source, dim[0], dim[1] * dim[2]))
        return false;
    swap(&dim[0], &dim[1]);
    swap(&dim[1], &dim[2]);
    return true;
}

static bool holds_images(const Source *source)
{
    const Array *array = &source->array;
    return array->rank == 3 || (array->rank == 4 && array->dim[3] <= 4);
}

static bool misfit(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    const Field *field = load->field;
    const char *shape = field->rank ? dims_text(cx->scratch, field->dim, field->rank) : "[1]";
    const char *origin = load->options->shape.count ? "in the config" : "in the training split";
    if (source->kind == SOURCE_IMAGES && load->trained)
        return context_fail(cx, "%s: the model was not trained on images, but on %s of shape %s",
                            source->name, field->name, shape);
    if (source->kind == SOURCE_IMAGES)
        return context_fail(cx,
                            "%s: images need a shape of [height, width, 1] or [height, width, 3], "
                            "but %s is %s %s",
                            source->name, field->name, shape, origin);
    return context_fail(cx, "%s: its samples are %s, but %s is %s %s", source->name,
                        source_shape_text(cx, source), field->name, shape, origin);
}

static bool resize(const DataContext *cx, const FieldLoad *load, Source *source,
                   const Array *wanted)
{
    const int64_t *dim = wanted->dim;
    bool picture = field_is_image(load->field) && !load->categorical;
    Raster size = {(int)dim[0], (int)dim[1], (int)dim[2], .type = ELEMENT_U8};
    bool has_bands = wanted->rank == 3 && dim[2] == load->files.channels;
    if (source->kind == SOURCE_IMAGES)
        return picture || has_bands ? pictures_decode(cx, load, source, size)
                                    : misfit(cx, load, source);
    const Array *array = &source->array;
    bool same_count = array_span(array, 1) == field_size(load->field);
    if (!picture || !holds_images(source))
        return same_count || misfit(cx, load, source);
    if (same_count && array->dim[1] == dim[0] && array->dim[2] == dim[1])
        return true;
    /* Arrays of two sizes in one data set are more likely a mistake than a wish. */
    bool asked = load->trained || load->options->shape.count;
    if (array->type != ELEMENT_U8 || !asked || array_span(array, 1) > RASTER_MAX_PIXELS)
        return misfit(cx, load, source);
    context_note(cx, "%s: images of %s are converted to %s", source->name,
                 source_shape_text(cx, source), dims_text(cx->scratch, dim, 3));
    return pictures_convert(cx, load, source, size);
}

bool shape_conform(const DataContext *cx, const FieldLoad *load, Source *source)
{
    Array wanted = shape_in_files(load);
    if (!bring_channels_last(cx, source, &wanted) || !resize(cx, load, source, &wanted))
        return false;
    if (!load->options->transpose)
        return true;
    if (holds_images(source))
        return transpose_samples(cx, source, source->array.dim[1], source->array.dim[2]);
    if (wanted.rank >= 2)
        return transpose_samples(cx, source, wanted.dim[0], wanted.dim[1]);
    return error_at(cx->error, tree_position(load->options->tree, "transpose"),
                    "'transpose' is for images, but %s is %s; give it a 'shape'", load->field->name,
                    source_shape_text(cx, source));
}
