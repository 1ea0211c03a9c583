#include "data/prepare.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/backdrop.h"
#include "data/missing.h"
#include "data/shapes.h"
#include "data/source.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { INVENTED_SAMPLES = 16384, INVENTED_BYTES = 64 << 20 };

/* Changing it would change the validation split under every saved run. */
static const uint64_t holdout_seed = 0x686f6c646f7574;

static bool move_to_val(Loader *loader, int index, const bool *held)
{
    const Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    const Split *val = &loader->dataset->splits[SPLIT_VAL];
    int64_t row_bytes = field_row_bytes(loader->fields.items[index].field);
    char *rows = (char *)train->rows[index];
    if (!rows)
        return true;
    char *out = memory_take(loader->arena, val->count, row_bytes, "data.holdout", loader->error);
    if (!out)
        return false;
    val->rows[index] = out;
    for (int64_t i = 0; i < train->count; i++)
        if (held[i])
            out = mempcpy(out, rows + i * row_bytes, (size_t)row_bytes);
    rows_compact(rows, train->count, row_bytes, held);
    return true;
}

/* A random share and not the tail, because files are often sorted by class. */
static bool hold_out(Loader *loader)
{
    Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    Split *val = &loader->dataset->splits[SPLIT_VAL];
    Position position = tree_position(loader->spec->tree, "holdout");
    if (loader->spec->holdout == 0 || !train->count)
        return true;
    if (val->count)
        return error_at(loader->error, position,
                        "'holdout' makes a val split, but the data has one; remove 'holdout'");
    val->count = llround(loader->spec->holdout * (double)train->count);
    if (!val->count || val->count == train->count)
        return error_at(loader->error, position,
                        "holding out %g of %" PRId64 " samples leaves none for %s",
                        loader->spec->holdout, train->count, val->count ? "train" : "val");
    bool *held = memory_take(loader->scratch, train->count, 1, "data.holdout", loader->error);
    if (!held)
        return false;
    for (uint32_t i = 0; i < val->count; i++)
        held[random_permute(holdout_seed, 0, (uint32_t)train->count, i)] = true;
    for (int index = 0; index < loader->fields.count; index++)
        if (!move_to_val(loader, index, held))
            return false;
    train->count -= val->count;
    return true;
}

static int64_t channels_of(const Field *field)
{
    return field->rank ? field->dim[field->rank - 1] : 1;
}

typedef struct {
    double sum, squares; /* of the differences from the first value, which keeps them exact */
} Moments;

static bool measure_statistics(Loader *loader, Field *field, const void *rows, int64_t count)
{
    int64_t channels = channels_of(field);
    int64_t places = count * field_size(field) / channels;
    Moments *moments =
        memory_take(loader->scratch, channels, sizeof(Moments), field->name, loader->error);
    float *mean =
        memory_take(loader->arena, 2 * channels, sizeof(float), field->name, loader->error);
    if (!moments || !mean)
        return false;
    float *std = mean + channels;
    for (int64_t c = 0; c < channels; c++)
        mean[c] = field_stored(field, rows, c);
    for (int64_t i = 0; i < places * channels;) {
        for (int64_t c = 0; c < channels; c++, i++) {
            double value =
                field->bytes ? (float)((const uint8_t *)rows)[i] : ((const float *)rows)[i];
            moments[c].sum += value - mean[c];
            moments[c].squares += (value - mean[c]) * (value - mean[c]);
        }
    }
    for (int64_t c = 0; c < channels; c++) {
        double shift = moments[c].sum / (double)places;
        double variance = fmax(moments[c].squares / (double)places - shift * shift, 0);
        mean[c] = (float)((mean[c] + shift) * field->scale);
        std[c] = (float)(sqrt(variance) * field->scale);
        if (!isnormal(std[c]))
            std[c] = 1; /* A constant column becomes 0. */
    }
    field->statistic_count = (int)channels;
    field->mean = mean;
    field->std = std;
    return true;
}

static bool spread_stated(Loader *loader, const FieldLoad *load, const char *key, NumberList stated,
                          const float **out)
{
    const Field *field = load->field;
    if (stated.count > 1 && stated.count != channels_of(field))
        return error_at(loader->error, tree_position(load->options->tree, key),
                        "'%s' has %d numbers, but %s is %s; give one, or one for each of its "
                        "%" PRId64 " channels or columns",
                        key, stated.count, field->name,
                        dims_text(loader->scratch, field->dim, field->rank), channels_of(field));
    float *values = ARENA_ARRAY(loader->arena, float, (size_t)field->statistic_count);
    for (int i = 0; i < field->statistic_count; i++)
        values[i] =
            (float)(stated.count ? stated.items[i % stated.count] : strcmp(key, "std") == 0);
    *out = values;
    return true;
}

