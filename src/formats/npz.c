/* The records and their offsets are those of PKWARE's APPNOTE.TXT. */
#include "formats/npz.h"

#include "base/memory.h"
#include "formats/gzip.h"
#include "formats/npy.h"

#include <string.h>
#include <zlib.h>

enum {
    LOCAL_SIGNATURE = 0x04034b50,
    ENTRY_SIGNATURE = 0x02014b50,
    END_SIGNATURE = 0x06054b50,
    END64_SIGNATURE = 0x06064b50,
    LOCATOR_SIGNATURE = 0x07064b50,
    LOCAL_BYTES = 30,
    ENTRY_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    MAX_COMMENT_BYTES = 0xFFFF,
    ZIP64_EXTRA = 1,
    STORED = 0,
    DEFLATED = 8,
    ENCRYPTED_FLAG = 1,
};

/* Reading out of bounds gives zeros and is remembered, so that it need be checked only once. */
typedef struct {
    Arena *arena;
    const char *name;
    Bytes bytes;
    bool broken;
    bool workbook;
} Zip;

static Bytes slice(Zip *zip, uint64_t at, uint64_t size)
{
    if (at <= zip->bytes.size && size <= zip->bytes.size - at)
        return (Bytes){zip->bytes.data + at, size};
    zip->broken = true;
    return (Bytes){zip->bytes.data, 0};
}

static uint64_t number(Zip *zip, uint64_t at, int size)
{
    Bytes bytes = slice(zip, at, (uint64_t)size);
    return load_unsigned(bytes.data, (int)bytes.size, false);
}

static bool find_directory(Zip *zip, uint64_t *at, uint64_t *count)
{
    uint64_t size = zip->bytes.size;
    for (uint64_t back = END_BYTES; back <= size && back <= END_BYTES + MAX_COMMENT_BYTES; back++) {
        uint64_t end = size - back;
        if (number(zip, end, 4) != END_SIGNATURE)
            continue;
        *count = number(zip, end + 10, 2);
        *at = number(zip, end + 16, 4);
        if (end >= LOCATOR_BYTES && number(zip, end - LOCATOR_BYTES, 4) == LOCATOR_SIGNATURE) {
            uint64_t end64 = number(zip, end - LOCATOR_BYTES + 8, 8);
            zip->broken |= number(zip, end64, 4) != END64_SIGNATURE;
            *count = number(zip, end64 + 32, 8);
            *at = number(zip, end64 + 48, 8);
        }
        return true;
    }
    return false;
}

/* Those of an entry's size, packed size and offset that overflowed are in an extra field. */
static void widen(Zip *zip, uint64_t extra, uint64_t extra_end, uint64_t values[3])
{
    while (extra + 4 <= extra_end && number(zip, extra, 2) != ZIP64_EXTRA)
        extra += 4 + number(zip, extra + 2, 2);
    uint64_t at = extra + 4;
    for (int i = 0; i < 3 && at + 8 <= extra_end; i++) {
        if (values[i] == UINT32_MAX) {
            values[i] = number(zip, at, 8);
            at += 8;
        }
    }
}

static bool parse_entry(Zip *zip, uint64_t *position, Npz *npz, Error *error)
{
    uint64_t at = *position;
    zip->broken |= number(zip, at, 4) != ENTRY_SIGNATURE;
    Bytes spelling = slice(zip, at + ENTRY_BYTES, number(zip, at + 28, 2));
    uint64_t extra = at + ENTRY_BYTES + spelling.size;
    uint64_t extra_end = extra + number(zip, at + 30, 2);
    *position = extra_end + number(zip, at + 32, 2);
    char *key = arena_substring(zip->arena, (const char *)spelling.data, spelling.size);
    zip->workbook |= strcmp(key, "xl/workbook.xml") == 0;
    if (zip->broken || !path_ends_with(key, ".npy"))
        return true;
    key[strlen(key) - strlen(".npy")] = '\0';

    uint64_t values[] = {number(zip, at + 24, 4), number(zip, at + 20, 4), number(zip, at + 42, 4)};
    widen(zip, extra, extra_end, values);
    uint64_t local = values[2];
    zip->broken |= number(zip, local, 4) != LOCAL_SIGNATURE;
    uint64_t data = local + LOCAL_BYTES + number(zip, local + 26, 2) + number(zip, local + 28, 2);
    uint64_t method = number(zip, at + 10, 2);
    NpzMember member = {.key = key,
                        .name = arena_format(zip->arena, "%s[%s]", zip->name, key),
                        .packed = slice(zip, data, values[1]),
                        .deflated = method == DEFLATED,
                        .size = values[0],
                        .crc = (uint32_t)number(zip, at + 16, 4)};
    if ((method != STORED && method != DEFLATED) || number(zip, at + 8, 2) & ENCRYPTED_FLAG)
        return error_set(error, STATUS_INPUT,
                         "%s: encrypted, or not compressed with deflate; save it with numpy.savez",
                         member.name);
    VEC_PUSH(zip->arena, *npz, member);
    return true;
}

bool npz_parse(Arena *arena, const char *name, Bytes bytes, Npz *npz, Error *error)
{
    Zip zip = {.arena = arena, .name = name, .bytes = bytes};
    uint64_t at = 0;
    uint64_t count = 0;
    *npz = (Npz){0};
    if (!find_directory(&zip, &at, &count))
        return error_set(error, STATUS_INPUT,
                         "%s: the zip archive is truncated; download or copy it again", name);
    for (uint64_t i = 0; i < count && !zip.broken; i++)
        if (!parse_entry(&zip, &at, npz, error))
            return false;
    if (zip.broken)
        return error_set(error, STATUS_INPUT,
                         "%s: the zip archive is damaged; download or copy it again", name);
    if (zip.workbook)
        return error_set(error, STATUS_INPUT, "%s: the file is an Excel workbook; save it as CSV",
                         name);
    if (!npz->count)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is a zip archive with no NPY arrays; unpack it first", name);
    return true;
}

bool npz_extract(Arena *arena, const NpzMember *member, Array *array, Error *error)
{
    Bytes bytes = member->packed;
    if (member->deflated) {
        if (!deflate_inflate(arena, member->name, member->packed, member->size, &bytes, error))
            return false;
    } else {
        /* A copy is aligned, and lets the archive be freed. */
        uint8_t *copy = memory_take(arena, 1, (int64_t)bytes.size, member->name, error);
        if (!copy)
            return false;
        bytes.data = memcpy(copy, bytes.data, bytes.size);
    }
    if (bytes.size != member->size || crc32_z(0, bytes.data, bytes.size) != member->crc)
        return error_set(error, STATUS_INPUT,
                         "%s: the array is damaged (its checksum is wrong); download or copy the "
                         "file again",
                         member->name);
    return npy_parse(arena, member->name, bytes, array, error);
}
