#include "formats/token_file.h"

#include <inttypes.h>

/* The header's first words are one of the magic numbers, a version and the count of ids. */
enum { HEADER_BYTES = 1024, MAGIC_16 = 20240520, MAGIC_32 = 20240801, COUNT_AT = 8 };

bool token_file_parse(const char *name, Bytes bytes, int vocabulary, Array *ids, Error *error)
{
    uint64_t magic = bytes.size >= HEADER_BYTES ? load_unsigned(bytes.data, 4, false) : 0;
    size_t start = magic == MAGIC_16 || magic == MAGIC_32 ? HEADER_BYTES : 0;
    bool is_wide = start ? magic == MAGIC_32 : vocabulary > UINT16_MAX + 1;
    *ids = (Array){is_wide ? ELEMENT_U32 : ELEMENT_U16, .rank = 1, .data = bytes.data + start};
    size_t width = (size_t)element_size(ids->type);
    uint64_t count = start ? load_unsigned(bytes.data + COUNT_AT, 4, false) : bytes.size / width;
    ids->dim[0] = (int64_t)count;
    return start + count * width == bytes.size ||
           error_set(error, STATUS_INPUT,
                     "%s: %" PRIu64 " ids of %zu bits do not make up its %zu bytes; it may be "
                     "truncated, or hold no tokens",
                     name, count, 8 * width, bytes.size);
}
