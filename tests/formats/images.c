#include "base/numbers.h"
#include "base/text.h"
#include "formats/grid.h"
#include "formats/picture.h"
#include "support/data_files.h"
#include "support/test.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

static Raster test_raster(Arena *arena, const char *description)
{
    Array array = test_array(arena, description, false);
    return (Raster){(int)array.dim[0], (int)array.dim[1], (int)array.dim[2], array.type,
                    .pixels = (void *)array.data};
}

static void check_image(Arena *arena, Raster found, const char *description, int tolerance)
{
    Array wanted = test_array(arena, description, false);
    CHECK_INT(found.height, wanted.dim[0]);
    CHECK_INT(found.width, wanted.dim[1]);
    CHECK_INT(found.channels, wanted.dim[2]);
    CHECK_INT(found.type, wanted.type);
    Array values = {.type = found.type, .data = found.pixels};
    for (int64_t i = 0; i < raster_values(found); i++)
        if (fabs(array_get(&values, i) - array_get(&wanted, i)) > tolerance)
            FAIL("value %d is %g, not %g", (int)i, array_get(&values, i), array_get(&wanted, i));
}

static Raster decode_with(Arena *arena, Bytes bytes, PictureOptions options)
{
    Raster raster;
    Error error;
    CHECK_OK(picture_read(arena, "f", bytes, options, &raster, &error), error);
    return raster;
}

static Raster decode(Arena *arena, Bytes bytes, int least_side)
{
    return decode_with(arena, bytes, (PictureOptions){.least_side = least_side});
}

static void put_chunk(Text *png, const char *type, const void *data, size_t size)
{
    text_append(png, &(uint32_t){__builtin_bswap32((uint32_t)size)}, 4);
    text_puts(png, type);
    text_append(png, data, size);
    uLong crc = crc32_z(0, (uint8_t *)png->bytes + png->length - size - 4, size + 4);
    text_append(png, &(uint32_t){__builtin_bswap32((uint32_t)crc)}, 4);
}

typedef struct {
    const char *why;
    const char header[14]; /* width, height, depth, colour type, 0, 0, interlace */
    Bytes rows;            /* each after its filter byte */
    const char *wanted;
} PngCase;

static Bytes png_file(Arena *arena, const PngCase *row)
{
    uint8_t packed[64];
    uLongf size = sizeof packed;
    CHECK(compress(packed, &size, row->rows.data, row->rows.size) == Z_OK);
    Text png = {.arena = arena};
    text_puts(&png, "\x89PNG\r\n\x1a\n");
    put_chunk(&png, "IHDR", row->header, 13);
    if (row->header[9] == 3) {
        put_chunk(&png, "PLTE", "\1\2\3\4\5\6", 6);
        put_chunk(&png, "tRNS", "\0", 1);
    }
    put_chunk(&png, "IDAT", packed, size);
    put_chunk(&png, "IEND", "", 0);
    return (Bytes){(uint8_t *)png.bytes, png.length};
}

#define TWO_PIXELS "\0\0\0\2\0\0\0\1"

