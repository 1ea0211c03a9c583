#include "formats/safetensors.h"

#include "base/numbers.h"
#include "base/text.h"
#include "support/data_files.h"
#include "support/test.h"

#include <string.h>

TEST(what_is_written_reads_back)
{
    static const char *const arrays[] = {"float32 2x2: 1 2 3 4", "int64: 7", "uint8 0:"};
    const char *path = path_join(arena, test_folder(), "a.safetensors");
    Safetensors file = {0};
    Error error;
    for (int i = 0; i < COUNT_OF(arrays); i++)
        VEC_PUSH(arena, file.tensors, (NamedArray){arrays[i], test_array(arena, arrays[i], false)});
    VEC_PUSH(arena, file.metadata, (Metadatum){"config", "name: \"a\"\n"});
    CHECK_OK(safetensors_write(path, &file, &error), error);
    CHECK_OK(safetensors_read(arena, path, &file, &error), error);
    for (int i = 0; i < COUNT_OF(arrays); i++)
        CHECK_STRING(test_array_text(arena, safetensors_find(&file, arrays[i])), arrays[i]);
    CHECK_STRING(safetensors_metadata(&file, "config"), "name: \"a\"\n");
    CHECK(!safetensors_find(&file, "other") && !safetensors_metadata(&file, "other"));
    CHECK((uintptr_t)file.tensors.items[0].array.data % 8 == 0);
}

#define TENSOR(name, type, shape, offsets)                                                         \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

TEST(headers_are_checked_against_the_bytes)
{
    static const struct {
        const char *why, *members, *wanted;
    } cases[] = {
        {"bfloat16, unaligned", TENSOR("a", "BF16", "2", "0,4"), "bfloat16 2: 1 -2"},
        {"listed out of order", TENSOR("b", "U8", "2", "2,4") "," TENSOR("a", "F16", "", "0,2"),
         "float16: 1.875"},
        {"past the end", TENSOR("a", "F32", "2", "0,8"), "truncated"},
        {"bytes to spare", TENSOR("a", "U8", "3", "0,3"), "bytes after"},
        {"an overlap", TENSOR("a", "U8", "4", "0,4") "," TENSOR("b", "U8", "1", "3,4"), "overlap"},
        {"a name twice", TENSOR("a", "U8", "2", "0,2") "," TENSOR("a", "U8", "2", "2,4"), "a gap"},
        {"a size that wraps", TENSOR("a", "F32", "4294967296,4294967296", "0,0"), "do not fit"},
        {"a negative axis", TENSOR("a", "U8", "-2,-2", "0,4"), "bad shape"},
        {"a type that cannot be read", TENSOR("a", "F8_E4M3", "4", "0,4"), "F8_E4M3"},
        {"metadata that is no string", "\"__metadata__\":{\"k\":1}", "not a string"},
        {"broken JSON", "\"a\":", "invalid JSON"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Text text = {.arena = arena};
        text_append(&text, &(uint64_t){strlen(cases[i].members) + 2}, 8);
        text_printf(&text, "{%s}", cases[i].members);
        text_append(&text, "\x80\x3f\0\xc0", 4);
        Safetensors file;
        Error error;
        bool ok = safetensors_parse(arena, "f", (Bytes){(uint8_t *)text.bytes, text.length}, &file,
                                    &error);
        CHECK_CONTAINS(ok ? test_array_text(arena, safetensors_find(&file, "a")) : error.message,
                       cases[i].wanted);
    }
}

TEST(the_header_has_a_limit)
{
    Safetensors file;
    Error error;
    CHECK(!safetensors_parse(arena, "f", (Bytes)LITERAL_BYTES("\0\0\0\x10\0\0\0\0{}"), &file,
                             &error));
    CHECK_CONTAINS(error.message, "limit of 100 MB");
}
