#include "support/data_files.h"

#include "base/text.h"
#include "formats/npy.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <zlib.h>

static void put_integer(Text *text, uint64_t value, int size, bool big_endian)
{
    for (int i = 0; i < size; i++)
        text_append(text, &(uint8_t){(uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i))}, 1);
}

static Bytes bytes_of(const Text *text)
{
    return (Bytes){(const uint8_t *)text_string(text), text->length};
}

static uint64_t element_bits(ElementType type, double value)
{
    uint64_t bits = 0;
    if (type == ELEMENT_F64)
        memcpy(&bits, &value, sizeof value);
    else if (type == ELEMENT_F32)
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    else
        bits = (uint64_t)(int64_t)value;
    return bits;
}

Array test_array(Arena *arena, const char *description, bool big_endian)
{
    Array array = {.big_endian = big_endian};
    size_t length = strcspn(description, " :");
    while (strncmp(element_name(array.type), description, length) != 0)
        CHECK(array.type++ < ELEMENT_F64);
    char *at = (char *)description + length;
    while (*at == ' ' || *at == 'x')
        array.dim[array.rank++] = strtol(at + 1, &at, 10);
    at += *at == ':';
    Text data = {.arena = arena};
    double value = -1;
    for (int64_t i = 0; i < array_span(&array, 0); i++) {
        value = *at ? strtod(at, &at) : fmod(value + 1, 256);
        put_integer(&data, element_bits(array.type, value), element_size(array.type), big_endian);
    }
    array.data = text_string(&data);
    return array;
}

const char *test_array_text(Arena *arena, const Array *array)
{
    Text text = {.arena = arena};
    text_puts(&text, element_name(array->type));
    for (int axis = 0; axis < array->rank; axis++)
        text_printf(&text, "%c%d", axis ? 'x' : ' ', (int)array->dim[axis]);
    text_puts(&text, ":");
    for (int64_t i = 0; i < array_span(array, 0); i++)
        text_printf(&text, " %.10g", array_get(array, i));
    return text_string(&text);
}

Bytes test_idx(Arena *arena, const char *description)
{
    static const uint8_t codes[] = {[ELEMENT_U8] = 8,   [ELEMENT_I8] = 9,   [ELEMENT_I16] = 11,
                                    [ELEMENT_I32] = 12, [ELEMENT_F32] = 13, [ELEMENT_F64] = 14};
    Array array = test_array(arena, description, true);
    Text file = {.arena = arena};
    put_integer(&file, codes[array.type], 3, true);
    put_integer(&file, (uint64_t)array.rank, 1, true);
    for (int axis = 0; axis < array.rank; axis++)
        put_integer(&file, (uint64_t)array.dim[axis], 4, true);
    text_append(&file, array.data, (size_t)array_bytes(&array));
    return bytes_of(&file);
}

Bytes test_npy(Arena *arena, const char *description)
{
    Array array = test_array(arena, description, false);
    Bytes header = npy_header(arena, &array);
    Text file = {.arena = arena};
    text_append(&file, header.data, header.size);
    text_append(&file, array.data, (size_t)array_bytes(&array));
    return bytes_of(&file);
}

