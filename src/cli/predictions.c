#include "cli/predictions.h"

#include "base/memory.h"
#include "cli/terminal.h"
#include "formats/csv_write.h"
#include "formats/npy.h"
#include "train/pictures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PENDING_BYTES = 1 << 18 };

static void put_value(JsonWriter *json, const char *key, const Answers *answers, double value)
{
    if (answers->needs_doubles)
        json_put_number(json, key, value);
    else
        json_put_float(json, key, (float)value);
}

/* Nested as the shape is, from `axis` on. `element` counts the values that have been written. */
static void put_nested(JsonWriter *json, const Answers *answers, const Answer *answer, int axis,
                       int64_t *element)
{
    Shape shape = answers->prediction.shape;
    const char *key = axis ? NULL : "value";
    if (axis == shape.rank) {
        put_value(json, key, answers, answer_value(answers, answer, (*element)++));
        return;
    }
    json_begin_array(json, key);
    for (int64_t i = 0; i < shape.dim[axis]; i++)
        put_nested(json, answers, answer, axis + 1, element);
    json_end_array(json);
}

static void put_class(JsonWriter *json, const Answers *answers, const Answer *answer)
{
    if (answer->is_finite)
        classes_put(json, "label", answers->classes, answer->likeliest);
    else
        json_put_string(json, "label", NULL);
    json_put_float(json, "probability", (float)answer->probability);
    if (!answers->probabilities)
        return;
    json_begin_object(json, "probabilities");
    for (int i = 0; i < answers->probabilities; i++)
        json_put_float(json, classes_name(json->text->arena, answers->classes, i),
                       (float)answer_probability(answers, answer, i));
    json_end_object(json);
}

static void print_json(Arena *arena, const Answers *answers, const Answer *answer)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "index", answer->index);
    if (answers->draws > 1)
        json_put_integer(&json, "draw", answer->draw);
    if (answers->ids_are_numbers)
        json_put_raw(&json, "id", answer->id);
    else if (answer->id)
        json_put_string(&json, "id", answer->id);
    if (answer->source)
        json_put_string(&json, "file", answer->source);
    if (answers->classes)
        put_class(&json, answers, answer);
    else
        put_nested(&json, answers, answer, 0, &(int64_t){0});
    json_end_object(&json);
    terminal_put_json(text_string(&text));
}

/* What a person would call the row. */
static const char *name_of(Arena *arena, const Answer *answer)
{
    return answer->id       ? answer->id
           : answer->source ? answer->source
                            : arena_format(arena, "%" PRId64, answer->index);
}

static void print_text(Arena *arena, const Answers *answers, const Answer *answer)
{
    Text text = {.arena = arena};
    text_puts(&text, name_of(arena, answer));
    if (answers->classes && !answer->is_finite)
        text_puts(&text, "  -  nan");
    else if (answers->classes)
        text_printf(&text, "  %s  %.4f", classes_name(arena, answers->classes, answer->likeliest),
                    answer->probability);
    for (int64_t i = 0; !answers->classes && i < shape_count(answers->prediction.shape); i++)
        text_printf(&text, "  %.*g", answers->needs_doubles ? 15 : 6,
                    answer_value(answers, answer, i));
    terminal_print(stdout, STYLE_PLAIN, "%s\n", text_string(&text));
}

void predictions_print(const Answers *answers, const Answer *answer, bool json)
{
    Arena arena = {0};
    if (json)
        print_json(&arena, answers, answer);
    else
        print_text(&arena, answers, answer);
    arena_free(&arena);
}

/* The target's own column, if the output has a value for each of them; else NULL. */
static const char *target_name(const Answers *answers, int64_t element)
{
    const Field *target = answers->prediction.target;
    int64_t size = answers->classes ? 1 : shape_count(answers->prediction.shape);
    return target && target->column_count == size ? target->columns[element].name : NULL;
}

