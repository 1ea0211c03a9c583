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
    for (at++; !strchr("\r\n", *at) && *at != quote; at++) {
        at += *at == '\\' && !strchr("\r\n", at[1]);
        text_append(csv, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    }
    text_puts(csv, "\"");
    return at + strcspn(at, stops);
}

static void copy_row(Text *csv, const char *at)
{
    for (at = copy_value(csv, at, ",\r\n"); *at == ','; at = copy_value(csv, at + 1, ",\r\n"))
        text_puts(csv, ",");
}

bool arff_to_csv(Arena *arena, const char *name, char **text, Error *error)
{
    Text csv = {.arena = arena};
    Text header = {.arena = arena};
    bool is_data = false;
    for (const char *line = *text; *line;) {
        line += strspn(line, " \t");
        if (starts_with(line, "@attribute")) {
            text_puts(&header, header.length ? "," : "");
            copy_value(&header, line + strlen("@attribute"), " \t{\r\n");
        } else if (starts_with(line, "@data")) {
            text_puts(&csv, text_string(&header));
            is_data = true;
        } else if (is_data && *line == '{') {
            return error_set(error, STATUS_INPUT,
                             "%s: the file is sparse ARFF, which is not read; save it as CSV, or "
                             "as ARFF with every value in each row",
                             name);
        } else if (*line != '@' && *line != '%') {
            copy_row(&csv, line);
        }
        line += strcspn(line, "\r\n");
        size_t endings = strspn(line, "\r\n");
        text_append(&csv, line, endings);
        line += endings;
    }
    *text = csv.bytes;
    return true;
}
