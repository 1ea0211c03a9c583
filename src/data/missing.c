#include "data/missing.h"

#include "base/memory.h"
#include "data/source.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool missing_is_filled(const Loader *loader, const FieldLoad *load)
{
    return loader->spec->missing == MISSING_MEAN && !load->categorical &&
           strcmp(load->field->name, "y") != 0 && (!load->trained || load->field->fills);
}

static void mark_gaps(const Source *source, bool numbers_too, bool *gaps)
{
    bool numbers = source->kind == SOURCE_ARRAY;
    if (numbers && (!numbers_too || source->array.type < ELEMENT_F16))
        return;
    int64_t width = array_span(&source->array, 1);
    for (int64_t i = 0; i < source->array.dim[0] * width; i++)
        if (numbers ? isnan(array_get(&source->array, i)) : !source->strings[i])
            gaps[source->first + i / width] = true;
}

static bool drop_from_source(Loader *loader, Source *source, const bool *gaps)
{
    int64_t count = source->array.dim[0];
    int64_t *kept =
        memory_take(loader->scratch, count, sizeof(int64_t), source->name, loader->error);
    if (!kept)
        return false;
    for (int64_t i = 0; i < count; i++)
        kept[i] = i;
    source->kept = kept;
    gaps += source->first;
    int64_t width = array_span(&source->array, 1);
    if (source->kind == SOURCE_ARRAY)
        rows_compact((void *)source->array.data, count, width * element_size(source->array.type),
                     gaps);
    else
        rows_compact((void *)source->strings, count, width * (int64_t)sizeof(char *), gaps);
    source->array.dim[0] = rows_compact(kept, count, sizeof *kept, gaps);
    source->dropped = count - source->array.dim[0];
    return source->array.dim[0] ||
           loader_fail(loader, "%s: every sample has a missing value", source->name);
}

static bool drop_from_split(Loader *loader, SplitId split)
{
    int64_t count = loader->dataset->splits[split].count;
    bool *gaps = memory_take(loader->scratch, count, sizeof(bool), "the data", loader->error);
    if (!gaps)
        return false;
    VEC_EACH (load, loader->fields)
        VEC_EACH (source, load->sources)
            if ((*source)->split == split)
                mark_gaps(*source, !missing_is_filled(loader, load), gaps);
    int64_t dropped = 0;
    for (int64_t i = 0; i < count; i++)
        dropped += gaps[i];
    if (!dropped)
        return true;
    const char *name = NULL;
    VEC_EACH (load, loader->fields) {
        VEC_EACH (source, load->sources) {
            if ((*source)->split != split)
                continue;
            name = name ? name : (*source)->name;
            if (!drop_from_source(loader, *source, gaps))
                return false;
        }
    }
    loader_note(loader, "%s: left out %" PRId64 " of %" PRId64 " samples for their missing values",
                name, dropped, count);
    return true;
}

bool missing_drop(Loader *loader)
{
    for (int split = 0; split < SPLIT_COUNT && loader->spec->missing != MISSING_ERROR; split++)
        if (!drop_from_split(loader, (SplitId)split))
            return false;
    return true;
}

static bool measure_fills(Loader *loader, Field *field, const float *rows, int64_t count)
{
    int64_t size = field_size(field);
    float *fills = memory_take(loader->arena, size, sizeof(float), field->name, loader->error);
    struct {
        double sum, count;
    } *totals = memory_take(loader->scratch, size, sizeof *totals, field->name, loader->error);
    if (!fills || !totals)
        return false;
    for (int64_t row = 0; row < count; row++) {
        for (int64_t i = 0; i < size; i++, rows++) {
            totals[i].sum += isnan(*rows) ? 0 : *rows;
            totals[i].count += !isnan(*rows);
        }
    }
    for (int64_t i = 0; i < size; i++)
        fills[i] = (float)(totals[i].sum / fmax(totals[i].count, 1));
    field->fills = fills;
    return true;
}

bool missing_fill(Loader *loader)
{
    const Split *splits = loader->dataset->splits;
    for (int index = 0; index < loader->fields.count; index++) {
        const FieldLoad *load = &loader->fields.items[index];
        Field *field = load->field;
        bool filled = missing_is_filled(loader, load);
        if (field->bytes || load->categorical)
            continue;
        /* Any table gets fills, since the one given to `predict` may have gaps. */
        if (!load->trained && (filled || field->column_count) &&
            !measure_fills(loader, field, splits[SPLIT_TRAIN].rows[index],
                           splits[SPLIT_TRAIN].count))
            return false;
        int64_t size = field_size(field);
        for (int split = 0; filled && split < SPLIT_COUNT; split++) {
            float *values = (float *)splits[split].rows[index];
            for (int64_t i = 0; values && i < splits[split].count * size; i++)
                if (isnan(values[i]))
                    values[i] = field->fills[i % size];
        }
    }
    return true;
}
