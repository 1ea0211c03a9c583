#include "base/utf8.h"

#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

int utf8_read(const char *text, uint32_t *character)
{
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    *character = (uint32_t)code;
    return length > 0 ? (int)length : 0;
}

int utf8_length(const char *text)
{
    uint32_t ignored = 0;
    return utf8_read(text, &ignored);
}

size_t utf8_valid_length(const char *text, size_t size)
{
    size_t at = 0;
    for (int length = 1; length && at < size; at += (size_t)length) {
        uint64_t eight = UINT64_MAX;
        if (size - at >= sizeof eight)
            memcpy(&eight, text + at, sizeof eight);
        bool ascii = !(eight & 0x8080808080808080);
        length = ascii ? (int)sizeof eight : utf8_length(text + at);
    }
    return at;
}

const char *utf8_repair(Arena *arena, const char *text)
{
    Text repaired = {.arena = arena};
    while (*text) {
        int length = utf8_length(text);
        if (length)
            text_append(&repaired, text, (size_t)length);
        else
            text_puts(&repaired, "\ufffd");
        text += length ? length : 1;
    }
    return text_string(&repaired);
}

int utf8_width(const char *text)
{
    int width = 0;
    uint32_t character = 0;
    for (int length = 0; *text; text += length ? length : 1) {
        length = utf8_read(text, &character);
        width += length ? utf8proc_charwidth((utf8proc_int32_t)character) : 1;
    }
    return width;
}

bool utf8_is_control(uint32_t c)
{
    return c < ' ' || (c >= 0x7F && c <= 0x9F) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

const char *utf8_repair_bytes(Arena *arena, const char *text, size_t size)
{
    char *copy = arena_substring(arena, text, size);
    for (size_t i = 0; i < size; i++)
        if (!copy[i])
            copy[i] = '\xff'; /* which is never UTF-8 */
    return utf8_repair(arena, copy);
}
