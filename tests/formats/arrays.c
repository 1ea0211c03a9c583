#include "base/numbers.h"
#include "base/text.h"
#include "formats/cifar.h"
#include "formats/format.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "support/data_files.h"
#include "support/test.h"

#include <string.h>

static const char *const every_type[] = {
    "uint8 3: 0 128 255",
    "int8 1x2: -128 127",
    "int16 2x1x1: -32768 258",
    "int32 1x1x1x1x1x1x1x1x2: -2147483648 16909060",
    "float32 2x2: -1.5 0.25 1e+10 0",
    "float64 2: 0.1 -1e+300",
    /* IDX has no more. */
    "uint16 1: 65535",
    "uint32 1: 4294967295",
    "uint64 1: 4294967296",
    "int64 2: -4294967297 1",
    "bool 2: 1 0",
    "float32: 7",
};

TEST(idx_and_npy_hold_every_type_and_rank)
{
    for (int i = 0; i < COUNT_OF(every_type); i++) {
        Array array;
        Error error;
        CHECK_OK(npy_parse(arena, "f", test_npy(arena, every_type[i]), &array, &error), error);
        CHECK_STRING(test_array_text(arena, &array), every_type[i]);
        if (i >= 6)
            continue;
        CHECK_OK(idx_parse(arena, "f", test_idx(arena, every_type[i]), &array, &error), error);
        CHECK_STRING(test_array_text(arena, &array), every_type[i]);
    }
}

static Bytes npy_file(Arena *arena, const char *descr, const char *rest, Bytes data)
{
    const char *header = arena_format(arena, "{'descr': %s, 'fortran_order': %s, }\n", descr, rest);
    Text file = {.arena = arena};
    text_append(&file, "\x93NUMPY\x02\0", 8);
    text_append(&file, &(uint32_t){(uint32_t)strlen(header)}, 4);
    text_puts(&file, header);
    text_append(&file, data.data, data.size);
    return (Bytes){(uint8_t *)file.bytes, file.length};
}

TEST(npy_as_numpy_writes_it)
{
    static const struct {
        const char *why, *descr, *rest;
        Bytes data;
        const char *wanted;
    } cases[] = {
        {"a transposed array", "'|u1'", "True, 'shape': (2, 3)", LITERAL_BYTES("\1\4\2\5\3\6"),
         "uint8 2x3: 1 2 3 4 5 6"},
        {"three axes in that order", "'|u1'", "True, 'shape': (2, 2, 2)",
         LITERAL_BYTES("\0\4\2\6\1\5\3\7"), "uint8 2x2x2: 0 1 2 3 4 5 6 7"},
        {"big-endian, from Python 2", "'>i2'", "False, 'shape': (1L,)", LITERAL_BYTES("\1\2"),
         "int16 1: 258"},
        {"halves: normal, subnormal, infinite", "'<f2'", "False, 'shape': (3,)",
         LITERAL_BYTES("\0\xbe\0\2\0\x7c"), "float16 3: -1.5 3.051757812e-05 inf"},
        {"a pickle", "'|O'", "False, 'shape': (1,)", LITERAL_BYTES(""), "pickled"},
        {"strings cut short", "'<U3'", "False, 'shape': (1,)", LITERAL_BYTES("abc"), "truncated"},
        {"records", "[('a', '<f4')]", "False, 'shape': (1,)", LITERAL_BYTES(""), "records"},
        {"complex", "'<c8'", "False, 'shape': (1,)", LITERAL_BYTES(""), "'c8'"},
        {"a size that wraps to 0", "'<f4'", "False, 'shape': (4294967296, 4294967296)",
         LITERAL_BYTES(""), "impossibly large"},
        {"a size that is not there", "'<f4'", "False, 'shape': (4000000000, 784)",
         LITERAL_BYTES(""), "truncated"},
        {"a negative axis", "'<f4'", "False, 'shape': (-1,)", LITERAL_BYTES(""), "damaged"},
        {"too many axes", "'|u1'", "False, 'shape': (1,1,1,1,1,1,1,1,1,1)", LITERAL_BYTES("a"),
         "limit of 8"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Array array;
        Error error;
        Bytes file = npy_file(arena, cases[i].descr, cases[i].rest, cases[i].data);
        bool ok = npy_parse(arena, "f", file, &array, &error);
        CHECK_CONTAINS(ok ? test_array_text(arena, &array) : error.message, cases[i].wanted);
    }
}

TEST(npy_strings_become_utf8)
{
    static const struct {
        const char *descr;
        Bytes data;
    } cases[] = {
        {"'<U2'", LITERAL_BYTES("o\0\0\0x\0\0\0\xe9\0\0\0\0\0\0\0")},
        {"'>U2'", LITERAL_BYTES("\0\0\0o\0\0\0x\0\0\0\xe9\0\0\0\0")},
        {"'|S3'", LITERAL_BYTES("ox\0\xc3\xa9\0")},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].descr);
        Array array;
        Error error;
        Bytes file = npy_file(arena, cases[i].descr, "False, 'shape': (2,)", cases[i].data);
        CHECK_OK(npy_parse(arena, "f", file, &array, &error), error);
        CHECK(array.type == ELEMENT_STRING && array.rank == 1 && array.dim[0] == 2);
        CHECK_STRING(((const char *const *)array.data)[0], "ox");
        CHECK_STRING(((const char *const *)array.data)[1], "\u00e9");
    }
}

