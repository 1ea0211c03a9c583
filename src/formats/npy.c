#include "formats/npy.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/storage.h"
#include "base/text.h"
#include "base/utf8.h"
#include "formats/format.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, MAX_HEADER_BYTES = 1 << 20, DATA_ALIGN = 64 };

static const char *const type_codes[] = {
    [ELEMENT_U8] = "u1",   [ELEMENT_I8] = "i1",  [ELEMENT_U16] = "u2", [ELEMENT_I16] = "i2",
    [ELEMENT_U32] = "u4",  [ELEMENT_I32] = "i4", [ELEMENT_U64] = "u8", [ELEMENT_I64] = "i8",
    [ELEMENT_BOOL] = "b1", [ELEMENT_F16] = "f2", [ELEMENT_F32] = "f4", [ELEMENT_F64] = "f8",
};

static bool damaged(const char *name, Error *error)
{
    return error_set(error, STATUS_INPUT, "%s: the NPY header is damaged; save the array again",
                     name);
}

/* The header is a Python dict. This is where a key's value starts, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\" :") : "";
}

static bool parse_type(const char *name, const char *text, Array *array, Error *error)
{
    if (!*text)
        return damaged(name, error);
    array->big_endian = *text == '>';
    const char *code = text + (strchr("<>|=", *text) != NULL);
    int length = (int)min64((int64_t)strcspn(code, "'\""), 16);
    for (int type = 0; type < COUNT_OF(type_codes); type++) {
        array->type = (ElementType)type;
        if (type_codes[type] && length == 2 && strncmp(code, type_codes[type], 2) == 0)
            return true;
    }
    if (*code == 'O')
        return error_set(error, STATUS_INPUT,
                         "%s: the array holds pickled Python objects, which are never loaded; save "
                         "it as array.astype(float), or array.astype(str) if it holds words",
                         name);
    if (*code == '[')
        return error_set(error, STATUS_INPUT,
                         "%s: the array holds records, not plain numbers; save it as CSV", name);
    return error_set(error, STATUS_INPUT,
                     "%s: the dtype '%.*s' cannot be read; save the array as float32", name, length,
                     code);
}

static bool parse_shape(const char *name, const char *text, Array *array, Error *error)
{
    if (*text++ != '(')
        return damaged(name, error);
    for (text += strspn(text, " "); isdigit((unsigned char)*text); text += strspn(text, "L, ")) {
        if (array->rank == ARRAY_MAX_RANK)
            return error_set(error, STATUS_INPUT, "%s: a sample has more axes than the limit of %d",
                             name, ARRAY_MAX_RANK - 1);
        char *end = NULL;
        errno = 0;
        array->dim[array->rank++] = strtoll(text, &end, 10);
        if (errno)
            return damaged(name, error);
        text = end;
    }
    return *text == ')' || damaged(name, error);
}

/* In the file the first axis changes fastest. */
static bool from_fortran_order(Arena *arena, const char *name, Array *array, Error *error)
{
    int64_t count = array_span(array, 0);
    int size = element_size(array->type);
    if (!count)
        return true;
    uint8_t *out = storage_take(arena, count, size, name, error);
    if (!out)
        return false;
    int64_t position[ARRAY_MAX_RANK] = {0};
    int64_t stride[ARRAY_MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        stride[axis] = array_span(array, axis + 1) * size;
    const uint8_t *in = array->data;
    for (int64_t i = 0, to = 0; i < count; i++) {
        memcpy(out + to, in + i * size, (size_t)size);
        for (int axis = 0; axis < array->rank; axis++) {
            to += stride[axis];
            if (++position[axis] < array->dim[axis])
                break;
            to -= stride[axis] * position[axis];
            position[axis] = 0;
        }
    }
    array->data = out;
    return true;
}

/* A string of `width` characters, padded with zeros: code points of 4 bytes, or else bytes. */
static const char *read_string(Arena *arena, const Array *characters, int64_t first, int64_t width)
{
    char *string = arena_alloc(arena, (size_t)width * element_size(characters->type) + 1, 1);
    uint8_t *out = (uint8_t *)string;
    for (int64_t i = first; i < first + width; i++) {
        utf8proc_int32_t code = (utf8proc_int32_t)fmin(array_get(characters, i), INT32_MAX);
        if (characters->type == ELEMENT_U8)
            *out++ = (uint8_t)code;
        else
            out += utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : 0xFFFD, out);
    }
    return characters->type == ELEMENT_U8 ? utf8_repair(arena, string) : string;
}

