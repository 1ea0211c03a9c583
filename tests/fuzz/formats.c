#include "base/json.h"
#include "base/numbers.h"
#include "data/field.h"
#include "formats/cifar.h"
#include "formats/csv.h"
#include "formats/format.h"
#include "formats/gzip.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/picture.h"
#include "formats/safetensors.h"
#include "formats/tfevents.h"
#include "formats/tokenizer/tokenizer.h"
#include "fuzz/targets.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DECODED_VALUES = 1 << 18 }; /* larger images only slow the search */

/* Touches every element, so that the sanitizer sees an array that is not all there. */
static bool read_whole(Arena *arena, const Array *array)
{
    int64_t count = array_span(array, 0);
    PROMISE(count >= 0 && array->rank >= 0 && array->rank <= ARRAY_MAX_RANK);
    array_to_floats(array, 0, count, ARENA_ARRAY(arena, float, (size_t)count));
    return true;
}

bool fuzz_idx(Arena *arena, Bytes input, Error *error)
{
    Array array;
    bool parsed = idx_parse(arena, "input", input, &array, error);
    PROMISE(parsed == idx_is_whole(input));
    return parsed && read_whole(arena, &array);
}

bool fuzz_npy(Arena *arena, Bytes input, Error *error)
{
    Array array;
    return npy_parse(arena, "input", input, &array, error) && read_whole(arena, &array);
}

bool fuzz_npz(Arena *arena, Bytes input, Error *error)
{
    Npz npz = {0};
    Array array;
    if (!npz_parse(arena, "input", input, &npz, error))
        return false;
    VEC_EACH (member, npz)
        if (!npz_extract(arena, member, &array, error) || !read_whole(arena, &array))
            return false;
    return true;
}

/* CIFAR has no magic number, so this also covers the guessing of every other format. */
bool fuzz_cifar(Arena *arena, Bytes input, Error *error)
{
    if (format_of(input) != FORMAT_CIFAR)
        return format_refuse("input", input, "a CIFAR batch", error);
    Array images;
    Array labels = cifar_labels(arena, input);
    return cifar_images(arena, "input", input, &images, error) && read_whole(arena, &images) &&
           read_whole(arena, &labels);
}

bool fuzz_gzip(Arena *arena, Bytes input, Error *error)
{
    Bytes bytes;
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    PROMISE(pwrite(descriptor, input.data, input.size, 0) == (ssize_t)input.size);
    if (!gzip_read(arena, descriptor, "input", &bytes, error))
        return false;
    PROMISE(bytes.data[bytes.size] == '\0');
    return true;
}

bool fuzz_safetensors(Arena *arena, Bytes input, Error *error)
{
    Safetensors file = {0};
    if (!safetensors_parse(arena, "input", input, &file, error))
        return false;
    VEC_EACH (tensor, file.tensors)
        PROMISE(safetensors_find(&file, tensor->name) == &tensor->array &&
                read_whole(arena, &tensor->array));
    VEC_EACH (entry, file.metadata)
        PROMISE(safetensors_metadata(&file, entry->key));
    return true;
}

static const char *json_text(Arena *arena, const Json *value)
{
    Text text = {.arena = arena};
    json_put_value(&(JsonWriter){.text = &text}, NULL, value);
    return text_string(&text);
}

bool fuzz_json(Arena *arena, Bytes input, Error *error)
{
    const Json *value = NULL;
    if (!json_parse(arena, (const char *)input.data, input.size, &value, error))
        return false;
    const char *written = json_text(arena, value);
    PROMISE(json_parse(arena, written, strlen(written), &value, error));
    PROMISE(strcmp(json_text(arena, value), written) == 0);
    return true;
}

bool fuzz_fields(Arena *arena, Bytes input, Error *error)
{
    Fields fields;
    if (!fields_from_json(arena, (const char *)input.data, &fields, error))
        return false;
    for (int i = 0; i < fields.count; i++) {
        const Field *field = &fields.items[i];
        PROMISE(field_size(field) > 0 && field_row_bytes(field) >= field_size(field));
        field_normalize(field, field_size(field) - 1, 1);
    }
    const char *written = fields_to_json(arena, fields);
    PROMISE(fields_from_json(arena, written, &fields, error));
    PROMISE(strcmp(fields_to_json(arena, fields), written) == 0);
    return true;
}

bool fuzz_csv(Arena *arena, Bytes input, Error *error)
{
    Csv table;
    if (!csv_parse(arena, "input", input, &(CsvOptions){0}, &table, error))
        return false;
    PROMISE(table.row_count > 0 && table.column_count > 0);
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table.column_count);
    for (int64_t row = 0; row < table.row_count; row++) {
        csv_cells(&table, row, cells);
        for (int column = 0; column < table.column_count; column++) {
            double value = 0;
            if (cell_number(cells[column], table.decimal_comma, &value))
                PROMISE(!cell_is_missing(cells[column]));
            else
                cell_resembles_number(cells[column]);
        }
    }
    return true;
}

bool fuzz_image(Arena *arena, Bytes input, Error *error)
{
    Raster size;
    Raster raster;
    if (!picture_measure("input", input, (PictureOptions){0}, &size, error))
        return false;
    if (raster_values(size) > MAX_DECODED_VALUES)
        return true;
    if (!picture_read(arena, "input", input, (PictureOptions){0}, &raster, error))
        return false;
    PROMISE(raster.height == size.height && raster.width == size.width &&
            raster.channels == size.channels && raster.type == size.type);
    Raster small = {5, 7, raster.channels == 3 && input.size % 2 ? 1 : raster.channels,
                    .type = raster.type == ELEMENT_U8 ? ELEMENT_U8 : ELEMENT_F32};
    PROMISE(raster_allocate(arena, "input", &small, error));
    raster_convert(raster, small);
    PROMISE(picture_read(arena, "input", input, (PictureOptions){.labels = true}, &raster, error));
    PROMISE(!raster.palette || (raster.channels == 1 && raster.type == ELEMENT_U8));
    return true;
}

/* Any bytes will do, since a resume cuts off whatever it cannot read. */
bool fuzz_tfevents(Arena *arena, Bytes input, Error *error)
{
    (void)arena;
    (void)error;
    size_t kept = tfevents_length_at(input, 200);
    PROMISE(kept <= input.size && tfevents_length_at((Bytes){input.data, kept}, 200) == kept);
    return true;
}

/* The file serves as the text too, since it holds every token. */
bool fuzz_tokenizer(Arena *arena, Bytes input, Error *error)
{
    const Json *json = NULL;
    const Tokenizer *tokenizer = NULL;
    if (!format_parse_json(arena, "input", input, &json, error) ||
        !tokenizer_from_json(arena, json, &tokenizer, error))
        return false;
    TokenIds ids = {0};
    Text text = {.arena = arena};
    tokenizer_encode_input(tokenizer, (const char *)input.data, input.size, INT32_MAX, arena, &ids);
    VEC_EACH (id, ids) {
        PROMISE(*id >= 0 && *id < tokenizer_size(tokenizer));
        tokenizer_decode(tokenizer, *id, &text);
    }
    /* Cut anywhere, it is no longer UTF-8. */
    tokenizer_encode(tokenizer, text_string(&text) + text.length / 3, text.length / 3, arena, &ids);
    return true;
}
