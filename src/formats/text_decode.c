#include "formats/text_decode.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MOST_GROWTH = 3 }; /* a byte of any encoding becomes at most so many of UTF-8 */

/* The line on which the text reaches `end`. */
static int64_t line_at(const char *text, const char *end)
{
    int64_t line = 1;
    for (const char *at = text; at < end; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return line;
}

static char *convert(Arena *arena, const char *name, Bytes *bytes, const char *encoding,
                     Error *error)
{
    size_t in_left = bytes->size;
    size_t out_left = MOST_GROWTH * in_left;
    char *text = memory_take(arena, 1, (int64_t)out_left + 1, name, error);
    if (!text)
        return NULL;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_fill(error, STATUS_INPUT,
                   "data.encoding: '%s' is not a known encoding; 'iconv --list' names them",
                   encoding);
        return NULL;
    }
    char *in = (char *)bytes->data;
    char *out = text;
    /* The second call gives a last letter that was held back in case an accent followed it. */
    bool ok = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1 &&
              iconv(converter, NULL, NULL, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    *bytes = (Bytes){(uint8_t *)text, (size_t)(out - text)};
    if (!ok)
        error_fill(error, STATUS_INPUT,
                   "%s:%" PRId64 ": the text is not %s, as data.encoding says it is", name,
                   line_at(text, out), encoding);
    return ok ? text : NULL;
}

/* Text that is UTF-8 already is only checked. Converting it would take a third of the time that a
 * large table needs to load. */
static char *check_utf8(const char *name, Bytes bytes, Error *error)
{
    char *text = (char *)bytes.data;
    size_t valid = utf8_valid_length(text, bytes.size);
    /* Only for the advice: UTF-16 starts with its mark, or with a zero byte in a character. */
    bool wide = memchr(text, 0, bytes.size < 2 ? bytes.size : 2) ||
                (!valid && (uint8_t)text[0] >= 0xFE && (uint8_t)text[1] >= 0xFE);
    if (valid == bytes.size && !wide)
        return text;
    error_fill(error, STATUS_INPUT,
               "%s:%" PRId64
               ": the text is not UTF-8; save it as that, or name its encoding, which "
               "is likely data.encoding=%s",
               name, wide ? 1 : line_at(text, text + valid), wide ? "UTF-16" : "windows-1252");
    return NULL;
}

bool text_decode(Arena *arena, const char *name, Bytes bytes, const char *encoding, char **text,
                 Error *error)
{
    char *start = encoding && strcasecmp(encoding, "UTF-8") != 0
                      ? convert(arena, name, &bytes, encoding, error)
                      : check_utf8(name, bytes, error);
    if (!start)
        return false;
    const char *end = start + strlen(start);
    if (end != start + bytes.size)
        return error_set(error, STATUS_INPUT,
                         "%s:%" PRId64 ": the text holds a NUL byte; remove it", name,
                         line_at(start, end));
    while (strncmp(start, "\ufeff", strlen("\ufeff")) == 0)
        start += strlen("\ufeff");
    *text = start;
    return true;
}

Names text_lines(Arena *arena, char *text)
{
    Names lines = {0};
    while (*text) {
        char *end = text + strcspn(text, "\r\n");
        VEC_PUSH(arena, lines, text);
        text = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
        *end = '\0';
    }
    return lines;
}