static Bytes deflate_bytes(Arena *arena, Bytes content, int window)
{
    z_stream stream = {.next_in = (uint8_t *)content.data, .avail_in = (uInt)content.size};
    CHECK(deflateInit2(&stream, 6, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, content.size) + 16;
    uint8_t *out = ARENA_ARRAY(arena, uint8_t, stream.avail_out);
    stream.next_out = out;
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    deflateEnd(&stream);
    return (Bytes){out, (size_t)(stream.next_out - out)};
}

Bytes test_gzip(Arena *arena, Bytes content)
{
    return deflate_bytes(arena, content, MAX_WBITS + 16);
}

/* Little-endian integers, whose sizes are the digits of `sizes`. */
static void put_record(Text *text, const char *sizes, const uint64_t *values)
{
    for (int i = 0; sizes[i]; i++)
        put_integer(text, values[i], sizes[i] - '0', false);
}

/* As NumPy does for large arrays, it keeps the sizes in zip64 extra fields. */
Bytes test_zip(Arena *arena, const char *const *names, const Bytes *contents, int count)
{
    Text file = {.arena = arena};
    Text directory = {.arena = arena};
    for (int i = 0; i < count; i++) {
        uint64_t method = i % 2 ? 0 : Z_DEFLATED;
        Bytes packed = method ? deflate_bytes(arena, contents[i], -MAX_WBITS) : contents[i];
        uint64_t crc = crc32_z(0, contents[i].data, contents[i].size);
        const uint64_t common[] = {45, 0, method, 0, crc, UINT64_MAX, strlen(names[i]), 20};
        const uint64_t extra[] = {1, 16, contents[i].size, packed.size};
        put_record(&directory, "42", (uint64_t[]){0x02014b50, 45});
        put_record(&directory, "22244822", common);
        put_record(&directory, "824", (uint64_t[]){0, 0, file.length});
        text_puts(&directory, names[i]);
        put_record(&directory, "2288", extra);
        put_integer(&file, 0x04034b50, 4, false);
        put_record(&file, "22244822", common);
        text_puts(&file, names[i]);
        put_record(&file, "2288", extra);
        text_append(&file, packed.data, packed.size);
    }
    uint64_t end[] = {0x06054b50, 0, count, count, directory.length, file.length, 0};
    text_append(&file, directory.bytes, directory.length);
    put_record(&file, "4422442", end);
    return bytes_of(&file);
}

Bytes test_jpeg(Arena *arena, Image image, int orientation)
{
    static const J_COLOR_SPACE spaces[] = {[1] = JCS_GRAYSCALE, [3] = JCS_RGB, [4] = JCS_CMYK};
    struct jpeg_error_mgr handlers;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&handlers)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_height = (JDIMENSION)image.height;
    jpeg.image_width = (JDIMENSION)image.width;
    jpeg.input_components = image.channels;
    jpeg.in_color_space = spaces[image.channels];
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    uint8_t exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
    exif[25] = (uint8_t)orientation;
    if (orientation)
        jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif, sizeof exif);
    for (int64_t y = 0; y < image.height; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){image.pixels + y * image.width * image.channels},
                             1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    Bytes bytes = {arena_copy(arena, data, size), size};
    free(data);
    return bytes;
}

Image test_image(Arena *arena, const char *description)
{
    Array array = test_array(arena, description, false);
    return (Image){(int)array.dim[0], (int)array.dim[1], (int)array.dim[2], (uint8_t *)array.data};
}

static Bytes npz_bytes(Arena *arena, const char *description)
{
    Names names = {0};
    VEC(Bytes) contents = {0};
    for (char *rest = arena_string(arena, description); rest;) {
        VEC_PUSH(arena, names, arena_format(arena, "%s.npy", strsep(&rest, "=")));
        VEC_PUSH(arena, contents, test_npy(arena, strsep(&rest, ";")));
    }
    return test_zip(arena, names.items, contents.items, names.count);
}

/* Every pixel of a record is (10, 20, 30) plus its label. */
static Bytes cifar_bytes(Arena *arena, const char *labels)
{
    Text file = {.arena = arena};
    for (char *at = (char *)labels; *at;) {
        uint64_t label = strtoul(at, &at, 10);
        put_integer(&file, label, 1, false);
        for (uint64_t i = 0; i < 3072; i++)
            put_integer(&file, label + 10 * (i / 1024 + 1), 1, false);
    }
    return bytes_of(&file);
}

static Bytes content_bytes(Arena *arena, const char *content)
{
    const char *kind = arena_substring(arena, content, strcspn(content, " "));
    const char *rest = content + strlen(kind) + 1;
    Bytes bytes = {(const uint8_t *)content, strlen(content)};
    Error error;
    if (strcmp(kind, "idx") == 0)
        return test_idx(arena, rest);
    if (strcmp(kind, "npy") == 0)
        return test_npy(arena, rest);
    if (strcmp(kind, "npz") == 0)
        return npz_bytes(arena, rest);
    if (strcmp(kind, "cifar") == 0)
        return cifar_bytes(arena, rest);
    if (strcmp(kind, "jpeg") == 0)
        return test_jpeg(arena, test_image(arena, rest), 0);
    if (strcmp(kind, "png") == 0)
        CHECK_OK(png_encode(arena, test_image(arena, rest), &bytes, &error), error);
    return bytes;
}

const char *test_data_file(Arena *arena, const char *name, const char *content)
{
    Bytes bytes = content_bytes(arena, content);
    if (path_ends_with(name, ".gz"))
        bytes = test_gzip(arena, bytes);
    Error error;
    CHECK_OK(folder_make(path_folder(arena, path_join(arena, test_folder(), name)), &error), error);
    return test_file(arena, name, bytes.data, bytes.size);
}