TEST(what_is_not_data_is_named)
{
    static const struct {
        Bytes bytes;
        const char *message;
    } cases[] = {
        {LITERAL_BYTES(""), "is empty"},
        {LITERAL_BYTES("\n<!DOCTYPE html><title>404</title>"), "an HTML page"},
        {LITERAL_BYTES("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
        {LITERAL_BYTES("\x80\x02}q\x01"), "pickle"},
        {LITERAL_BYTES("\3757zXZ\0"), "xz"},
        {LITERAL_BYTES("\0\0\0\x1c"
                       "ftypavif"),
         "AVIF"},
        {LITERAL_BYTES("\1\2\3"), "unknown format"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        CHECK_INT(format_of(cases[i].bytes), FORMAT_OTHER);
        CHECK(!format_refuse("f", cases[i].bytes, "data", &error));
        CHECK_CONTAINS(error.message, cases[i].message);
    }
}

static bool read_back(Arena *arena, Bytes file, Bytes *content, Error *error)
{
    return format_read(arena, test_file(arena, "f", file.data, file.size), content, error);
}

TEST(gzip_members_are_joined_and_checked)
{
    Array large = test_array(arena, "uint8 100000", false);
    Bytes first = test_gzip(arena, (Bytes){large.data, 100000});
    Bytes second = test_gzip(arena, (Bytes)LITERAL_BYTES("end"));
    Text both = {.arena = arena};
    text_append(&both, first.data, first.size);
    text_append(&both, second.data, second.size);
    Bytes packed = {(uint8_t *)both.bytes, both.length};
    Bytes content;
    Error error;
    CHECK_OK(read_back(arena, packed, &content, &error), error);
    CHECK(content.size == 100003 && memcmp(content.data, large.data, 100000) == 0);
    CHECK_STRING((const char *)content.data + 100000, "end");

    both.bytes[first.size - 5] ^= 1;
    CHECK(!read_back(arena, packed, &content, &error));
    CHECK_CONTAINS(error.message, "damaged");
}

static bool parse_npz(Arena *arena, Bytes bytes, Array *last, Error *error)
{
    Npz npz;
    bool ok = npz_parse(arena, "f", bytes, &npz, error);
    for (int i = 0; ok && i < npz.count; i++)
        ok = npz_extract(arena, &npz.items[i], last, error);
    return ok;
}

TEST(a_file_cut_anywhere_is_called_truncated)
{
    Bytes idx = test_idx(arena, "uint8 2x3");
    Bytes npy = test_npy(arena, "uint8 2x3");
    Bytes files[] = {idx, npy, test_gzip(arena, idx),
                     test_zip(arena, (const char *[]){"a.npy"}, &npy, 1)};
    for (int kind = 0; kind < COUNT_OF(files); kind++) {
        for (size_t size = 6; size < files[kind].size; size++) {
            test_context("file %d at %zu bytes", kind, size);
            Bytes cut = {arena_copy(arena, files[kind].data, size), size};
            Array array;
            Error error;
            CHECK(kind != 0 || !idx_parse(arena, "f", cut, &array, &error));
            CHECK(kind != 1 || !npy_parse(arena, "f", cut, &array, &error));
            CHECK(kind != 2 || !read_back(arena, cut, &cut, &error));
            CHECK(kind != 3 || !parse_npz(arena, cut, &array, &error));
            CHECK_CONTAINS(error.message, "truncated");
        }
    }
}

TEST(a_damaged_npz_never_gives_other_values)
{
    Bytes members[] = {test_npy(arena, "int32 2: 5 6"), test_npy(arena, "int32 2: 5 6")};
    Bytes zip = test_zip(arena, (const char *[]){"a.npy", "b.npy"}, members, 2);
    Array array;
    Error error;
    CHECK_OK(parse_npz(arena, zip, &array, &error), error);
    for (size_t at = 0; at < zip.size; at++) {
        uint8_t *copy = arena_copy(arena, zip.data, zip.size);
        copy[at] ^= 0x81;
        if (parse_npz(arena, (Bytes){copy, zip.size}, &array, &error))
            CHECK_STRING(test_array_text(arena, &array), "int32 2: 5 6");
    }
}

TEST(cifar_is_told_by_its_records)
{
    uint8_t *record = ARENA_ARRAY(arena, uint8_t, 3074);
    memcpy(record, (uint8_t[]){0, 0, 8, 3}, 4);
    test_context("pixels that spell the magic number of IDX");
    CHECK_INT(format_of((Bytes){record, 3073}), FORMAT_CIFAR);

    test_context("CIFAR-100 gives its fine label");
    memcpy(record, (uint8_t[]){19, 99}, 2);
    Array labels = cifar_labels(arena, (Bytes){record, 3074});
    CHECK_STRING(test_array_text(arena, &labels), "uint8 1: 99");
}
