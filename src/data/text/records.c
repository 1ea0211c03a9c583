#include "data/text/records.h"

#include <stdlib.h>
#include <string.h>

bool records_are_in(const char *path)
{
    return path_ends_with(path, ".jsonl") || path_ends_with(path, ".jsonl.gz");
}

/* The code of the \uXXXX that starts a text; or -1. */
static long escaped_code(const char *at)
{
    if (strncmp(at, "\\u", 2) != 0)
        return -1;
    char digits[5] = {0};
    memcpy(digits, at + 2, strnlen(at + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Copies the escape that starts a text, and returns its length there. A NUL is left out, and half
 * of a surrogate pair becomes U+FFFD. */
static size_t copy_escape(Text *out, const char *at)
{
    enum { LENGTH = 6, HALF_BITS = 10, HIGH = 0xD800 >> HALF_BITS, LOW = 0xDC00 >> HALF_BITS };
    long code = escaped_code(at);
    if (code < 0) {
        text_append(out, at, strnlen(at, 2));
        return strnlen(at, 2);
    }
    long half = code >> HALF_BITS;
    bool is_pair = half == HIGH && escaped_code(at + LENGTH) >> HALF_BITS == LOW;
    size_t length = is_pair ? 2 * LENGTH : LENGTH;
    if (!is_pair && (half == HIGH || half == LOW))
        text_puts(out, "\\ufffd");
    else if (code)
        text_append(out, at, length);
    return length;
}

/* Python writes three things that json_parse refuses: NULs and lone surrogates, which scraped texts
 * hold, and NaN or Infinity, which here become 0. */
static const char *strict_form(Arena *arena, const char *at)
{
    Text out = {.arena = arena};
    for (bool is_quoted = false; *at;) {
        if (is_quoted && *at == '\\') {
            at += copy_escape(&out, at);
        } else if (!is_quoted && (!strncmp(at, "NaN", 3) || !strncmp(at, "Infinity", 8))) {
            text_puts(&out, "0");
            at += *at == 'N' ? 3 : 8;
        } else {
            is_quoted ^= *at == '"';
            text_append(&out, at++, 1);
        }
    }
    return text_string(&out);
}

/* NULL if the line is no such record. If it is not even JSON, `cause` is filled. */
static const char *text_of(Arena *arena, const char *line, Error *cause)
{
    Arena scratch = {0};
    const Json *record = NULL;
    if (!json_parse(&scratch, line, strlen(line), &record, &(Error){0})) {
        line = strict_form(&scratch, line);
        json_parse(&scratch, line, strlen(line), &record, cause);
    }
    const char *text = json_string(json_get(record, "text"), NULL);
    text = text ? arena_string(arena, text) : NULL;
    arena_free(&scratch);
    return text;
}

bool records_unwrap(const DataContext *cx, const char *path, Names *lines)
{
    int count = 0;
    Error cause = {0};
    for (int i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        if (!line[strspn(line, " \t")])
            continue;
        lines->items[count] = text_of(cx->scratch, line, &cause);
        if (!lines->items[count++])
            return context_fail(cx, "%s:%d: is not a record such as {\"text\": \"...\"}%s%s", path,
                                i + 1, *cause.message ? ": " : "", cause.message);
    }
    lines->count = count;
    return true;
}
