#include "cli/describe.h"

#include "config/write.h"
#include "data/dataset.h"
#include "formats/cifar.h"
#include "formats/csv.h"
#include "formats/format.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/picture.h"
#include "hub/folder.h"
#include "train/checkpoint.h"
#include "train/run_dir.h"

#include <math.h>
#include <string.h>

enum { CLASSES_SHOWN = 100 };

void describe_shape(JsonWriter *json, const int64_t *dim, int rank)
{
    json_begin_array(json, "shape");
    for (int i = 0; i < rank; i++)
        json_put_integer(json, NULL, dim[i]);
    json_end_array(json);
}

static void put_array(JsonWriter *json, const char *name, const Array *array)
{
    double least = INFINITY;
    double most = -INFINITY;
    double sum = 0;
    int64_t count = array_span(array, 0);
    for (int64_t i = 0; i < count; i++) {
        double value = array_get(array, i);
        least = value < least ? value : least;
        most = value > most ? value : most;
        sum += value;
    }
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    json_put_string(json, "type", element_name(array->type));
    describe_shape(json, array->dim, array->rank);
    json_put_float(json, "min", (float)least);
    json_put_float(json, "max", (float)most);
    json_put_float(json, "mean", (float)(sum / (double)count));
    json_end_object(json);
}

