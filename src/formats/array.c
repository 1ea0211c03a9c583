#include "formats/array.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are copied to and from files");

static const struct {
    const char *name;
    int size;
} elements[] = {
    [ELEMENT_U8] = {"uint8", 1},      [ELEMENT_I8] = {"int8", 1},
    [ELEMENT_U16] = {"uint16", 2},    [ELEMENT_I16] = {"int16", 2},
    [ELEMENT_U32] = {"uint32", 4},    [ELEMENT_I32] = {"int32", 4},
    [ELEMENT_U64] = {"uint64", 8},    [ELEMENT_I64] = {"int64", 8},
    [ELEMENT_BOOL] = {"bool", 1},     [ELEMENT_F16] = {"float16", 2},
    [ELEMENT_BF16] = {"bfloat16", 2}, [ELEMENT_F32] = {"float32", 4},
    [ELEMENT_F64] = {"float64", 8},   [ELEMENT_STRING] = {"str", sizeof(char *)},
};

int element_size(ElementType type)
{
    return elements[type].size;
}

const char *element_name(ElementType type)
{
    return elements[type].name;
}

int64_t array_span(const Array *array, int first)
{
    int64_t count = 1;
    for (int axis = first; axis < array->rank; axis++)
        if (__builtin_mul_overflow(count, array->dim[axis], &count) || count > INT64_MAX / 8)
            return -1;
    return count;
}

int64_t array_bytes(const Array *array)
{
    int64_t count = array_span(array, 0);
    return count < 0 ? -1 : count * element_size(array->type);
}

static double from_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double magnitude = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double from_single(uint64_t bits)
{
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    return single.value;
}

static double from_double(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double array_get(const Array *array, int64_t index)
{
    int size = element_size(array->type);
    uint64_t bits =
        load_unsigned((const uint8_t *)array->data + index * size, size, array->big_endian);
    switch (array->type) {
    case ELEMENT_I8:
        return (int8_t)bits;
    case ELEMENT_I16:
        return (int16_t)bits;
    case ELEMENT_I32:
        return (int32_t)bits;
    case ELEMENT_I64:
        return (double)(int64_t)bits;
    case ELEMENT_BOOL:
        return bits != 0;
    case ELEMENT_F16:
        return from_half(bits);
    case ELEMENT_BF16:
        return from_single(bits << 16);
    case ELEMENT_F32:
        return from_single(bits);
    case ELEMENT_F64:
        return from_double(bits);
    case ELEMENT_STRING:
        return NAN;
    default:
        return (double)bits;
    }
}

void array_to_floats(const Array *array, int64_t first, int64_t count, float *out)
{
    if (array->type == ELEMENT_F32 && !array->big_endian && count > 0) {
        memcpy(out, (const char *)array->data + first * 4, (size_t)count * sizeof(float));
        return;
    }
    /* Language models are published as bf16, in hundreds of millions. */
    if (array->type == ELEMENT_BF16 && !array->big_endian) {
        const uint8_t *bytes = (const uint8_t *)array->data + first * 2;
        for (int64_t i = 0; i < count; i++)
            out[i] = (float)from_single(load_unsigned(bytes + 2 * i, 2, false) << 16);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        out[i] = (float)array_get(array, first + i);
}

const char *dims_text(Arena *arena, const int64_t *dim, int rank)
{
    Text text = {.arena = arena};
    for (int axis = 0; axis < rank; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", dim[axis]);
    return arena_format(arena, "[%s]", text_string(&text));
}

bool array_attach(Arena *arena, Array *array, const char *name, Bytes bytes, Error *error)
{
    int64_t needed = array_bytes(array);
    array->data = bytes.data;
    if (needed == (int64_t)bytes.size && array_span(array, 1) >= 0)
        return true;
    const char *promise = arena_format(arena, "%s %s", element_name(array->type),
                                       dims_text(arena, array->dim, array->rank));
    if (needed < 0 || array_span(array, 1) < 0)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is damaged: its header promises %s, which is impossibly "
                         "large",
                         name, promise);
    bool truncated = needed > (int64_t)bytes.size;
    return error_set(error, STATUS_INPUT,
                     "%s: the file is %s: its header promises %s, which is %" PRId64
                     " bytes, but %zu follow; %s",
                     name, truncated ? "truncated" : "too long", promise, needed, bytes.size,
                     truncated ? "download or copy it again" : "check the program that wrote it");
}