/* For a type such as "<U5" or "|S5", and an array whose axes are set. */
static bool attach_strings(Arena *arena, const char *name, const char *type, Bytes data,
                           Array *array, Error *error)
{
    int64_t width = strtoll(type + 2, NULL, 10);
    if (width < 1 || array->rank == ARRAY_MAX_RANK)
        return damaged(name, error);
    Array characters = *array;
    characters.type = type[1] == 'U' ? ELEMENT_U32 : ELEMENT_U8;
    characters.big_endian = type[0] == '>';
    characters.dim[characters.rank++] = width;
    if (!array_attach(arena, &characters, name, data, error))
        return false;
    int64_t count = array_span(array, 0);
    const char **strings = memory_take(arena, count, sizeof *strings, name, error);
    for (int64_t i = 0; strings && i < count; i++)
        strings[i] = read_string(arena, &characters, i * width, width);
    array->type = ELEMENT_STRING;
    array->data = strings;
    return strings;
}

bool npy_parse(Arena *arena, const char *name, Bytes bytes, Array *array, Error *error)
{
    *array = (Array){0};
    if (format_of(bytes) != FORMAT_NPY)
        return format_refuse(name, bytes, "an NPY array", error);
    int length_bytes = bytes.size > VERSION_AT && bytes.data[VERSION_AT] > 1 ? 4 : 2;
    size_t start = LENGTH_AT + (size_t)length_bytes;
    size_t length =
        bytes.size < start ? 0 : load_unsigned(bytes.data + LENGTH_AT, length_bytes, false);
    if (length > MAX_HEADER_BYTES)
        return error_set(error, STATUS_INPUT, "%s: the NPY header is past the limit of 1 MiB",
                         name);
    if (start + length > bytes.size)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is truncated within its header; download or copy it again",
                         name);
    const char *header = arena_substring(arena, (const char *)bytes.data + start, length);
    char order = *value_of(header, "fortran_order");
    if (order != 'T' && order != 'F')
        return damaged(name, error);
    Bytes data = {bytes.data + start + length, bytes.size - start - length};
    const char *type = value_of(header, "descr");
    if (!parse_shape(name, value_of(header, "shape"), array, error))
        return false;
    bool ok =
        *type && (type[1] == 'U' || type[1] == 'S')
            ? attach_strings(arena, name, type, data, array, error)
            : parse_type(name, type, array, error) && array_attach(arena, array, name, data, error);
    return ok && (order == 'F' || from_fortran_order(arena, name, array, error));
}

Bytes npy_header(Arena *arena, const Array *array)
{
    if (array->type == ELEMENT_STRING || !type_codes[array->type])
        BUG("NPY has no %s", element_name(array->type));
    uint8_t start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, 0, 0};
    Text header = {.arena = arena};
    const char *order = array->big_endian ? ">" : "<";
    text_printf(&header, "{'descr': '%s%s', 'fortran_order': False, 'shape': (",
                element_size(array->type) == 1 ? "|" : order, type_codes[array->type]);
    for (int axis = 0; axis < array->rank; axis++)
        text_printf(&header, "%s%" PRId64, axis ? ", " : "", array->dim[axis]);
    text_puts(&header, array->rank == 1 ? ",), }" : "), }");
    while ((sizeof start + header.length + 1) % DATA_ALIGN)
        text_puts(&header, " ");
    text_puts(&header, "\n");
    start[LENGTH_AT] = (uint8_t)header.length;
    start[LENGTH_AT + 1] = (uint8_t)(header.length >> 8);
    Text whole = {.arena = arena};
    text_append(&whole, start, sizeof start);
    text_append(&whole, header.bytes, header.length);
    return (Bytes){(const uint8_t *)whole.bytes, whole.length};
}