static void put_fields(JsonWriter *json, Fields fields)
{
    json_begin_array(json, "fields");
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        json_begin_object(json, NULL);
        json_put_string(json, "name", field->name);
        describe_shape(json, field->dim, field->rank);
        json_put_integer(json, "classes", field->classes.count);
        json_begin_array(json, "labels");
        for (int label = 0; label < field->classes.count && label < CLASSES_SHOWN; label++)
            classes_put(json, NULL, &field->classes, label);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool put_checkpoint(Arena *arena, Checkpoint *checkpoint, JsonWriter *json, Error *error)
{
    Fields fields;
    if (!checkpoint_open(arena, checkpoint, NULL, error) ||
        !fields_from_json(arena, checkpoint->info.fields, &fields, error))
        return false;
    const Progress *progress = &checkpoint->progress;
    json_put_string(json, "format", "checkpoint");
    json_put_integer(json, "step", progress->step);
    json_put_integer(json, "epoch", progress->epoch);
    json_put_float(json, "seconds", (float)progress->seconds);
    if (progress->standing.best_step) {
        json_put_string(json, "monitor", progress->standing.monitor);
        json_put_float(json, "best", (float)progress->standing.best);
        json_put_integer(json, "best_step", progress->standing.best_step);
    }
    json_put_string(json, "trained_on", checkpoint->info.fingerprint);
    json_put_string(json, "tensor_checksum", checkpoint_tensor_checksum(arena, &checkpoint->file));
    json_put_string(json, "config", checkpoint->info.config);
    put_fields(json, fields);
    return true;
}

static void put_tensors(JsonWriter *json, const Safetensors *file)
{
    json_begin_array(json, "tensors");
    VEC_EACH (tensor, file->tensors)
        put_array(json, tensor->name, &tensor->array);
    json_end_array(json);
}

static bool put_published(Arena *arena, const char *path, JsonWriter *json, Error *error)
{
    HubTensors tensors;
    if (!hub_read_tensors(arena, path, &tensors, error))
        return false;
    json_put_string(json, "format", "published model");
    put_tensors(json, &tensors.all);
    return true;
}

static bool put_safetensors(Arena *arena, const char *path, Bytes bytes, JsonWriter *json,
                            Error *error)
{
    Checkpoint checkpoint = {.path = path};
    if (!safetensors_parse(arena, path, bytes, &checkpoint.file, error))
        return false;
    if (!checkpoint_recognize(&checkpoint.file))
        json_put_string(json, "format", "safetensors");
    else if (!put_checkpoint(arena, &checkpoint, json, error))
        return false;
    put_tensors(json, &checkpoint.file);
    return true;
}

static bool put_members(Arena *arena, const char *path, Bytes bytes, JsonWriter *json, Error *error)
{
    Npz npz = {0};
    if (!npz_parse(arena, path, bytes, &npz, error))
        return false;
    VEC_EACH (member, npz) {
        Array array;
        if (!npz_extract(arena, member, &array, error))
            return false;
        put_array(json, member->key, &array);
    }
    return true;
}

static bool put_arrays(Arena *arena, const char *path, Bytes bytes, Format format, JsonWriter *json,
                       Error *error)
{
    static const char *const names[] = {
        [FORMAT_IDX] = "idx", [FORMAT_NPY] = "npy", [FORMAT_ZIP] = "npz", [FORMAT_CIFAR] = "cifar"};
    json_put_string(json, "format", names[format]);
    json_begin_array(json, "arrays");
    Array array;
    if (format == FORMAT_ZIP) {
        if (!put_members(arena, path, bytes, json, error))
            return false;
    } else if (format == FORMAT_CIFAR) {
        if (!cifar_images(arena, path, bytes, &array, error))
            return false;
        put_array(json, "x", &array);
        array = cifar_labels(arena, bytes);
        put_array(json, "y", &array);
    } else {
        if (!(format == FORMAT_IDX ? idx_parse : npy_parse)(arena, path, bytes, &array, error))
            return false;
        put_array(json, path_name(arena, path), &array);
    }
    json_end_array(json);
    return true;
}

static bool put_image(const char *path, Bytes bytes, Format format, JsonWriter *json, Error *error)
{
    static const char *const names[] = {
        [FORMAT_PNG] = "png",   [FORMAT_JPEG] = "jpeg", [FORMAT_BMP] = "bmp", [FORMAT_GIF] = "gif",
        [FORMAT_TIFF] = "tiff", [FORMAT_WEBP] = "webp", [FORMAT_PNM] = "pnm"};
    Raster image;
    if (!picture_measure(path, bytes, (PictureOptions){0}, &image, error))
        return false;
    json_put_string(json, "format", names[format]);
    describe_shape(json, (int64_t[]){image.height, image.width, image.channels}, 3);
    return true;
}

static void put_columns(Arena *arena, const Csv *table, JsonWriter *json)
{
    const char **cells = ARENA_ARRAY(arena, const char *, table->column_count);
    int64_t *missing = ARENA_ARRAY(arena, int64_t, table->column_count);
    bool *has_text = ARENA_ARRAY(arena, bool, table->column_count);
    for (int64_t row = 0; row < table->row_count; row++) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++) {
            double number = 0;
            if (cell_is_missing(cells[i]))
                missing[i]++;
            else if (!cell_number(cells[i], table->decimal_comma, &number))
                has_text[i] = true;
        }
    }
    csv_cells(table, 0, cells);
    json_begin_array(json, "columns");
    for (int i = 0; i < table->column_count; i++) {
        json_begin_object(json, NULL);
        json_put_integer(json, "index", i);
        json_put_string(json, "name", table->header ? table->header[i] : NULL);
        json_put_string(json, "type", has_text[i] ? "text" : "number");
        json_put_integer(json, "missing", missing[i]);
        json_put_string(json, "first", cells[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool put_table(Arena *arena, const char *path, Bytes bytes, JsonWriter *json, Error *error)
{
    Csv table;
    if (!csv_parse(arena, path, bytes, &(CsvOptions){0}, &table, error))
        return false;
    json_put_string(json, "format", "csv");
    json_put_integer(json, "rows", table.row_count);
    json_put_string(json, "delimiter",
                    arena_substring(arena, &table.delimiter, table.delimiter != CSV_NO_DELIMITER));
    json_put_bool(json, "decimal_comma", table.decimal_comma);
    json_put_integer(json, "title_rows", table.title_rows);
    put_columns(arena, &table, json);
    return true;
}

/* Parsing a table changes its bytes, so the lines are counted first. */
static bool put_table_or_text(Arena *arena, const char *path, Bytes bytes, JsonWriter *json,
                              Error *error)
{
    int64_t lines = 0;
    for (size_t i = 0; i < bytes.size; i++)
        lines += bytes.data[i] == '\n' || i + 1 == bytes.size;
    if (put_table(arena, path, bytes, json, error))
        return true;
    if (!path_ends_with(path, ".txt") && !path_ends_with(path, ".txt.gz"))
        return false;
    json_put_string(json, "format", "text");
    json_put_integer(json, "bytes", (int64_t)bytes.size);
    json_put_integer(json, "lines", lines);
    json_put_string(json, "not_a_table", error->message);
    return true;
}

/* As a classifier would see it. */
static bool put_dataset(Arena *arena, const char *path, JsonWriter *json, Error *error)
{
    const char *quoted = tree_write_line(arena, &(Tree){TREE_SCALAR, .text = path, .quoted = true});
    const char *overrides[] = {arena_format(arena, "data.path=%s", quoted)};
    DataRequest request = {.largest_side = 8};
    VEC_PUSH(arena, request.labels, "y");
    Config config;
    DataSpec spec;
    Dataset dataset;
    if (!config_parse(&config, arena, path, "data: {}", (Overrides){overrides, 1}, error) ||
        !data_spec_read(&config, tree_get(config.root, "data"), &spec, error) ||
        !dataset_load(arena, &spec, &request, &dataset, error))
        return false;
    json_put_string(json, "format", "dataset");
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (dataset.splits[split].count)
            json_put_integer(json, split_name(split), dataset.splits[split].count);
    /* Images were only glanced at, so they are described by their files' size. */
    Field *fields = arena_copy(arena, dataset.fields.items, dataset.fields.count * sizeof *fields);
    for (Field *field = fields; field < fields + dataset.fields.count; field++)
        for (int axis = 0; axis < 2 && field->file_size[0]; axis++)
            field->dim[axis] = field->file_size[axis];
    put_fields(json, (Fields){fields, dataset.fields.count});
    return true;
}

bool describe_path(Arena *arena, const char *path, JsonWriter *json, Error *error)
{
    FileKind kind = FILE_ABSENT;
    RunDirKind folder = RUN_DIR_EMPTY;
    if (!file_kind(path, &kind, error) ||
        (kind == FILE_FOLDER && !run_dir_kind(path, &folder, error)))
        return false;
    if (folder == RUN_DIR_RUN && !checkpoint_locate(arena, path, &path, error))
        return false;
    json_put_string(json, "path", path);
    if (kind == FILE_FOLDER && folder != RUN_DIR_RUN)
        return put_dataset(arena, path, json, error) ||
               (hub_recognize(arena, path) && put_published(arena, path, json, error));

    Bytes bytes;
    if (!format_read(arena, path, &bytes, error))
        return false;
    Format format = format_of(bytes);
    switch (format) {
    case FORMAT_SAFETENSORS:
        return put_safetensors(arena, path, bytes, json, error);
    case FORMAT_IDX:
    case FORMAT_NPY:
    case FORMAT_ZIP:
    case FORMAT_CIFAR:
        return put_arrays(arena, path, bytes, format, json, error);
    case FORMAT_PNG:
    case FORMAT_JPEG:
    case FORMAT_BMP:
    case FORMAT_GIF:
    case FORMAT_TIFF:
    case FORMAT_WEBP:
    case FORMAT_PNM:
        return put_image(path, bytes, format, json, error);
    case FORMAT_TEXT:
        if (path_ends_with(path, ".yaml") || path_ends_with(path, ".yml"))
            return error_set(error, STATUS_INPUT, "%s is a config; 'nntrain check' describes those",
                             path);
        return put_table_or_text(arena, path, bytes, json, error);
    default:
        if (path_ends_with(path, ".onnx"))
            return error_set(error, STATUS_INPUT,
                             "%s: nntrain writes ONNX but does not read it; name a checkpoint",
                             path);
        return format_refuse(path, bytes, "a checkpoint or a data file", error);
    }
}
