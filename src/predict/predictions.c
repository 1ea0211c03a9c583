#include "predict/predictions.h"

#include "base/memory.h"
#include "formats/csv_write.h"
#include "formats/npy.h"
#include "predict/forecast_csv.h"
#include "train/pictures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PENDING_BYTES = 1 << 18 };

/* What the training table called the element's column; NULL if that is not known. */
static const char *target_name(Arena *arena, const Answers *answers, int64_t element)
{
    const Field *target = answers->prediction.target;
    if (answers->classes)
        return target->column_count == 1 ? field_column_name(target->columns) : NULL;
    return target && field_size(target) == shape_count(answers->prediction.shape)
               ? field_channel_name(arena, target, element)
               : NULL;
}

static const char *answer_heading(Arena *arena, const PredictionFile *file, int64_t element)
{
    const Answers *answers = file->answers;
    const char *name = answers->prediction.name;
    const char *own = file->brief ? target_name(arena, answers, element) : NULL;
    if (own || answers->classes)
        return own ? own : "label";
    return shape_count(answers->prediction.shape) == 1
               ? name
               : arena_format(arena, "%s_%" PRId64, name, element);
}

/* The id keeps its own heading, unless another column has that. */
static const char *id_heading(const PredictionFile *file)
{
    const Answers *answers = file->answers;
    const char *taken[] = {"",     "index", "draw",        "fold",
                           "file", "label", "probability", answers->prediction.name};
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
    if (answers->is_forecast) {
        forecast_csv_begin(csv, answers, file->brief);
        return true;
    }
    if (!file->brief || (!answers->ids && !answers->sources))
        csv_put_text(csv, "index");
    if (answers->forecasts.series)
        csv_put_text(csv, answers->forecasts.series_name);
    if (answers->ids)
        csv_put_text(csv, id_heading(file));
    if (answers->folds)
        csv_put_text(csv, "fold");
    if (answers->draws > 1)
        csv_put_text(csv, "draw");
    if (answers->sources && !(file->brief && answers->ids))
        csv_put_text(csv, "file");
    for (int64_t i = 0; i < (answers->classes ? 1 : shape_count(answers->prediction.shape)); i++)
        csv_put_text(csv, answer_heading(&file->arena, file, i));
    if (answers->classes && !file->brief)
        csv_put_text(csv, "probability");
    for (int i = 0; !file->brief && i < answers->probabilities; i++)
        csv_put_text(csv, arena_format(&file->arena, "probability_%s",
                                       answers_class_name(&file->arena, answers, i)));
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
    if (!file->brief)
        csv_put_float(csv, (float)answer->probability);
}

static void append_csv(PredictionFile *file, const Answer *answer)
{
    const Answers *answers = file->answers;
    Text *csv = &file->pending;
    if (answers->is_forecast) {
        forecast_csv_append(csv, answers, answer, file->brief);
        return;
    }
    /* Of a series, an output such as quantiles is wanted beyond the table's end too. */
    if (file->brief && answers->forecasts.beyond && !answer->is_beyond)
        return;
    if (!file->brief || (!answer->id && !answer->source))
        csv_put_number(csv, (double)answer->index);
    if (answer->series)
        csv_put_text(csv, answer->series);
    if (answer->id)
        csv_put_text(csv, answer->id);
    if (answers->folds)
        csv_put_number(csv, answers->folds[file->rows]);
    if (answers->draws > 1)
        csv_put_number(csv, (double)answer->draw);
    if (answer->source && !(file->brief && answer->id))
        csv_put_text(csv, answer->source);
    if (answers->classes)
        put_class_cells(file, answer);
    for (int64_t i = 0; !answers->classes && i < shape_count(answers->prediction.shape); i++) {
        double value = answer_value(answers, answer, i);
        if (file->brief && answers->is_multi_label)
            csv_put_spelt(csv, answer_probability_text(answers, answer, (int)i));
        else if (answers->needs_doubles)
            csv_put_number(csv, value);
        else
            csv_put_float(csv, (float)value);
    }
    for (int i = 0; !file->brief && i < answers->probabilities; i++)
        csv_put_spelt(csv, answer_probability_text(answers, answer, i));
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

/* A mask is drawn by its classes, and not by their scores. */
static Prediction drawn_form(const Answers *answers)
{
    Prediction drawn = answers->prediction;
    if (answers->mask_classes)
        drawn.shape.dim[2] = 1;
    return drawn;
}

static bool begin_png(PredictionFile *file, Error *error)
{
    const Answers *answers = file->answers;
    int64_t bytes = shape_count(drawn_form(answers).shape) * (int64_t)sizeof(float);
    file->pictures =
        memory_take(&file->arena, answers->inputs * answers->draws, bytes, "the pictures", error);
    return file->pictures;
}

static void append_png(PredictionFile *file, const Answer *answer)
{
    const Answers *answers = file->answers;
    int64_t size = shape_count(drawn_form(answers).shape);
    for (int64_t i = 0; i < size; i++)
        file->pictures[file->rows * size + i] = answers->mask_classes
                                                    ? (float)answer_pixel_class(answers, answer, i)
                                                    : (float)answer_value(answers, answer, i);
}

/* With several draws of several inputs, each input has a row. */
static bool end_png(PredictionFile *file, Error *error)
{
    const Answers *answers = file->answers;
    int columns = answers->inputs > 1 && answers->draws > 1 ? (int)answers->draws : 0;
    Prediction drawn = drawn_form(answers);
    Image image;
    Bytes png;
    return prediction_draw(&file->arena, &drawn, file->pictures, file->rows, columns, &image,
                           error) &&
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
