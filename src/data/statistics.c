#include "data/statistics.h"

#include "base/memory.h"
#include "data/inherited.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { ROWS_LOOKED_AT = 1000, LARGE_INPUT = 300 };

typedef struct {
    double count;
    double sum, squares; /* of the differences from the first value, which keeps them exact */
} Moments;

typedef struct {
    const void *values;
    int64_t count;
    const float *lengths; /* the real steps of each row; NULL if there is no padding */
} Rows;

static int64_t real_elements(const Field *field, Rows rows, int64_t row)
{
    int64_t size = field_size(field);
    return rows.lengths ? size / field->dim[0] * (int64_t)rows.lengths[row] : size;
}

/* Only plain numbers need scaling. A rare category's 0 or 1 would become a very large input. */
static void exempt_encoded(const Field *field, float *mean, float *std)
{
    for (int i = 0; field->rank == 1 && i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        for (int k = strcmp(column->type, "number") == 0; k < column->width; k++) {
            mean[column->first + k] = 0;
            std[column->first + k] = 1;
        }
    }
}

/* A padded field of one axis has steps there, not columns, and few samples reach the last ones. So
 * they are measured together. */
static bool measure_statistics(Arena *arena, Field *field, Rows rows, Error *error)
{
    int64_t channels = field_channels(field);
    int64_t groups = rows.lengths && field->rank == 1 && !field->offsets ? 1 : channels;
    Moments *moments = memory_take(arena, groups, sizeof(Moments), field->name, error);
    float *mean = memory_take(arena, 2 * channels, sizeof(float), field->name, error);
    if (!moments || !mean)
        return false;
    float *std = mean + channels;
    for (int64_t c = 0; c < channels; c++)
        mean[c] = field_stored(field, rows.values, c % groups);
    for (int64_t row = 0; row < rows.count; row++) {
        int64_t i = row * field_size(field);
        for (int64_t end = i + real_elements(field, rows, row), c = 0; i < end; i++) {
            double value = field->bytes ? (float)((const uint8_t *)rows.values)[i]
                                        : ((const float *)rows.values)[i];
            moments[c].count++;
            moments[c].sum += value - mean[c];
            moments[c].squares += (value - mean[c]) * (value - mean[c]);
            c = c + 1 < groups ? c + 1 : 0;
        }
    }
    for (int64_t c = 0; c < channels; c++) {
        Moments of = moments[c % groups];
        double shift = of.sum / fmax(of.count, 1);
        double variance = fmax(of.squares / fmax(of.count, 1) - shift * shift, 0);
        mean[c] = (float)((mean[c] + shift) * field->scale);
        std[c] = (float)(sqrt(variance) * field->scale);
        if (!isnormal(std[c]))
            std[c] = 1; /* A constant column becomes 0. */
    }
    exempt_encoded(field, mean, std);
    field->statistic_count = (int)channels;
    field->mean = mean;
    field->std = std;
    field->is_measured = true;
    return true;
}

static bool spread_stated(const DataContext *cx, const FieldLoad *load, const char *key,
                          NumberList stated, const float **out)
{
    const Field *field = load->field;
    if (stated.count > 1 && stated.count != field_channels(field))
        return error_at(cx->error, tree_position(load->options->tree, key),
                        "'%s' has %d numbers, but %s is %s; give one, or one for each of its "
                        "%" PRId64 " channels or columns",
                        key, stated.count, field->name,
                        dims_text(cx->scratch, field->dim, field->rank), field_channels(field));
    float *values = ARENA_ARRAY(cx->arena, float, (size_t)field->statistic_count);
    for (int i = 0; i < field->statistic_count; i++)
        values[i] =
            (float)(stated.count ? stated.items[i % stated.count] : strcmp(key, "std") == 0);
    *out = values;
    return true;
}

static bool count_classes(Arena *arena, Field *field, Rows rows, Error *error)
{
    double *counts = memory_take(arena, field->classes.count, sizeof(double), field->name, error);
    for (int64_t row = 0; counts && row < rows.count; row++) {
        int64_t i = row * field_size(field);
        for (int64_t end = i + real_elements(field, rows, row); i < end; i++) {
            int index = (int)field_stored(field, rows.values, i);
            if (index < field->classes.count)
                counts[index]++;
        }
    }
    field->class_counts = counts;
    field->is_counted = true;
    return counts != NULL;
}

