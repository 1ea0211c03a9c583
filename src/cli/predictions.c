#include "cli/predictions.h"

#include "cli/terminal.h"
#include "formats/csv_write.h"
#include "formats/npy.h"
#include "train/pictures.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    int64_t index, draw;
    const char *source; /* or NULL */
    const float *values;
    int64_t size;
    const Classes *classes; /* NULL unless the output scores classes; else the likeliest follows */
    int likeliest;
    float probability;
} Row;

static int64_t count_rows(const Predictions *predictions)
{
    return predictions->inputs * predictions->draws;
}

static Row row_at(const Predictions *predictions, int64_t number)
{
    const Prediction *prediction = &predictions->prediction;
    Row row = {.index = number / predictions->draws,
               .draw = number % predictions->draws,
               .size = shape_count(prediction->shape)};
    row.source = predictions->sources ? predictions->sources[row.index] : NULL;
    if (predictions->positions)
        row.index = predictions->positions[row.index];
    row.values = predictions->values + number * row.size;
    if (prediction_picks_class(prediction)) {
        row.classes = &prediction->classes_of->classes;
        row.likeliest = prediction_class(prediction, row.values);
        row.probability = (float)prediction_probability(prediction, row.values, row.likeliest);
    }
    return row;
}

/* Nested as the shape is, from `axis` on. Returns the value after the last one written. */
static const float *put_nested(JsonWriter *json, const char *key, Shape shape, int axis,
                               const float *values)
{
    if (axis == shape.rank) {
        json_put_float(json, key, *values);
        return values + 1;
    }
    json_begin_array(json, key);
    for (int64_t i = 0; i < shape.dim[axis]; i++)
        values = put_nested(json, NULL, shape, axis + 1, values);
    json_end_array(json);
    return values;
}

static void print_json(Arena *arena, const Predictions *predictions, const Row *row)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "index", row->index);
    if (predictions->draws > 1)
        json_put_integer(&json, "draw", row->draw);
    if (row->source)
        json_put_string(&json, "file", row->source);
    if (row->classes) {
        classes_put(&json, "label", row->classes, row->likeliest);
        json_put_float(&json, "probability", row->probability);
    } else {
        put_nested(&json, "value", predictions->prediction.shape, 0, row->values);
    }
    json_end_object(&json);
    puts(text_string(&text));
}

static void print_text(Arena *arena, const Row *row)
{
    Text text = {.arena = arena};
    text_puts(&text, row->source ? row->source : arena_format(arena, "%" PRId64, row->index));
    if (row->classes)
        text_printf(&text, "  %s  %.4f", classes_name(arena, row->classes, row->likeliest),
                    row->probability);
    else
        for (int64_t i = 0; i < row->size; i++)
            text_printf(&text, "  %g", row->values[i]);
    terminal_print(stdout, STYLE_PLAIN, "%s\n", text_string(&text));
}

void predictions_print(const Predictions *predictions, bool json)
{
    for (int64_t number = 0; number < count_rows(predictions); number++) {
        Arena arena = {0};
        Row row = row_at(predictions, number);
        if (json)
            print_json(&arena, predictions, &row);
        else
            print_text(&arena, &row);
        arena_free(&arena);
    }
}

static void put_heading(Text *csv, const Predictions *predictions)
{
    const char *name = predictions->prediction.name;
    Row row = row_at(predictions, 0);
    csv_put_text(csv, "index");
    if (predictions->draws > 1)
        csv_put_text(csv, "draw");
    if (row.source)
        csv_put_text(csv, "file");
    if (row.classes) {
        csv_put_text(csv, "label");
        csv_put_text(csv, "probability");
    }
    for (int64_t i = 0; !row.classes && i < row.size; i++)
        csv_put_text(csv, row.size == 1 ? name : arena_format(csv->arena, "%s_%" PRId64, name, i));
    csv_end_row(csv);
}

static bool write_csv(Arena *arena, const Predictions *predictions, const char *path, Error *error)
{
    Text csv = {.arena = arena};
    put_heading(&csv, predictions);
    for (int64_t number = 0; number < count_rows(predictions); number++) {
        Row row = row_at(predictions, number);
        text_printf(&csv, "%" PRId64, row.index);
        if (predictions->draws > 1)
            text_printf(&csv, ",%" PRId64, row.draw);
        if (row.source)
            csv_put_text(&csv, row.source);
        if (row.classes) {
            csv_put_text(&csv, classes_name(arena, row.classes, row.likeliest));
            csv_put_float(&csv, row.probability);
        }
        for (int64_t i = 0; !row.classes && i < row.size; i++)
            csv_put_float(&csv, row.values[i]);
        csv_end_row(&csv);
    }
    return file_write(path, csv.bytes, csv.length, error);
}

static bool write_npy(__attribute__((unused)) Arena *arena, const Predictions *predictions,
                      const char *path, Error *error)
{
    Shape shape = predictions->prediction.shape;
    Array array = {.type = ELEMENT_F32,
                   .rank = shape.rank + 1,
                   .dim = {count_rows(predictions)},
                   .data = predictions->values};
    memcpy(array.dim + 1, shape.dim, sizeof shape.dim);
    return npy_write(path, &array, error);
}

/* With several draws of several inputs, each input has a row. */
static bool write_png(Arena *arena, const Predictions *predictions, const char *path, Error *error)
{
    int columns = predictions->inputs > 1 && predictions->draws > 1 ? (int)predictions->draws : 0;
    Image image;
    return prediction_draw(arena, &predictions->prediction, predictions->values,
                           count_rows(predictions), columns, &image, error) &&
           png_save(path, image, error);
}

typedef struct {
    const char *ending;
    bool (*write)(Arena *arena, const Predictions *predictions, const char *path, Error *error);
    bool only_images;
} Writer;

static const Writer *find_writer(const char *path)
{
    static const Writer writers[] = {
        {".csv", write_csv, false}, {".npy", write_npy, false}, {".png", write_png, true}};
    for (int i = 0; i < COUNT_OF(writers); i++)
        if (path_ends_with(path, writers[i].ending))
            return &writers[i];
    return NULL;
}

bool predictions_check_path(const Prediction *prediction, const char *path, Error *error)
{
    const Writer *writer = find_writer(path);
    if (!writer)
        return error_set(error, STATUS_INPUT,
                         "-o takes a name that ends in .csv, .npy or .png, not '%s'; --json prints "
                         "JSON",
                         path);
    return !writer->only_images || prediction_is_picture(prediction) ||
           error_set(error, STATUS_INPUT, "%s is not an image, so write it as .csv or .npy",
                     prediction->name);
}

bool predictions_write(Arena *arena, const Predictions *predictions, const char *path, Error *error)
{
    return find_writer(path)->write(arena, predictions, path, error);
}
