#include "formats/tfevents.h"

#include "formats/array.h"
#include "formats/protobuf.h"

/* Field numbers, from TensorBoard's event.proto and summary.proto. */
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_IMAGE = 4 };
enum { IMAGE_HEIGHT = 1, IMAGE_WIDTH = 2, IMAGE_COLORSPACE = 3, IMAGE_ENCODED = 4 };

/* A record is its event's length, that length's checksum, the event, and the event's checksum. Our
 * events begin with a key and the time, then a key and the step. */
enum { LENGTH_BYTES = 8, CHECKSUM_BYTES = 4, HEAD_BYTES = 12, STEP_OFFSET = 10 };

/* CRC-32C, rotated and offset. */
static uint32_t checksum(const void *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0x82F63B78U;
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xA282EAD8U;
}

static void put_checked(Text *file, const void *bytes, size_t size)
{
    uint32_t sum = checksum(bytes, size);
    text_append(file, bytes, size);
    text_append(file, &sum, sizeof sum);
}

static bool is_intact(const uint8_t *bytes, size_t size)
{
    return load_unsigned(bytes + size, CHECKSUM_BYTES, false) == checksum(bytes, size);
}

static Text event_at(Arena *arena, double time, int64_t step)
{
    Text event = {.arena = arena};
    proto_double(&event, EVENT_WALL_TIME, time);
    proto_integer(&event, EVENT_STEP, step);
    return event;
}

static void put_record(Text *file, const Text *event)
{
    uint64_t length = event->length;
    put_checked(file, &length, sizeof length);
    put_checked(file, event->bytes, event->length);
}

void tfevents_put_version(Text *file, double time)
{
    Text event = event_at(file->arena, time, 0);
    proto_string(&event, EVENT_FILE_VERSION, "brain.Event:2");
    put_record(file, &event);
}

void tfevents_put_summary(Text *file, double time, int64_t step, const Text *summary)
{
    Text event = event_at(file->arena, time, step);
    proto_message(&event, EVENT_SUMMARY, summary);
    put_record(file, &event);
}

void tfevents_add_scalar(Text *summary, const char *tag, float value)
{
    Text entry = {.arena = summary->arena};
    proto_string(&entry, VALUE_TAG, tag);
    proto_float(&entry, VALUE_SIMPLE, value);
    proto_message(summary, SUMMARY_VALUE, &entry);
}

void tfevents_add_image(Text *summary, const char *tag, Image image, Bytes png)
{
    Text picture = {.arena = summary->arena};
    proto_integer(&picture, IMAGE_HEIGHT, image.height);
    proto_integer(&picture, IMAGE_WIDTH, image.width);
    proto_integer(&picture, IMAGE_COLORSPACE, image.channels);
    proto_bytes(&picture, IMAGE_ENCODED, png.data, png.size);
    Text entry = {.arena = summary->arena};
    proto_string(&entry, VALUE_TAG, tag);
    proto_message(&entry, VALUE_IMAGE, &picture);
    proto_message(summary, SUMMARY_VALUE, &entry);
}

/* UINT64_MAX if the event is too short to have one. */
static uint64_t step_of(const uint8_t *event, size_t size)
{
    uint64_t step = 0;
    for (size_t at = STEP_OFFSET, shift = 0; at < size && shift < 64; at++, shift += 7) {
        step |= (uint64_t)(event[at] & 0x7F) << shift;
        if (event[at] < 0x80)
            return step;
    }
    return UINT64_MAX;
}

size_t tfevents_length_at(Bytes file, int64_t step)
{
    size_t at = 0;
    while (file.size - at >= HEAD_BYTES + CHECKSUM_BYTES) {
        const uint8_t *record = file.data + at;
        const uint8_t *event = record + HEAD_BYTES;
        uint64_t size = load_unsigned(record, LENGTH_BYTES, false);
        if (!is_intact(record, LENGTH_BYTES) ||
            size > file.size - at - HEAD_BYTES - CHECKSUM_BYTES || !is_intact(event, size) ||
            step_of(event, size) > (uint64_t)step)
            break;
        at += HEAD_BYTES + size + CHECKSUM_BYTES;
    }
    return at;
}