static const char *answer_heading(Arena *arena, const PredictionFile *file, int64_t element)
{
    const Answers *answers = file->answers;
    const char *name = answers->prediction.name;
    if (file->brief && target_name(answers, element))
        return target_name(answers, element);
    if (answers->classes)
        return "label";
    return shape_count(answers->prediction.shape) == 1
               ? name
               : arena_format(arena, "%s_%" PRId64, name, element);
}

/* The id keeps its own heading, unless another column has that. */
static const char *id_heading(const PredictionFile *file)
{
    const Answers *answers = file->answers;
    const char *taken[] = {
        "", "index", "draw", "file", "label", "probability", answers->prediction.name};
    for (int i = 0; i < (file->brief ? 1 : COUNT_OF(taken)); i++)
        if (!answers->id_name || strcmp(answers->id_name, taken[i]) == 0)
            return "id";
    return answers->id_name;
}

static bool begin_csv(PredictionFile *file, Error *error)
{
    (void)error;
    const Answers *answers = file->answers;
    Text *csv = &file->pending;
    if (!file->brief || (!answers->ids && !answers->sources))
        csv_put_text(csv, "index");
    if (answers->ids)
        csv_put_text(csv, id_heading(file));
    if (answers->draws > 1)
        csv_put_text(csv, "draw");
    if (answers->sources && !(file->brief && answers->ids))
        csv_put_text(csv, "file");
    for (int64_t i = 0; i < (answers->classes ? 1 : shape_count(answers->prediction.shape)); i++)
        csv_put_text(csv, answer_heading(&file->arena, file, i));
    if (answers->classes && !file->brief) {
        csv_put_text(csv, "probability");
        for (int i = 0; i < answers->probabilities; i++)
            csv_put_text(csv, arena_format(&file->arena, "probability_%s",
                                           classes_name(&file->arena, answers->classes, i)));
    }
    csv_end_row(csv);
    return true;
}

static void put_class_cells(PredictionFile *file, const Answer *answer)
{
    const Answers *answers = file->answers;
    Text *csv = &file->pending;
    Arena arena = {0};
    if (answer->is_finite)
        csv_put_text(csv, classes_name(&arena, answers->classes, answer->likeliest));
    else
        csv_put_float(csv, NAN);
    arena_free(&arena);
    if (file->brief)
        return;
    csv_put_float(csv, (float)answer->probability);
    for (int i = 0; i < answers->probabilities; i++)
        csv_put_float(csv, (float)answer_probability(answers, answer, i));
}

static void append_csv(PredictionFile *file, const Answer *answer)
{
    const Answers *answers = file->answers;
    Text *csv = &file->pending;
    if (!file->brief || (!answer->id && !answer->source))
        csv_put_number(csv, (double)answer->index);
    if (answer->id)
        csv_put_text(csv, answer->id);
    if (answers->draws > 1)
        csv_put_number(csv, (double)answer->draw);
    if (answer->source && !(file->brief && answer->id))
        csv_put_text(csv, answer->source);
    if (answers->classes)
        put_class_cells(file, answer);
    for (int64_t i = 0; !answers->classes && i < shape_count(answers->prediction.shape); i++) {
        double value = answer_value(answers, answer, i);
        if (answers->needs_doubles)
            csv_put_number(csv, value);
        else
            csv_put_float(csv, (float)value);
    }
    csv_end_row(csv);
}

static bool begin_npy(PredictionFile *file, Error *error)
{
    (void)error;
    const Answers *answers = file->answers;
    Shape shape = answers->prediction.shape;
    Array array = {.type = answers->needs_doubles ? ELEMENT_F64 : ELEMENT_F32,
                   .rank = shape.rank + 1,
                   .dim = {answers->inputs * answers->draws}};
    memcpy(array.dim + 1, shape.dim, sizeof shape.dim);
    Bytes header = npy_header(&file->arena, &array);
    text_append(&file->pending, header.data, header.size);
    return true;
}

