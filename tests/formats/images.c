#include "base/numbers.h"
#include "base/text.h"
#include "formats/grid.h"
#include "support/data_files.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static void check_image(Arena *arena, Image found, const char *description, int tolerance)
{
    Image wanted = test_image(arena, description);
    CHECK_INT(found.height, wanted.height);
    CHECK_INT(found.width, wanted.width);
    CHECK_INT(found.channels, wanted.channels);
    for (int64_t i = 0; i < image_bytes(wanted); i++)
        if (abs(found.pixels[i] - wanted.pixels[i]) > tolerance)
            FAIL("byte %d is %d, not %d", (int)i, found.pixels[i], wanted.pixels[i]);
}

static Image decode(Arena *arena, Bytes bytes, int least_side)
{
    Image image;
    Error error;
    CHECK_OK(image_decode(arena, "f", bytes, least_side, &image, &error), error);
    return image;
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
        {"16 bits, with no gamma", TWO_PIXELS "\20\0", LITERAL_BYTES("\0\x40\x40\xff\xff"),
         "uint8 1x2x1: 64 255"},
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
    Image image;
    Error error;
    CHECK(!image_decode(arena, "f", png_file(arena, &huge), 0, &image, &error));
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
        CHECK(!image_decode(arena, "f", files[i], 0, &image, &error));
        CHECK_CONTAINS(error.message, "truncated");
    }
}

TEST(conversion)
{
    static const char *const cases[][3] = {
        {"shrinking weighs every pixel", "uint8 1x4x1: 0 70 140 210", "uint8 1x2x1: 50 160"},
        {"growing interpolates", "uint8 2x1x1: 0 100", "uint8 4x1x1: 0 25 75 100"},
        {"colour to grey", "uint8 1x2x3: 255 0 0 0 255 0", "uint8 1x2x1: 76 150"},
        {"grey to colour", "uint8 1x1x1: 9", "uint8 1x1x3: 9 9 9"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i][0]);
        Image to = test_image(arena, cases[i][2]);
        memset(to.pixels, 1, (size_t)image_bytes(to));
        image_convert(test_image(arena, cases[i][1]), to);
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
