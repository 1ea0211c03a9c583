#include "formats/idx.h"

#include "base/numbers.h"

static const struct {
    uint8_t code;
    ElementType type;
} types[] = {
    {0x08, ELEMENT_U8},  {0x09, ELEMENT_I8},  {0x0B, ELEMENT_I16},
    {0x0C, ELEMENT_I32}, {0x0D, ELEMENT_F32}, {0x0E, ELEMENT_F64},
};

/* The entry of `types` that the magic number names, or -1. */
static int find_type(Bytes bytes)
{
    if (bytes.size < 4 || bytes.data[0] || bytes.data[1])
        return -1;
    for (int i = 0; i < COUNT_OF(types); i++)
        if (types[i].code == bytes.data[2])
            return i;
    return -1;
}

bool idx_has_magic(Bytes bytes)
{
    return find_type(bytes) >= 0;
}

bool idx_is_whole(Bytes bytes)
{
    Arena arena = {0};
    Array array;
    Error error;
    bool whole = idx_parse(&arena, "", bytes, &array, &error);
    arena_free(&arena);
    return whole;
}

bool idx_parse(Arena *arena, const char *name, Bytes bytes, Array *array, Error *error)
{
    int type = find_type(bytes);
    if (type < 0)
        return error_set(error, STATUS_INPUT, "%s: the file is not in IDX format", name);
    *array = (Array){.type = types[type].type, .big_endian = true, .rank = bytes.data[3]};
    if (array->rank > ARRAY_MAX_RANK)
        return error_set(error, STATUS_INPUT, "%s: a sample has %d axes, and the limit is %d", name,
                         array->rank - 1, ARRAY_MAX_RANK - 1);
    size_t header = 4 + 4 * (size_t)array->rank;
    if (bytes.size < header)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is truncated within its header; download or copy it again",
                         name);
    for (int64_t axis = 0; axis < array->rank; axis++)
        array->dim[axis] = (int64_t)load_unsigned(bytes.data + 4 + 4 * axis, 4, true);
    Bytes data = {bytes.data + header, bytes.size - header};
    return array_attach(arena, array, name, data, error);
}
