#include "formats/cifar.h"

#include "base/storage.h"

enum { SIDE = 32, PIXELS = SIDE * SIDE, IMAGE_BYTES = 3 * PIXELS };

static bool has_records(Bytes bytes, int label_bytes, const int *classes)
{
    size_t record = (size_t)label_bytes + IMAGE_BYTES;
    if (!bytes.size || bytes.size % record)
        return false;
    for (size_t at = 0; at < bytes.size; at += record)
        for (int i = 0; i < label_bytes; i++)
            if (bytes.data[at + (size_t)i] >= classes[i])
                return false;
    return true;
}

int cifar_label_bytes(Bytes bytes)
{
    if (has_records(bytes, 1, (const int[]){10}))
        return 1;
    return has_records(bytes, 2, (const int[]){20, 100}) ? 2 : 0;
}

bool cifar_images(Arena *arena, const char *name, Bytes bytes, Array *images, Error *error)
{
    int64_t record = cifar_label_bytes(bytes) + IMAGE_BYTES;
    int64_t count = (int64_t)bytes.size / record;
    uint8_t *out = storage_take(arena, count, IMAGE_BYTES, name, error);
    if (!out)
        return false;
    *images = (Array){.type = ELEMENT_U8, .rank = 4, .dim = {count, SIDE, SIDE, 3}, .data = out};
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *planes = bytes.data + (i + 1) * record - IMAGE_BYTES;
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            *out++ = planes[pixel];
            *out++ = planes[pixel + PIXELS];
            *out++ = planes[pixel + 2 * PIXELS];
        }
    }
    return true;
}

Array cifar_labels(Arena *arena, Bytes bytes)
{
    int64_t record = cifar_label_bytes(bytes) + IMAGE_BYTES;
    int64_t count = (int64_t)bytes.size / record;
    uint8_t *labels = ARENA_ARRAY(arena, uint8_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        labels[i] = bytes.data[(i + 1) * record - IMAGE_BYTES - 1];
    return (Array){.type = ELEMENT_U8, .rank = 1, .dim = {count}, .data = labels};
}
