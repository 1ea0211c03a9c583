#include "data/text/records.h"

#include <string.h>

bool records_are_in(const char *path)
{
    return path_ends_with(path, ".jsonl") || path_ends_with(path, ".jsonl.gz");
}

enum { ESCAPE_LENGTH = 6 }; /* of \uXXXX */

/* Whether a text starts with a surrogate's escape, \udXXX, whose first X is one of `digits`. */
static bool is_surrogate(const char *at, const char *digits)
{
    return !strncmp(at, "\\u", 2) && strspn(at + 2, "0123456789abcdefABCDEF") >= 4 &&
           strchr("dD", at[2]) && strchr(digits, at[3]);
}

/* Python writes three things that json_parse refuses. NULs, which scraped texts hold, are left
 * out here, a lone surrogate becomes U+FFFD, and NaN or Infinity becomes 0. Jansson has a flag only
 * for the first, and our strings could not hold the NULs that it lets through. */
static const char *strict_form(Arena *arena, const char *at)
{
    Text out = {.arena = arena};
    for (bool is_quoted = false; *at;) {
        bool is_pair = is_surrogate(at, "89abAB") && is_surrogate(at + ESCAPE_LENGTH, "cdefCDEF");
        if (!strncmp(at, "\\u0000", ESCAPE_LENGTH)) {
            at += ESCAPE_LENGTH;
        } else if (!is_pair && is_surrogate(at, "89abcdefABCDEF")) {
            text_puts(&out, "\\ufffd");
            at += ESCAPE_LENGTH;
        } else if (!is_quoted && (!strncmp(at, "NaN", 3) || !strncmp(at, "Infinity", 8))) {
            text_puts(&out, "0");
            at += *at == 'N' ? 3 : 8;
        } else {
            size_t length = is_pair ? 2 * ESCAPE_LENGTH : strnlen(at, *at == '\\' ? 2 : 1);
            is_quoted ^= *at == '"';
            length += strcspn(at + length, "\"\\NI");
            text_append(&out, at, length);
            at += length;
        }
    }
    return text_string(&out);
}

/* NULL if the line is no such record. If it is not even JSON, `cause` is filled. */
static const char *text_of(Arena *arena, const char *line, Error *cause)
{
    Arena scratch = {0};
    const Json *record = NULL;
    line = strict_form(&scratch, line);
    json_parse(&scratch, line, strlen(line), &record, cause);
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
