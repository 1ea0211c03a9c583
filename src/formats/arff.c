#include "formats/arff.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

static bool starts_with(const char *text, const char *keyword)
{
    return strncasecmp(text, keyword, strlen(keyword)) == 0;
}

bool arff_is_text(const char *text)
{
    for (text += strspn(text, " \t\r\n"); *text == '%'; text += strspn(text, " \t\r\n"))
        text += strcspn(text, "\r\n");
    return starts_with(text, "@relation");
}

bool arff_is_sparse(const char *text)
{
    bool is_data = false;
    for (; *text; text += strcspn(text, "\r\n")) {
        text += strspn(text, " \t\r\n");
        if (is_data && *text == '{')
            return true;
        is_data |= starts_with(text, "@data");
    }
    return false;
}

/* Copies one name or value, which ends with its line or at one of `stops`, and returns its end.
 * ARFF has two kinds of quote, and escapes with a backslash. */
static const char *copy_value(Text *csv, const char *at, const char *stops)
{
    at += strspn(at, " \t");
    char quote = *at;
    if (quote != '\'' && quote != '"') {
        size_t length = strcspn(at, stops);
        text_append(csv, at, length);
        return at + length;
    }
    text_puts(csv, "\"");
    for (at++; *at && *at != quote && *at != '\n'; at++) {
        at += *at == '\\' && at[1] && at[1] != '\n';
        text_append(csv, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    text_puts(csv, "\"");
    return at + strcspn(at, stops);
}

static void copy_row(Text *csv, const char *at)
{
    for (at = copy_value(csv, at, ",\n"); *at == ','; at = copy_value(csv, at + 1, ",\n"))
        text_puts(csv, ",");
}

char *arff_to_csv(Arena *arena, const char *text)
{
    Text csv = {.arena = arena};
    Text header = {.arena = arena};
    for (const char *line = text; *line; line += *line == '\n') {
        line += strspn(line, " \t");
        if (starts_with(line, "@attribute")) {
            text_puts(&header, header.length ? "," : "");
            copy_value(&header, line + strlen("@attribute"), " \t{\r\n");
        } else if (starts_with(line, "@data")) {
            text_puts(&csv, text_string(&header));
        } else if (*line != '@' && *line != '%') {
            copy_row(&csv, line);
        }
        text_puts(&csv, "\n");
        line += strcspn(line, "\n");
    }
    return csv.bytes;
}
