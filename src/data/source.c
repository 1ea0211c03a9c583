#include "data/source.h"

#include "base/memory.h"
#include "base/storage.h"

#include <inttypes.h>
#include <string.h>

Source *source_add(const DataContext *cx, Sources *sources, SplitId split, const char *field,
                   const char *name)
{
    Source *source = ARENA_NEW(cx->scratch, Source);
    *source = (Source){.split = split, .field = field, .name = name};
    context_own(cx, &source->arena);
    VEC_PUSH(cx->scratch, *sources, source);
    return source;
}

Source *sources_find(Sources sources, SplitId split, const char *field)
{
    VEC_EACH (item, sources) {
        Source *source = *item;
        if (source->split == split &&
            (!field || (source->field && strcmp(source->field, field) == 0)))
            return source;
    }
    return NULL;
}

void source_set_strings(Source *source, SourceKind kind, Names strings)
{
    source->kind = kind;
    source->strings = strings.items;
    source->array = (Array){.rank = 1, .dim = {strings.count}};
}

void source_set_sheet(Source *source, const Sheet *sheet)
{
    source->kind = SOURCE_TABLE;
    source->sheet = sheet;
    source->array = (Array){.rank = 1, .dim = {sheet->csv.row_count}};
}

void *source_allocate(const DataContext *cx, const Source *source, Arena *fresh, Array *next)
{
    int64_t row_bytes = array_span(next, 1) * element_size(next->type);
    void *data = storage_take(fresh, next->dim[0], row_bytes, source->name, cx->error);
    next->data = data;
    next->big_endian = false;
    return data;
}

void *source_writable(const DataContext *cx, Source *source)
{
    void *data = storage_writable(&source->arena, source->array.data, array_bytes(&source->array),
                                  source->name, cx->error);
    source->array.data = data ? data : source->array.data;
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

/* Keeps, in order, the rows whose flag is false, and returns how many those are. */
static int64_t compact(void *rows, int64_t count, int64_t row_bytes, const bool *leaves)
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

bool source_drop(const DataContext *cx, Source *source, const bool *leaves)
{
    int64_t count = source->array.dim[0];
    int64_t *kept = memory_take(cx->scratch, count, sizeof(int64_t), source->name, cx->error);
    if (!kept || (source->kind == SOURCE_ARRAY && !source_writable(cx, source)))
        return false;
    for (int64_t i = 0; i < count; i++)
        kept[i] = source_place(source, i);
    source->kept = kept;
    int64_t width = array_span(&source->array, 1);
    if (source->kind == SOURCE_ARRAY)
        compact((void *)source->array.data, count, width * element_size(source->array.type),
                leaves);
    else if (source->kind != SOURCE_COLUMNS)
        compact((void *)source->strings, count, width * (int64_t)sizeof(char *), leaves);
    source->array.dim[0] = compact(kept, count, sizeof *kept, leaves);
    source->dropped += count - source->array.dim[0];
    return source->array.dim[0] ||
           context_fail(cx, "%s: every sample has a missing value", source->name);
}

const char *source_where(const DataContext *cx, const Source *source, int64_t sample)
{
    int64_t place = source_place(source, sample);
    if (source->sheet)
        return sheet_where(cx->scratch, source->sheet, place);
    return arena_format(cx->scratch, "%s, sample %" PRId64, source->name, place);
}

const char *source_shape_text(const DataContext *cx, const Source *source)
{
    if (source->array.rank == 1)
        return "[1]";
    return dims_text(cx->scratch, source->array.dim + 1, source->array.rank - 1);
}

FieldLoads loads_declare(const DataContext *cx, Names names)
{
    Fields trained = cx->request->trained;
    int count = trained.count ? trained.count : names.count;
    Field *fields = ARENA_ARRAY(cx->arena, Field, (size_t)count);
    FieldLoads loads = {0};
    for (int i = 0; i < count; i++) {
        fields[i] = trained.count ? trained.items[i]
                                  : (Field){.name = arena_string(cx->arena, names.items[i])};
        const FieldSpec *options = data_spec_field(cx->spec, fields[i].name);
        bool stated = options->classes.count || names_contain(cx->request->labels, fields[i].name);
        FieldLoad load = {.field = &fields[i],
                          .index = i,
                          .options = options,
                          .trained = trained.count > 0,
                          .categorical = trained.count ? fields[i].classes.count > 0 : stated};
        VEC_PUSH(cx->scratch, loads, load);
    }
    return loads;
}

bool load_is(const FieldLoad *load, const char *name)
{
    return strcmp(load->field->name, name) == 0;
}

const Field *load_inherited(const DataContext *cx, const FieldLoad *load)
{
    const DataRequest *request = cx->request;
    int index = fields_find(request->inherited, load->field->name);
    bool is_target = load_is(load, "y") || names_contain(request->chances, load->field->name);
    return index < 0 || is_target ? NULL : &request->inherited.items[index];
}

FieldLoad *loads_find(FieldLoads loads, const char *name)
{
    VEC_EACH (load, loads)
        if (load_is(load, name))
            return load;
    return NULL;
}

void loads_set_aside(const DataContext *cx, FieldLoads loads, SplitId split, const char *name)
{
    context_note(cx, "%s has no labels, so it is not scored; 'nntrain predict' takes it", name);
    VEC_EACH (load, loads) {
        int kept = 0;
        VEC_EACH (source, load->sources)
            if ((*source)->split != split)
                load->sources.items[kept++] = *source;
        load->sources.count = kept;
    }
}

Split loads_split(const DataContext *cx, FieldLoads loads, SplitId split, int64_t count)
{
    const void **rows = ARENA_ARRAY(cx->arena, const void *, (size_t)loads.count);
    VEC_EACH (load, loads)
        rows[load->index] = load->rows[split];
    return (Split){.count = count, .rows = rows};
}

int64_t load_count(const FieldLoad *load, SplitId split)
{
    int64_t count = 0;
    VEC_EACH (source, load->sources)
        count += (*source)->split == split ? (*source)->array.dim[0] : 0;
    return count;
}

static bool join_split(const DataContext *cx, FieldLoad *load, SplitId split)
{
    void **rows = &load->rows[split];
    int64_t count = load_count(load, split);
    int64_t row_bytes = field_row_bytes(load->field);
    VEC_EACH (item, load->sources) {
        Source *source = *item;
        if (source->split != split)
            continue;
        if (source->array.dim[0] == count) {
            *rows = (void *)source->array.data;
            arena_adopt(cx->arena, &source->arena);
            return true;
        }
        if (!*rows)
            *rows = storage_take(cx->arena, count, row_bytes, source->name, cx->error);
        if (!*rows)
            return false;
        memcpy((char *)*rows + source->first * row_bytes, source->array.data,
               (size_t)(source->array.dim[0] * row_bytes));
        arena_free(&source->arena);
    }
    return true;
}

bool load_join(const DataContext *cx, FieldLoad *load)
{
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (!join_split(cx, load, split))
            return false;
    return true;
}