static bool settle_statistics(Loader *loader, const FieldLoad *load)
{
    const Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    const FieldSpec *options = load->options;
    Field *field = load->field;
    if (options->standardize)
        return measure_statistics(loader, field, train->rows[load - loader->fields.items],
                                  train->count);
    field->statistic_count = (int)max64(options->mean.count, options->std.count);
    return spread_stated(loader, load, "mean", options->mean, &field->mean) &&
           spread_stated(loader, load, "std", options->std, &field->std);
}

/* A misspelt label in a test file, or a `limit` on sorted data, would otherwise pass unseen. */
static void note_untrained_classes(Loader *loader, const FieldLoad *load)
{
    const Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    const Field *field = load->field;
    if (field->rank)
        return;
    bool *seen = ARENA_ARRAY(loader->scratch, bool, (size_t)field->classes.count);
    for (int64_t i = 0; i < train->count; i++)
        seen[(int)field_stored(field, train->rows[load - loader->fields.items], i)] = true;
    int absent = 0;
    int example = 0;
    for (int i = field->classes.count - 1; i >= 0; i--) {
        absent += !seen[i];
        example = seen[i] ? example : i;
    }
    if (absent)
        loader_note(loader, "the training split lacks %d of the %d classes of %s, such as %s",
                    absent, field->classes.count, field->name,
                    classes_name(loader->scratch, &field->classes, example));
}

bool prepare_splits(Loader *loader)
{
    Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    if (!hold_out(loader))
        return false;
    if (loader->spec->limit)
        train->count = min64(train->count, loader->spec->limit);
    if (!missing_fill(loader))
        return false;
    VEC_EACH (load, loader->fields) {
        if (load->trained) {
            backdrop_check(loader, load, SPLIT_TEST);
            continue;
        }
        backdrop_measure(loader, load);
        if (load->categorical)
            note_untrained_classes(loader, load);
        else if (!settle_statistics(loader, load))
            return false;
    }
    return true;
}

static bool describe_from_config(Loader *loader, FieldLoad *load)
{
    Field *field = load->field;
    if (!shape_take_stated(loader, load))
        return false;
    field->classes = load->options->classes;
    field->bytes = load->categorical ? field->classes.count <= UINT8_MAX + 1 : field->rank >= 2;
    field->white = field->bytes && !load->categorical ? UINT8_MAX : 1;
    field->scale = load->options->scale != 0 ? load->options->scale : 1.0 / field->white;
    return true;
}

static bool invent_rows(Loader *loader, int index)
{
    const Field *field = loader->fields.items[index].field;
    const Split *train = &loader->dataset->splits[SPLIT_TRAIN];
    void *rows = memory_take(loader->arena, train->count, field_row_bytes(field), field->name,
                             loader->error);
    uint32_t levels = field->classes.count ? (uint32_t)field->classes.count : UINT8_MAX + 1;
    float unit = field->classes.count ? 1 : 1.0F / UINT8_MAX;
    int64_t count = rows ? train->count * field_size(field) : 0;
    uint32_t salt = random_scramble((uint32_t)index + 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t level = (uint64_t)random_scramble((uint32_t)i + salt) * levels >> 32;
        if (field->bytes)
            ((uint8_t *)rows)[i] = (uint8_t)level;
        else
            ((float *)rows)[i] = (float)level * unit;
    }
    train->rows[index] = rows;
    return rows != NULL;
}

bool prepare_invented(Loader *loader)
{
    Names names = {0};
    VEC_EACH (options, loader->spec->fields) {
        bool label = names_contain(loader->request->labels, options->name);
        if (!options->classes.count && (label || !options->shape.count))
            return true;
        VEC_PUSH(loader->scratch, names, options->name);
    }
    bool lacks_y = names_contain(loader->request->labels, "y") && !names_contain(names, "y");
    if (!names.count || lacks_y || (names.count == 1 && names_contain(names, "y")))
        return true;
    loader_declare_fields(loader, names);
    int64_t row_bytes = 1;
    VEC_EACH (load, loader->fields) {
        if (!load->trained && !describe_from_config(loader, load))
            return false;
        row_bytes += field_row_bytes(load->field);
    }
    loader->dataset->splits[SPLIT_TRAIN].count =
        clamp64(INVENTED_BYTES / row_bytes, 1, INVENTED_SAMPLES);
    for (int index = 0; index < loader->fields.count; index++) {
        const FieldLoad *load = &loader->fields.items[index];
        if (!invent_rows(loader, index) ||
            (!load->trained && !load->categorical && !settle_statistics(loader, load)))
            return false;
    }
    loader->dataset->invented = true;
    return true;
}
