#include "data/source.h"

#include "base/memory.h"
#include "data/folders.h"
#include "data/roles.h"
#include "formats/cifar.h"
#include "formats/format.h"
#include "formats/idx.h"
#include "formats/npy.h"

#include <inttypes.h>
#include <string.h>

Source *source_add(Loader *loader, SplitId split, const char *field, const char *name)
{
    Source *source = ARENA_NEW(loader->scratch, Source);
    *source = (Source){.split = split, .field = field, .name = name};
    VEC_PUSH(loader->scratch, loader->sources, source);
    return source;
}

void source_set_strings(Source *source, SourceKind kind, Names strings)
{
    source->kind = kind;
    source->strings = strings.items;
    source->array = (Array){.rank = 1, .dim = {strings.count}};
}

void source_set_table(Source *source, const Csv *table)
{
    source->kind = SOURCE_TABLE;
    source->table = table;
    source->array = (Array){.rank = 1, .dim = {table->row_count}};
}

bool source_parse_table(const Loader *loader, Arena *arena, const char *name, Bytes bytes,
                        const Csv **table, Error *error)
{
    CsvOptions options = {.header = loader->spec->header};
    double index = 0;
    VEC_EACH (field, loader->spec->fields)
        VEC_EACH (column, field->selection)
            if (!cell_number((*column)->text, false, &index))
                VEC_PUSH(arena, options.expected, (*column)->text);
    Fields trained = loader->request->trained;
    for (int i = 0; i < trained.count; i++)
        if (trained.items[i].column_count && trained.items[i].columns[0].name)
            VEC_PUSH(arena, options.expected, trained.items[i].columns[0].name);
    Csv *parsed = ARENA_NEW(arena, Csv);
    *table = parsed;
    return csv_parse(arena, name, bytes, &options, parsed, error);
}

/* One source's turn on a worker thread. */
typedef struct {
    const Loader *loader;
    Source *source;
    Arena scratch; /* joins the loader's afterwards */
    bool ok;
    Error error;
} Reading;

static bool read_member(Reading *r, Bytes bytes)
{
    Source *source = r->source;
    Npz npz;
    if (!npz_parse(&r->scratch, source->name, bytes, &npz, &r->error))
        return false;
    const NpzMember *member = role_find_member(npz, source->split, source->field);
    if (!member)
        return error_set(&r->error, STATUS_INPUT, "%s: no array is clearly %s, among %s",
                         source->name, source->field, role_member_keys(&r->scratch, npz));
    Arena fresh = {0};
    Array array = {0};
    bool ok = npz_extract(&fresh, member, &array, &r->error);
    return source_replace(source, &fresh, array, ok);
}

static bool read_cifar(Reading *r, Bytes bytes)
{
    Arena fresh = {0};
    Array array = {0};
    bool ok = true;
    if (strcmp(r->source->field, "y") == 0)
        array = cifar_labels(&fresh, bytes);
    else
        ok = cifar_images(&fresh, r->source->name, bytes, &array, &r->error);
    return source_replace(r->source, &fresh, array, ok);
}

static bool read_table(Reading *r, Bytes bytes)
{
    const Csv *table = NULL;
    arena_adopt(&r->scratch, &r->source->arena);
    if (!source_parse_table(r->loader, &r->scratch, r->source->name, bytes, &table, &r->error))
        return false;
    source_set_table(r->source, table);
    return true;
}

static bool read_file(Reading *r)
{
    Source *source = r->source;
    Bytes bytes = source->content;
    Names paths = {0};
    if (!bytes.data && !format_read(&source->arena, source->name, &bytes, &r->error))
        return false;
    Format format = format_of(bytes);
    if (format == FORMAT_TEXT && strstr(path_name(&r->scratch, source->name), "ubyte"))
        return format_refuse(source->name, bytes, "an IDX array", &r->error);
    switch (format) {
    case FORMAT_IDX:
        return idx_parse(&source->arena, source->name, bytes, &source->array, &r->error);
    case FORMAT_NPY:
        return npy_parse(&source->arena, source->name, bytes, &source->array, &r->error);
    case FORMAT_ZIP:
        return read_member(r, bytes);
    case FORMAT_CIFAR:
        return read_cifar(r, bytes);
    case FORMAT_TEXT:
        return read_table(r, bytes);
    case FORMAT_PNG:
    case FORMAT_JPEG:
        arena_free(&source->arena);
        VEC_PUSH(&r->scratch, paths, source->name);
        source_set_strings(source, SOURCE_IMAGES, paths);
        return true;
    default:
        return format_refuse(source->name, bytes, "data (IDX, NPY, NPZ, CIFAR, CSV, PNG or JPEG)",
                             &r->error);
    }
}

