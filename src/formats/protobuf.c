#include "formats/protobuf.h"

#include <string.h>

enum { WIRE_VARINT = 0, WIRE_8_BYTES = 1, WIRE_LENGTH = 2, WIRE_4_BYTES = 5 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

static void put_varint(Text *message, uint64_t value)
{
    do {
        uint8_t byte = (uint8_t)(value > 0x7F ? value | 0x80 : value);
        text_append(message, &byte, 1);
        value >>= 7;
    } while (value);
}

static void put_key(Text *message, int field, int wire_type)
{
    put_varint(message, (uint64_t)field << 3 | (uint64_t)wire_type);
}

void proto_integer(Text *message, int field, int64_t value)
{
    put_key(message, field, WIRE_VARINT);
    put_varint(message, (uint64_t)value);
}

void proto_float(Text *message, int field, float value)
{
    put_key(message, field, WIRE_4_BYTES);
    text_append(message, &value, sizeof value);
}

void proto_double(Text *message, int field, double value)
{
    put_key(message, field, WIRE_8_BYTES);
    text_append(message, &value, sizeof value);
}

void proto_begin(Text *message, int field, size_t size)
{
    put_key(message, field, WIRE_LENGTH);
    put_varint(message, size);
}

void proto_bytes(Text *message, int field, const void *bytes, size_t size)
{
    proto_begin(message, field, size);
    text_append(message, bytes, size);
}

void proto_string(Text *message, int field, const char *string)
{
    proto_bytes(message, field, string, strlen(string));
}

void proto_message(Text *message, int field, const Text *inner)
{
    proto_bytes(message, field, inner->bytes, inner->length);
}
