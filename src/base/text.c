#include "base/text.h"

#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

static char *reserve(Text *text, size_t more)
{
    if (text->length + more >= text->capacity) {
        text->capacity = 2 * (text->length + more) + 64;
        char *grown = arena_alloc(text->arena, 1, text->capacity);
        text->bytes = text->length ? memcpy(grown, text->bytes, text->length) : grown;
    }
    return text->bytes + text->length;
}

void text_append(Text *text, const void *bytes, size_t length)
{
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_puts(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    vsnprintf(reserve(text, length), length + 1, format, args);
    text->length += length;
}

void text_printf(Text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vprintf(text, format, args);
    va_end(args);
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

const char *text_byte_size(Arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < COUNT_OF(units) - 1; unit++)
        bytes /= 1024;
    return arena_format(arena, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}

const char *text_at(Arena *arena, Position position, const char *format, ...)
{
    Error note;
    va_list args;
    va_start(args, format);
    error_vfill_at(&note, position, format, args);
    va_end(args);
    return arena_string(arena, note.message);
}
