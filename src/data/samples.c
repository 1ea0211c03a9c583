/* The files given to `predict`, loaded as a test split. */
#include "data/dataset.h"

#include "base/suggest.h"
#include "data/origins.h"
#include "data/series/series.h"
#include "data/stages.h"
#include "data/tables/keys.h"
#include "data/text/corpus.h"
#include "data/text/published.h"
#include "formats/picture.h"

#include <string.h>

static bool check_field(const DataContext *cx, const char *name)
{
    Fields fields = cx->request->trained;
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < fields.count; i++)
        suggestion_offer(&suggestion, fields.items[i].name);
    return fields_find(fields, name) >= 0 ||
           context_fail(cx, "the model was trained with no field '%s'%s", name,
                        suggestion_text(cx->scratch, &suggestion));
}

/* A run of image files makes one source, so that they are decoded in parallel. */
static bool add_sources(const DataContext *cx, const DataInput *inputs, int count, Sources *sources)
{
    for (int i = 0; i < count;) {
        const char *field = inputs[i].field;
        if (!check_field(cx, field))
            return false;
        Source *source = source_add(cx, sources, SPLIT_TEST, field, inputs[i].path);
        Names paths = {0};
        for (; i < count && strcmp(inputs[i].field, field) == 0 && picture_name(inputs[i].path);
             i++)
            VEC_PUSH(cx->scratch, paths, inputs[i].path);
        if (paths.count)
            source_set_strings(source, SOURCE_IMAGES, paths);
        else
            i++;
    }
    return true;
}

static bool load_rows(const DataContext *cx, Sources sources, Samples *samples)
{
    FieldLoads loads = {0};
    int64_t counts[SPLIT_COUNT] = {0};
    if (!stages_run(cx, sources, &loads, counts, &(Holdout){0}))
        return false;
    samples->split = loads_split(cx, loads, SPLIT_TEST, counts[SPLIT_TEST]);
    origins_trace(cx, loads, SPLIT_TEST, samples);
    return true;
}

bool samples_load(Arena *arena, const DataSpec *spec, const DataRequest *request,
                  const DataInput *inputs, int input_count, Samples *samples, Error *error)
{
    DataContext cx = context_open(arena, spec, request, error);
    cx.predicts = true;
    Sources sources = {0};
    *samples = (Samples){0};
    bool ok = false;
    if (published_takes(&cx, inputs, input_count))
        ok = published_samples(&cx, inputs, input_count, &samples->split);
    else if (add_sources(&cx, inputs, input_count, &sources))
        ok = spec->text ? corpus_samples(&cx, sources, &samples->split)
                        : (spec->series ? series_load_inputs : load_rows)(&cx, sources, samples);
    samples->notes = cx.journal->notes;
    context_close(&cx);
    return ok;
}