TEST(every_kind_of_png_becomes_grey_or_rgb)
{
    static const PngCase cases[] = {
        {"one bit", TWO_PIXELS "\1\0", LITERAL_BYTES("\0\x80"), "uint8 1x2x1: 255 0"},
        {"16 bits, with no gamma", TWO_PIXELS "\20\0", LITERAL_BYTES("\0\x40\x41\xff\xff"),
         "uint16 1x2x1: 16449 65535"},
        {"a palette with a clear entry", TWO_PIXELS "\10\3", LITERAL_BYTES("\0\0\1"),
         "uint8 1x2x3: 255 255 255 4 5 6"},
        {"alpha lies over white", TWO_PIXELS "\10\4", LITERAL_BYTES("\0\0\x80\7\xff"),
         "uint8 1x2x1: 127 7"},
        {"interlaced", TWO_PIXELS "\10\0\0\0\1", LITERAL_BYTES("\0\5\0\6"), "uint8 1x2x1: 5 6"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        check_image(arena, decode(arena, png_file(arena, &cases[i]), 0), cases[i].wanted, 0);
    }
}

TEST(a_huge_png_is_refused_from_its_header)
{
    PngCase huge = {.header = "\0\0\x40\1\0\0\x40\0\10\0", .rows = LITERAL_BYTES("")};
    Raster raster;
    Error error;
    CHECK(!picture_read(arena, "f", png_file(arena, &huge), (PictureOptions){0}, &raster, &error));
    CHECK_CONTAINS(error.message, "16385 by 16384 is past the limit of 2^28 pixels");
}

/* The right answers are those of Pillow's exif_transpose. */
TEST(jpeg_is_turned_upright)
{
    static const char *const upright[] = {
        "2x3x1: 0 50 100 150 200 250", "2x3x1: 100 50 0 250 200 150", "2x3x1: 250 200 150 100 50 0",
        "2x3x1: 150 200 250 0 50 100", "3x2x1: 0 150 50 200 100 250", "3x2x1: 150 0 200 50 250 100",
        "3x2x1: 250 100 200 50 150 0", "3x2x1: 100 250 50 200 0 150",
    };
    Image stored = test_image(arena, "uint8 2x3x1: 0 50 100 150 200 250");
    for (int i = 0; i < COUNT_OF(upright); i++) {
        test_context("orientation %d", i + 1);
        check_image(arena, decode(arena, test_jpeg(arena, stored, i + 1), 0),
                    arena_format(arena, "uint8 %s", upright[i]), 2);
    }
}

TEST(jpeg_colours_and_shrinking)
{
    Bytes rgb = test_jpeg(arena, test_image(arena, "uint8 1x1x3: 200 100 50"), 0);
    check_image(arena, decode(arena, rgb, 0), "uint8 1x1x3: 200 100 50", 2);
    Bytes cmyk = test_jpeg(arena, test_image(arena, "uint8 1x1x4: 250 100 0 128"), 0);
    check_image(arena, decode(arena, cmyk, 0), "uint8 1x1x3: 125 50 0", 2);
    Bytes large = test_jpeg(arena, test_image(arena, "uint8 64x128x1"), 0);
    CHECK_INT(decode(arena, large, 10).height, 16);
}

TEST(a_truncated_image_is_refused)
{
    Image image = test_image(arena, "uint8 64x64x3");
    Bytes files[2] = {test_jpeg(arena, image, 0)};
    Error error;
    CHECK_OK(png_encode(arena, image, &files[1], &error), error);
    for (int i = 0; i < COUNT_OF(files); i++) {
        files[i].size = files[i].size * 3 / 4;
        CHECK(!picture_read(arena, "f", files[i], (PictureOptions){0}, &(Raster){0}, &error));
        CHECK_CONTAINS(error.message, "truncated");
    }
}

static Bytes sample_file(Arena *arena, const char *name)
{
    Bytes bytes;
    Error error;
    const char *path = path_join(arena, "tests/fuzz/corpus/image", name);
    CHECK_OK(file_read(arena, path, FILE_NO_LIMIT, &bytes, &error), error);
    return bytes;
}

#define RGB "uint8 2x3x3: 0 10 20 30 40 50 60 70 80 90 100 110 120 130 140 150 160 170"
#define GREY "uint8 2x3x1: 0 50 100 150 200 250"
#define TURNED "uint8 3x2x1: 150 0 200 50 250 100"
#define BLACK_AND_WHITE "uint8 2x3x1: 0 0 0 255 255 255"
#define COLOURS "uint8 2x3x3: 0 0 0 128 0 0 0 128 0 0 128 0 128 0 0 0 0 0"
#define INDICES "uint8 2x3x1: 0 1 2 2 1 0"

/* Pillow and tifffile wrote these files from the values here, but for those of 2 and 4 bits, which
 * Pillow only reads. */
static const struct {
    const char *name, *wanted;
    PictureOptions options;
} samples[] = {
    {"rgb.bmp", RGB, {0}},
    {"grey.bmp", GREY, {0}},
    {"one-bit.bmp", BLACK_AND_WHITE, {0}},
    {"palette.bmp", COLOURS, {0}},
    {"palette.bmp", INDICES, {.labels = true}},
    {"4-bit.bmp", COLOURS, {0}},
    {"4-bit.bmp", INDICES, {.labels = true}},
    {"palette.gif", COLOURS, {0}},
    {"palette.gif", INDICES, {.labels = true}},
    {"clear.gif", "uint8 2x3x3: 0 0 0 255 255 255 0 128 0 0 128 0 255 255 255 0 0 0", {0}},
    {"frames.gif", GREY, {0}},
    {"rgb.webp", RGB, {0}},
    {"frames.webp", RGB, {0}},
    {"rotated.webp",
     "uint8 3x2x3: 150 150 150 0 0 0 200 200 200 50 50 50 250 250 250 100 100 100",
     {0}},
    {"rotated.png", TURNED, {0}},
    {"rotated.png", GREY, {.png_as_stored = true}},
    {"rotated.tif", TURNED, {0}},
    {"lzw.tif", RGB, {0}},
    {"planes.tif", RGB, {0}},
    {"cmyk.tif", RGB, {0}},
    {"fax.tif", BLACK_AND_WHITE, {0}},
    {"palette.tif", COLOURS, {0}},
    {"palette.tif", INDICES, {.labels = true}},
    {"4-bit.tif", COLOURS, {0}},
    {"4-bit.tif", INDICES, {.labels = true}},
    {"2-bit-grey.tif", "uint8 2x3x1: 0 85 170 170 85 0", {0}},
    {"2-bit-grey.tif", INDICES, {.labels = true}},
    {"alpha.tif", "uint8 2x3x1: 255 50 100 150 200 250", {0}},
    {"alpha.tif", GREY, {.labels = true}},
    {"16-bit-tiled.tif", "uint16 2x3x1: 0 10000 20000 30000 40000 50000", {0}},
    {"16-bit-tiled.tif", "uint8 2x3x1: 0 39 78 117 156 195", {.bytes = true}},
    {"bands.tif", "float32 1x2x5: -3 -2 -1 0 1 2 3 4 5 6", {0}},
};

TEST(every_format_gives_the_values_that_were_saved)
{
    for (int i = 0; i < COUNT_OF(samples); i++) {
        test_context("%s", samples[i].name);
        Raster raster = decode_with(arena, sample_file(arena, samples[i].name), samples[i].options);
        check_image(arena, raster, samples[i].wanted, 0);
    }
    test_context("the rows of an interlaced GIF");
    const uint8_t *rows = decode(arena, sample_file(arena, "interlaced.gif"), 0).pixels;
    for (int i = 0; i < 16 * 16; i++)
        CHECK_INT(rows[i], i / 16);
}

TEST(a_file_cut_short_never_gives_other_values)
{
    for (int i = 0; i < COUNT_OF(samples); i++) {
        Bytes whole = sample_file(arena, samples[i].name);
        for (size_t size = 0; size < whole.size; size += 3) {
            test_context("%s at %zu bytes", samples[i].name, size);
            Raster raster;
            Error error;
            Bytes cut = {arena_copy(arena, whole.data, size), size};
            if (picture_read(arena, "f", cut, samples[i].options, &raster, &error))
                check_image(arena, raster, samples[i].wanted, 0);
        }
    }
}

TEST(a_tiff_says_whether_its_colours_are_multiplied_by_alpha)
{
    enum { EXTRA_SAMPLES_AT = 0x8A, SECOND_ALPHA_AT = 0x95, ASSOCIATED = 1 };
    Bytes file = sample_file(arena, "alpha.tif");
    ((uint8_t *)file.data)[SECOND_ALPHA_AT] = 128;
    check_image(arena, decode(arena, file, 0), "uint8 2x3x1: 255 152 100 150 200 250", 0);
    ((uint8_t *)file.data)[EXTRA_SAMPLES_AT] = ASSOCIATED;
    check_image(arena, decode(arena, file, 0), "uint8 2x3x1: 255 177 100 150 200 250", 0);
}

TEST(a_bmp_whose_pixels_start_outside_it_is_refused)
{
    Bytes file = sample_file(arena, "one-bit.bmp");
    ((uint8_t *)file.data)[13] = 0x80; /* the top byte of their offset */
    Error error;
    CHECK(!picture_read(arena, "f", file, (PictureOptions){0}, &(Raster){0}, &error));
    CHECK_CONTAINS(error.message, "damaged");
}

TEST(conversion)
{
    static const char *const cases[][3] = {
        {"shrinking weighs every pixel", "uint8 1x4x1: 0 70 140 210", "uint8 1x2x1: 50 160"},
        {"growing interpolates", "uint8 2x1x1: 0 100", "uint8 4x1x1: 0 25 75 100"},
        {"colour to grey", "uint8 1x2x3: 255 0 0 0 255 0", "uint8 1x2x1: 76 150"},
        {"grey to colour", "uint8 1x1x1: 9", "uint8 1x1x3: 9 9 9"},
        {"16 bits are not rounded to 8", "uint16 1x2x1: 1000 1002", "float32 1x1x1: 1001"},
        {"bands stay apart", "float32 1x2x2: 1 -2 3 -4", "float32 1x1x2: 2 -3"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i][0]);
        Raster to = test_raster(arena, cases[i][2]);
        memset(to.pixels, 1, (size_t)raster_bytes(to));
        raster_convert(test_raster(arena, cases[i][1]), to);
        check_image(arena, to, cases[i][2], 0);
    }
}

TEST(a_grid_places_scales_and_labels)
{
    Grid grid = {.count = 3, .height = 1, .width = 1, .channels = 1, .values = (float[]){-1, 1, 0}};
    Image image;
    Error error;
    CHECK_OK(grid_draw(arena, &grid, &image, &error), error);
    CHECK(image.height == 8 && image.width == 8);
    CHECK(image.pixels[2 * 8 + 2] == 0 && image.pixels[2 * 8 + 5] == 255);
    CHECK_INT(image.pixels[5 * 8 + 2], 128);

    test_context("a caption is cut to its picture's width: the 12 dots of 0, each of 4 pixels");
    grid = (Grid){1, 1, 1, 1, grid.values, -1, 1, .zoom = 8, .captions = (const char *[]){"000"}};
    CHECK_OK(grid_draw(arena, &grid, &image, &error), error);
    int lit = 0;
    for (int64_t i = 0; i < image_bytes(image); i++)
        lit += image.pixels[i] == 255;
    CHECK_INT(lit, 48);
}
