#include "data/images/pictures.h"

#include "base/table.h"
#include "data/images/pass.h"
#include "formats/framing.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTES = 32 << 10 };

Extent extent_commonest(Arena *arena, const void *extents, int64_t stride, int64_t count,
                        int64_t *votes)
{
    Table places = {.arena = arena};
    VEC(int64_t) tally = {0};
    Extent best = {0};
    *votes = 0;
    for (int64_t i = 0; i < count; i++) {
        Extent extent = *(const Extent *)((const char *)extents + i * stride);
        int place = table_intern(&places, &extent, sizeof extent, tally.count);
        if (!tally.items || place >= tally.count)
            VEC_PUSH(arena, tally, 0);
        if (++tally.items[place] > *votes) {
            *votes = tally.items[place];
            best = extent;
        }
    }
    return best;
}

Extent extent_limit(const DataContext *cx, Extent extent)
{
    int64_t side = max64(extent.height, extent.width);
    int64_t most = cx->request->largest_side;
    if (most <= 0 || side <= most)
        return extent;
    return (Extent){(int)max64(extent.height * most / side, 1),
                    (int)max64(extent.width * most / side, 1)};
}

/* The start of a file is usually enough, which spares reading a large set twice. */
static bool measure_file(const void *settings, Arena *arena, const char *path, void *row,
                         Error *error)
{
    PictureOptions options = *(const PictureOptions *)settings;
    uint8_t head[HEAD_BYTES];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? 0 : read(descriptor, head, sizeof head);
    if (descriptor >= 0)
        close(descriptor);
    Bytes bytes = {head, (size_t)max64(got, 0)};
    Raster raster;
    if (!picture_measure(path, bytes, options, &raster, error) &&
        !(file_read(arena, path, FILE_NO_LIMIT, &bytes, error) &&
          picture_measure(path, bytes, options, &raster, error)))
        return false;
    *(PictureHeader *)row =
        (PictureHeader){{raster.height, raster.width}, raster.channels, raster.type};
    return true;
}

static PictureOptions exif_options(const DataContext *cx)
{
    ExifPolicy exif = cx->spec->images.exif;
    return (PictureOptions){.as_stored = exif == EXIF_NONE, .png_as_stored = exif == EXIF_NOT_PNG};
}

const PictureHeader *pictures_measure(const DataContext *cx, const Source *source)
{
    PictureOptions options = exif_options(cx);
    Pass pass = {arena_format(cx->scratch, "headers %d", cx->spec->images.exif), measure_file,
                 &options, .row_bytes = sizeof(PictureHeader)};
    return pass_run(cx, source, &pass, cx->scratch);
}

bool pictures_survey(const DataContext *cx, FieldLoad *load)
{
    const Source *source = NULL;
    VEC_EACH (item, load->sources)
        source = !source && (*item)->kind == SOURCE_IMAGES ? *item : source;
    if (!source || (load->trained && load->field->bytes && field_is_image(load->field)))
        return true;
    const PictureHeader *headers = pictures_measure(cx, source);
    if (!headers)
        return false;
    int64_t count = source->array.dim[0];
    int64_t votes = 0;
    Extent usual = extent_commonest(cx->scratch, headers, sizeof *headers, count, &votes);
    Extent extent = extent_limit(cx, usual);
    Raster *files = &load->files;
    *files = (Raster){.height = extent.height, .width = extent.width};
    for (int64_t i = 0; i < count; i++) {
        files->channels = (int)max64(files->channels, headers[i].channels);
        files->type = headers[i].type > files->type ? headers[i].type : files->type;
    }
    if (load->trained)
        return true;
    load->field->file_size[0] = usual.height;
    load->field->file_size[1] = usual.width;
    if (votes < count && !load->options->shape.count && !cx->request->largest_side)
        context_note(cx,
                     "the images differ in size, so all become [%d, %d], the commonest; "
                     "data.fields.%s.shape chooses another",
                     usual.height, usual.width, load->field->name);
    return true;
}

Framing pictures_framing(const DataContext *cx, const FieldLoad *load)
{
    const FieldSpec *x = data_spec_field(cx->spec, "x");
    const Field *field = load->field;
    Framing framing = load->options->framing;
    if (framing.shorter_side || !x->framing.shorter_side || field->rank < 2 ||
        field->dim[0] * x->shape.items[1] != field->dim[1] * x->shape.items[0])
        return framing;
    framing.shorter_side =
        (int)clamp64(x->framing.shorter_side * field->dim[0] / x->shape.items[0], 1, INT32_MAX);
    return framing;
}

