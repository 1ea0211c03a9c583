/* The files given to `predict`, loaded as a test split. */
#include "data/dataset.h"

#include "base/suggest.h"
#include "data/backdrop.h"
#include "data/missing.h"
#include "data/source.h"
#include "formats/image.h"

#include <string.h>

static bool check_field(Loader *loader, const char *name)
{
    Fields fields = loader->request->trained;
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < fields.count; i++)
        suggestion_offer(&suggestion, fields.items[i].name);
    return fields_find(fields, name) >= 0 ||
           loader_fail(loader, "the model was trained with no field '%s'%s", name,
                       suggestion_text(loader->scratch, &suggestion));
}

/* A run of image files makes one source, so that they are decoded in parallel. */
static bool add_sources(Loader *loader, const DataInput *inputs, int count)
{
    for (int i = 0; i < count;) {
        const char *field = inputs[i].field;
        if (!check_field(loader, field))
            return false;
        Source *source = source_add(loader, SPLIT_TEST, field, inputs[i].path);
        Names paths = {0};
        for (; i < count && strcmp(inputs[i].field, field) == 0 && image_name(inputs[i].path); i++)
            VEC_PUSH(loader->scratch, paths, inputs[i].path);
        if (paths.count)
            source_set_strings(source, SOURCE_IMAGES, paths);
        else
            i++;
    }
    return true;
}

static void trace_origins(Loader *loader, const FieldLoad *load, Samples *samples)
{
    bool images = true;
    int64_t dropped = 0;
    VEC_EACH (source, load->sources) {
        images &= (*source)->decoded;
        dropped += (*source)->dropped;
    }
    size_t count = (size_t)samples->split.count;
    const char **paths = images ? ARENA_ARRAY(loader->arena, const char *, count) : NULL;
    int64_t *positions = dropped ? ARENA_ARRAY(loader->arena, int64_t, count) : NULL;
    int64_t start = 0;
    VEC_EACH (item, load->sources) {
        const Source *source = *item;
        for (int64_t i = 0; i < source->array.dim[0]; i++) {
            if (paths)
                paths[source->first + i] = arena_string(loader->arena, source->strings[i]);
            if (positions)
                positions[source->first + i] = start + source->kept[i];
        }
        start += source->array.dim[0] + source->dropped;
    }
    samples->sources = paths;
    samples->positions = positions;
}

bool samples_load(Arena *arena, const DataSpec *spec, const DataRequest *request,
                  const DataInput *inputs, int input_count, Samples *samples, Error *error)
{
    Dataset dataset;
    Loader loader = loader_open(arena, spec, request, &dataset, error);
    bool ok =
        add_sources(&loader, inputs, input_count) && loader_run(&loader) && missing_fill(&loader);
    VEC_EACH (load, loader.fields)
        if (ok)
            backdrop_check(&loader, load, SPLIT_TEST);
    *samples = (Samples){.split = dataset.splits[SPLIT_TEST], .notes = dataset.notes};
    VEC_EACH (load, loader.fields)
        if (ok && load->sources.count && !samples->sources)
            trace_origins(&loader, load, samples);
    loader_close(&loader);
    return ok;
}