/* Padded labels are the steps of one label, and each gets the sum of them all. */
static void sum_labels(Arena *arena, Field *field, Rows rows)
{
    int64_t size = field_size(field);
    double *sums = ARENA_ARRAY(arena, double, (size_t)size + 1);
    for (int64_t row = 0; row < rows.count; row++) {
        int64_t real = real_elements(field, rows, row);
        for (int64_t i = 0; i < real; i++)
            sums[rows.lengths ? 0 : i] += field_stored(field, rows.values, row * size + i);
        sums[size] += rows.lengths ? (double)real : 1;
    }
    for (int64_t i = 1; rows.lengths && i < size; i++)
        sums[i] = sums[0];
    field->class_counts = sums;
    field->is_counted = true;
}

bool statistics_refit(Arena *arena, Field *field, const void *values, int64_t count,
                      const float *lengths, Error *error)
{
    Rows rows = {values, count, lengths};
    if (field->classes.count)
        return count_classes(arena, field, rows, error);
    if (field->is_counted)
        sum_labels(arena, field, rows);
    return !field->is_measured || measure_statistics(arena, field, rows, error);
}

bool statistics_fit(const DataContext *cx, const FieldLoad *load, int64_t count)
{
    const FieldSpec *options = load->options;
    Rows rows = {load->rows[SPLIT_TRAIN], .count = count};
    Field *field = load->field;
    if (load->categorical)
        return count_classes(cx->arena, field, rows, cx->error);
    if (field->rank == 1 && field->dim[0] > 1 &&
        (names_contain(cx->request->labels, field->name) ||
         names_contain(cx->request->chances, field->name)))
        sum_labels(cx->arena, field, rows);
    if (options->standardize)
        return inherited_statistics(cx, field) ||
               measure_statistics(cx->arena, field, rows, cx->error);
    field->statistic_count = (int)max64(options->mean.count, options->std.count);
    return spread_stated(cx, load, "mean", options->mean, &field->mean) &&
           spread_stated(cx, load, "std", options->std, &field->std);
}

/* A misspelt label in a test file would otherwise pass unseen. */
static void note_untrained_classes(const DataContext *cx, const Field *field)
{
    int absent = 0;
    int example = 0;
    for (int i = field->classes.count - 1; i >= 0; i--) {
        absent += field->class_counts[i] == 0;
        example = field->class_counts[i] == 0 ? i : example;
    }
    if (absent)
        context_note(cx, "the training split lacks %d of the %d classes of %s, such as %s", absent,
                     field->classes.count, field->name,
                     classes_name(cx->scratch, &field->classes, example));
}

/* An image file's mask would have 255 as void or as white, but in an array it is an index. */
static void note_lone_255(const DataContext *cx, const Field *field)
{
    if (field->classes.count == UINT8_MAX + 1 && field->class_counts[UINT8_MAX] > 0 &&
        field->class_counts[UINT8_MAX - 1] == 0)
        context_note(cx,
                     "%s has the label 255, and so 256 classes; data.fields.%s.void=255 leaves it "
                     "out, or else data.fields.%s.classes can list the labels",
                     field->name, field->name, field->name);
}

static void note_large_inputs(const DataContext *cx, const Field *field, const void *rows,
                              int64_t count)
{
    int64_t size = field_size(field);
    for (int64_t row = 0; row < min64(count, ROWS_LOOKED_AT); row++) {
        for (int i = 0; i < field->column_count; i++) {
            const FieldColumn *column = &field->columns[i];
            if (!column->width || column->embedding ||
                fabsf(field_stored(field, rows, row * size + column->first)) < LARGE_INPUT)
                continue;
            context_note(cx,
                         "%s holds large numbers, such as %g, on which networks train badly; "
                         "data.fields.%s.standardize=true scales them",
                         field->name, field_stored(field, rows, row * size + column->first),
                         field->name);
            return;
        }
    }
}

void statistics_advise(const DataContext *cx, const FieldLoad *load, int64_t count)
{
    const Field *field = load->field;
    if (load->categorical && !field->rank)
        note_untrained_classes(cx, field);
    if (load->categorical && field->rank >= 2 && !load->options->classes.count)
        note_lone_255(cx, field);
    if (!load->categorical && !field->statistic_count && load->options->scale == 0)
        note_large_inputs(cx, field, load->rows[SPLIT_TRAIN], count);
}
