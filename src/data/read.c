#include "data/read.h"

#include "base/suggest.h"
#include "data/images/listed.h"
#include "data/layouts/folders.h"
#include "data/layouts/roles.h"
#include "data/tables/join.h"
#include "formats/cifar.h"
#include "formats/format.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/picture.h"

#include <glob.h>
#include <string.h>

/* One source's turn on a worker thread. */
typedef struct {
    const DataContext *cx;
    Source *source;
    Sheet *sheet;  /* if it is a table */
    Arena scratch; /* joins the load's afterwards */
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
    Sheet *sheet = r->sheet = ARENA_NEW(&r->scratch, Sheet);
    arena_adopt(&r->scratch, &r->source->arena);
    if (!sheet_read(r->cx, &r->scratch, r->source->name, bytes, sheet, &r->error))
        return false;
    source_set_sheet(r->source, sheet);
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
    if (format == FORMAT_TEXT && source->field &&
        strstr(path_name(&r->scratch, source->name), "ubyte"))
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
    default:
        if (!format_is_picture(format))
            return format_refuse(source->name, bytes,
                                 "data (IDX, NPY, NPZ, CIFAR, a table or an image)", &r->error);
        arena_free(&source->arena);
        VEC_PUSH(&r->scratch, paths, source->name);
        source_set_strings(source, SOURCE_IMAGES, paths);
        return true;
    }
}

/* A path such as masks/[0-9]*_ids.png stands for the images that match it. */
static bool read_pattern(Reading *r)
{
    glob_t matches = {0};
    Names paths = {0};
    glob(r->source->name, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (picture_name(matches.gl_pathv[i]))
            VEC_PUSH(&r->scratch, paths, arena_string(&r->scratch, matches.gl_pathv[i]));
    globfree(&matches);
    source_set_strings(r->source, SOURCE_IMAGES, paths);
    return paths.count ||
           error_set(&r->error, STATUS_INPUT, "%s: no image matches", r->source->name);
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
    if (kind == FILE_ABSENT && strchr(source->name, '*'))
        return read_pattern(r);
    if (kind != FILE_FOLDER)
        return read_file(r);
    ImageFiles images = {0};
    if (!folder_images(&r->scratch, &r->cx->spec->images, source->name, &images, &r->error))
        return false;
    source_set_strings(source, SOURCE_IMAGES, images.paths);
    return images.paths.count ||
           error_set(&r->error, STATUS_INPUT, "%s: the folder has no images", source->name);
}

static void read_job(void *context, int64_t item, int worker)
{
    (void)worker;
    Reading *reading = (Reading *)context + item;
    reading->ok = read_source(reading);
}

static bool is_wanted(const DataContext *cx, const Source *source)
{
    Fields trained = cx->request->trained;
    return !trained.count || !source->field || fields_find(trained, source->field) >= 0;
}

static bool scan_table(const DataContext *cx, Sources sources, Source *source, Sheet *sheet)
{
    const Source *x = sources_find(sources, source->split, "x");
    bool has_inputs_apart = source->field && strcmp(source->field, "x") != 0 && x && x->sheet;
    if ((has_inputs_apart && !join_by_id(cx, &x->sheet->csv, sheet)) || !sheet_scan(cx, sheet))
        return false;
    source_set_sheet(source, sheet);
    sheet->picture_column = listed_images_find(cx, sheet);
    return true;
}

bool read_sources(const DataContext *cx, Sources sources)
{
    VEC(Reading) readings = {0};
    VEC_EACH (source, sources)
        if ((*source)->kind == SOURCE_UNREAD && is_wanted(cx, *source))
            VEC_PUSH(cx->scratch, readings, (Reading){.cx = cx, .source = *source});
    pool_for(cx->pool, readings.count, read_job, readings.items);
    VEC_EACH (reading, readings)
        arena_adopt(cx->scratch, &reading->scratch);
    VEC_EACH (reading, readings) {
        if (!reading->ok) {
            *cx->error = reading->error;
            return false;
        }
    }
    VEC_EACH (reading, readings)
        if (reading->sheet && !scan_table(cx, sources, reading->source, reading->sheet))
            return false;
    return true;
}

/* Gives a lone sample, as `predict` may get, its leading axis. */
static bool check_array(const DataContext *cx, const FieldLoad *load, Source *source)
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
        return context_fail(cx, "%s: the array is empty: its shape is %s", source->name,
                            dims_text(cx->scratch, array->dim, array->rank));
    source->has_floats = array->type >= ELEMENT_F16 && array->type != ELEMENT_STRING;
    if (array->type == ELEMENT_STRING) {
        source->kind = SOURCE_WORDS;
        source->strings = (const char **)array->data;
    }
    return true;
}

/* x and y come first, so that the order does not depend on how the files were named. */
static Names field_names(Arena *arena, Sources sources)
{
    Names found = {0};
    VEC_EACH (source, sources)
        if (!names_contain(found, (*source)->field))
            VEC_PUSH(arena, found, (*source)->field);
    names_sort(&found);
    Names names = {0};
    for (int usual = 1; usual >= 0; usual--)
        VEC_EACH (name, found)
            if ((strcmp(*name, "x") == 0 || strcmp(*name, "y") == 0) == usual)
                VEC_PUSH(arena, names, *name);
    return names;
}

bool gather_fields(const DataContext *cx, Sources sources, FieldLoads *loads)
{
    Names names = field_names(cx->scratch, sources);
    *loads = loads_declare(cx, names);
    VEC_EACH (options, cx->spec->fields)
        if (!cx->request->trained.count && !names_contain(names, options->name))
            return error_at(cx->error, options->tree->key_position,
                            "the data has no field '%s', only %s%s", options->name,
                            names_text(cx->scratch, names),
                            suggest(cx->scratch, options->name, names.items, names.count));
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        VEC_EACH (source, sources) {
            FieldLoad *load = loads_find(*loads, (*source)->field);
            if ((*source)->split != split || !load)
                continue;
            if ((*source)->kind == SOURCE_ARRAY && !check_array(cx, load, *source))
                return false;
            VEC_PUSH(cx->scratch, load->sources, *source);
        }
    }
    return true;
}