static bool read_source(Reading *r)
{
    Source *source = r->source;
    source->kind = SOURCE_ARRAY;
    if (source->member)
        return npz_extract(&source->arena, source->member, &source->array, &r->error);
    FileKind kind = FILE_ABSENT;
    if (!file_kind(source->name, &kind, &r->error))
        return false;
    if (kind != FILE_FOLDER)
        return read_file(r);
    ImageFiles images = {0};
    if (!folder_images(&r->scratch, source->name, &images, &r->error))
        return false;
    source_set_strings(source, SOURCE_IMAGES, images.paths);
    return images.paths.count || error_set(&r->error, STATUS_INPUT,
                                           "%s: the folder has no PNG or JPEG files", source->name);
}

static void read_job(void *context, int64_t item, int worker)
{
    (void)worker;
    Reading *reading = (Reading *)context + item;
    reading->ok = read_source(reading);
}

/* Gives a lone sample, as `predict` may get, its leading axis. */
static bool check_array(Loader *loader, const FieldLoad *load, Source *source)
{
    Array *array = &source->array;
    int64_t size = load->trained ? field_size(load->field) : -1;
    bool lone = size == array_span(array, 0) && size != array_span(array, 1) &&
                array->rank < ARRAY_MAX_RANK && !load->options->selection.count;
    if (!array->rank || lone) {
        memmove(array->dim + 1, array->dim, (size_t)array->rank * sizeof *array->dim);
        array->dim[0] = 1;
        array->rank++;
    }
    if (!array_span(array, 0))
        return loader_fail(loader, "%s: the array is empty: its shape is %s", source->name,
                           dims_text(loader->scratch, array->dim, array->rank));
    return true;
}

bool sources_read(Loader *loader)
{
    VEC(Reading) readings = {0};
    VEC_EACH (load, loader->fields)
        VEC_EACH (source, load->sources)
            if ((*source)->kind == SOURCE_UNREAD)
                VEC_PUSH(loader->scratch, readings, (Reading){.loader = loader, .source = *source});
    pool_for(loader->pool, readings.count, read_job, readings.items);
    VEC_EACH (reading, readings)
        arena_adopt(loader->scratch, &reading->scratch);
    VEC_EACH (reading, readings) {
        if (!reading->ok) {
            *loader->error = reading->error;
            return false;
        }
    }
    VEC_EACH (load, loader->fields)
        VEC_EACH (source, load->sources)
            if ((*source)->kind == SOURCE_ARRAY && !check_array(loader, load, *source))
                return false;
    return true;
}

void *source_allocate(Loader *loader, const Source *source, Arena *fresh, Array *next)
{
    int64_t row_bytes = array_span(next, 1) * element_size(next->type);
    void *data = memory_take(fresh, next->dim[0], row_bytes, source->name, loader->error);
    next->data = data;
    next->big_endian = false;
    return data;
}

bool source_replace(Source *source, Arena *fresh, Array next, bool ok)
{
    arena_free(ok ? &source->arena : fresh);
    if (ok) {
        source->kind = SOURCE_ARRAY;
        source->arena = *fresh;
        source->array = next;
    }
    return ok;
}

const char *source_where(Loader *loader, const Source *source, int64_t sample)
{
    int64_t place = source->kept ? source->kept[sample] : sample;
    if (source->table)
        return arena_format(loader->scratch, "%s:%" PRId64, source->name,
                            source->table->rows[place].line);
    return arena_format(loader->scratch, "%s, sample %" PRId64, source->name, place);
}

const char *source_shape_text(Loader *loader, const Source *source)
{
    if (source->array.rank == 1)
        return "[1]";
    return dims_text(loader->scratch, source->array.dim + 1, source->array.rank - 1);
}

int64_t rows_compact(void *rows, int64_t count, int64_t row_bytes, const bool *leaves)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!leaves[i] && kept != i)
            memcpy((char *)rows + kept * row_bytes, (char *)rows + i * row_bytes,
                   (size_t)row_bytes);
        kept += !leaves[i];
    }
    return kept;
}
