#include "data/origins.h"

#include "data/tables/keys.h"

static int64_t blanks_in(const Source *source)
{
    return source->sheet ? source->sheet->csv.blanks.count : 0;
}

static void trace_files(const DataContext *cx, const FieldLoad *load, Samples *samples)
{
    bool images = true;
    int64_t dropped = 0;
    VEC_EACH (source, load->sources) {
        images &= (*source)->decoded;
        dropped += (*source)->dropped + blanks_in(*source);
    }
    size_t count = (size_t)samples->split.count;
    const char **paths = images ? ARENA_ARRAY(cx->arena, const char *, count) : NULL;
    int64_t *positions = dropped ? ARENA_ARRAY(cx->arena, int64_t, count) : NULL;
    int64_t start = 0;
    VEC_EACH (item, load->sources) {
        const Source *source = *item;
        for (int64_t i = 0; i < source->array.dim[0]; i++) {
            if (paths)
                paths[source->first + i] = arena_string(cx->arena, source->strings[i]);
            int64_t place = source_place(source, i);
            if (positions)
                positions[source->first + i] =
                    start + (source->sheet ? csv_place(&source->sheet->csv, place) : place);
        }
        start += source->array.dim[0] + source->dropped + blanks_in(source);
    }
    samples->sources = paths;
    if (!samples->positions)
        samples->positions = positions;
}

void origins_trace(const DataContext *cx, FieldLoads loads, SplitId split, Samples *samples)
{
    VEC_EACH (whole, loads) {
        FieldLoad load = *whole;
        load.sources = (Sources){0};
        VEC_EACH (source, whole->sources)
            if ((*source)->split == split)
                VEC_PUSH(cx->scratch, load.sources, *source);
        if (load.sources.count && !samples->sources)
            trace_files(cx, &load, samples);
        if (!samples->ids)
            samples->ids = keys_ids(cx, &load, &samples->id_name);
    }
    samples->id_name = samples->ids ? samples->id_name : NULL;
}