static void append_npy(PredictionFile *file, const Answer *answer)
{
    const Answers *answers = file->answers;
    int64_t size = shape_count(answers->prediction.shape);
    if (!answers->prediction.units_of) {
        text_append(&file->pending, answer->values, (size_t)size * sizeof(float));
        return;
    }
    for (int64_t i = 0; i < size; i++) {
        double value = answer_value(answers, answer, i);
        if (answers->needs_doubles)
            text_append(&file->pending, &value, sizeof value);
        else
            text_append(&file->pending, &(float){(float)value}, sizeof(float));
    }
}

static bool begin_png(PredictionFile *file, Error *error)
{
    const Answers *answers = file->answers;
    int64_t bytes = shape_count(answers->prediction.shape) * (int64_t)sizeof(float);
    file->pictures =
        memory_take(&file->arena, answers->inputs * answers->draws, bytes, "the pictures", error);
    return file->pictures;
}

static void append_png(PredictionFile *file, const Answer *answer)
{
    int64_t size = shape_count(file->answers->prediction.shape);
    for (int64_t i = 0; i < size; i++)
        file->pictures[file->rows * size + i] = (float)answer_value(file->answers, answer, i);
}

/* With several draws of several inputs, each input has a row. */
static bool end_png(PredictionFile *file, Error *error)
{
    const Answers *answers = file->answers;
    int columns = answers->inputs > 1 && answers->draws > 1 ? (int)answers->draws : 0;
    Image image;
    Bytes png;
    return prediction_draw(&file->arena, &answers->prediction, file->pictures, file->rows, columns,
                           &image, error) &&
           png_encode(&file->arena, image, &png, error) &&
           file_append(&file->writer, png.data, png.size, error);
}

static bool write_pending(PredictionFile *file, Error *error)
{
    size_t length = file->pending.length;
    file->pending.length = 0;
    return file_append(&file->writer, file->pending.bytes, length, error);
}

struct PredictionFormat {
    const char *ending;
    bool (*begin)(PredictionFile *file, Error *error);
    void (*append)(PredictionFile *file, const Answer *answer);
    bool (*end)(PredictionFile *file, Error *error);
};

static const PredictionFormat *find_format(const char *path)
{
    static const PredictionFormat formats[] = {
        {".csv", begin_csv, append_csv, write_pending},
        {".npy", begin_npy, append_npy, write_pending},
        {".png", begin_png, append_png, end_png},
    };
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (path_ends_with(path, formats[i].ending))
            return &formats[i];
    return NULL;
}

bool predictions_check_path(const Prediction *prediction, const char *path, bool brief,
                            Error *error)
{
    if (brief && !(path && path_ends_with(path, ".csv")))
        return error_set(error, STATUS_INPUT, "--brief is for -o FILE.csv");
    if (path && !find_format(path))
        return error_set(error, STATUS_INPUT,
                         "-o takes a name that ends in .csv, .npy or .png, not '%s'; --json prints "
                         "JSON",
                         path);
    return !path || !path_ends_with(path, ".png") || prediction_is_picture(prediction) ||
           error_set(error, STATUS_INPUT, "%s is not an image, so write it as .csv or .npy",
                     prediction->name);
}

bool predictions_begin(PredictionFile *file, const Answers *answers, const char *path, bool brief,
                       Error *error)
{
    *file = (PredictionFile){answers, find_format(path), brief, .pending.arena = &file->arena};
    return file_begin(&file->writer, path, error) &&
           (file->format->begin(file, error) || predictions_end(file, false, error));
}

bool predictions_append(PredictionFile *file, const Answer *answer, Error *error)
{
    file->format->append(file, answer);
    file->rows++;
    return file->pending.length < PENDING_BYTES || write_pending(file, error);
}

bool predictions_end(PredictionFile *file, bool ok, Error *error)
{
    ok = file_end(&file->writer, ok && file->format->end(file, error), error);
    arena_free(&file->arena);
    return ok;
}