typedef struct {
    Raster size;
    Framing framing;
    PictureOptions options;
    float byte_scale; /* brings an 8-bit file to the range of the deeper ones beside it */
} Conversion;

static bool decode_file(const void *settings, Arena *arena, const char *path, void *row,
                        Error *error)
{
    const Conversion *conversion = settings;
    Raster from;
    Raster to = conversion->size;
    to.pixels = row;
    if (!picture_load(arena, path, conversion->options, &from, error))
        return false;
    if (from.channels != to.channels && from.channels * to.channels != 3)
        return error_set(error, STATUS_INPUT, "%s: has %d channels, which cannot be made into %d",
                         path, from.channels, to.channels);
    if (from.type != ELEMENT_U8 && to.type == ELEMENT_U8)
        return error_set(error, STATUS_INPUT,
                         "%s: holds floats or signed values, but the training images hold bytes",
                         path);
    if (!framing_convert(path, conversion->framing, from, to, error))
        return false;
    bool is_scaled = from.type == ELEMENT_U8 && to.type == ELEMENT_F32;
    for (int64_t i = 0; is_scaled && i < raster_values(to); i++)
        ((float *)row)[i] *= conversion->byte_scale;
    return true;
}

bool pictures_decode(const DataContext *cx, const FieldLoad *load, Source *source, Raster size)
{
    /* A model that was trained on arrays of a small range gets 16 bits brought into that range. */
    bool is_deep = load->files.type == ELEMENT_F32 ||
                   (load->files.type == ELEMENT_U16 && load->field->white > UINT8_MAX);
    size.type = is_deep && !load->field->bytes ? ELEMENT_F32 : ELEMENT_U8;
    Conversion conversion = {size, pictures_framing(cx, load),
                             .byte_scale = load->files.type == ELEMENT_U16 ? 257 : 1};
    /* Twice the side leaves the last shrinking to our filter, which is better than JPEG's. A named
     * filter is to give Pillow's pixels, and so must start from all of them. */
    int64_t side = max64(max64(size.height, size.width), conversion.framing.shorter_side);
    conversion.options = exif_options(cx);
    if (!conversion.framing.interpolation)
        conversion.options.least_side = (int)min64(2 * side, INT32_MAX);
    conversion.options.bytes = size.type == ELEMENT_U8;
    const char *purpose =
        arena_format(cx->scratch, "pictures %d %d %d %d %g %d %d %d", size.height, size.width,
                     size.channels, size.type, conversion.byte_scale, cx->spec->images.exif,
                     conversion.framing.shorter_side, conversion.framing.interpolation);
    Pass pass = {purpose, decode_file, &conversion, raster_bytes(size), .decodes = true};
    Arena fresh = {0};
    Array next = {.type = size.type,
                  .rank = 4,
                  .dim = {source->array.dim[0], size.height, size.width, size.channels},
                  .data = pass_run(cx, source, &pass, &fresh)};
    source->decoded = true;
    return source_replace(source, &fresh, next, next.data != NULL);
}

typedef struct {
    const char *name;
    Framing framing;
    Raster from, to; /* with the pixels of the first sample */
    atomic_bool failed;
    Error *error; /* for the first thread that fails */
} Resizing;

static void resize_job(void *context, int64_t item, int worker)
{
    (void)worker;
    Resizing *resizing = context;
    Raster from = resizing->from;
    Raster to = resizing->to;
    from.pixels = (uint8_t *)from.pixels + item * raster_bytes(from);
    to.pixels = (uint8_t *)to.pixels + item * raster_bytes(to);
    if (from.channels % 2 == 0)
        raster_flatten(&from, false);
    Error error;
    if (!framing_convert(resizing->name, resizing->framing, from, to, &error) &&
        !atomic_exchange(&resizing->failed, true))
        *resizing->error = error;
}

bool pictures_convert(const DataContext *cx, const FieldLoad *load, Source *source, Raster size)
{
    const int64_t *dim = source->array.dim;
    Raster from = {(int)dim[1], (int)dim[2], source->array.rank == 4 ? (int)dim[3] : 1,
                   .type = ELEMENT_U8};
    from.pixels = from.channels % 2 ? (void *)source->array.data : source_writable(cx, source);
    Arena fresh = {0};
    Array next = {.rank = 4, .dim = {dim[0], size.height, size.width, size.channels}};
    size.pixels = from.pixels ? source_allocate(cx, source, &fresh, &next) : NULL;
    Resizing resizing = {source->name, pictures_framing(cx, load), from, size, .error = cx->error};
    if (size.pixels)
        pool_for(cx->pool, dim[0], resize_job, &resizing);
    return source_replace(source, &fresh, next, size.pixels && !resizing.failed);
}
