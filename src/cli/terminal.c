#include "cli/terminal.h"

#include "base/numbers.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Why stdout first failed. The stream itself remembers only that it did. */
static int stdout_failure;

static void check_written(const FILE *stream, int result)
{
    if (result < 0 && stream == stdout && !stdout_failure)
        stdout_failure = errno;
}

bool terminal_is_live(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

int terminal_columns(FILE *stream)
{
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static bool shows_styles(FILE *stream)
{
    const char *refused = getenv("NO_COLOR");
    return !(refused && *refused) && terminal_is_live(stream);
}

/* Appends the character or stray byte at `at`, and returns how many bytes that was. */
static int append_escaped(Text *text, const char *at, bool as_json)
{
    uint32_t character = 0;
    int length = utf8_read(at, &character);
    if (length && !utf8_is_control(character))
        text_append(text, at, (size_t)length);
    else if (length > 1 || (length && as_json))
        text_printf(text, "\\u%04x", character);
    else
        text_printf(text, "\\x%02x", (unsigned char)*at);
    return length ? length : 1;
}

static const char *escaped(Arena *arena, const char *raw, bool as_json)
{
    const char *at = raw;
    while (*at >= ' ' && *at < 0x7F)
        at++;
    if (!*at)
        return raw;
    Text text = {.arena = arena};
    for (at = raw; *at;)
        at += append_escaped(&text, at, as_json);
    return text_string(&text);
}

static void put_styled(FILE *stream, Style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "33", [STYLE_ERROR] = "1;31"};
    if (style != STYLE_PLAIN && shows_styles(stream))
        check_written(stream, fprintf(stream, "\033[%sm%s\033[0m", codes[style], text));
    else
        check_written(stream, fputs(text, stream));
}

/* Escapes `raw`, but for each newline in whose place `breaks` has something else. */
static void put_with_breaks(Arena *arena, FILE *stream, Style style, const char *raw,
                            const char *breaks)
{
    Text text = {.arena = arena};
    for (size_t at = 0; raw[at];) {
        if (raw[at] == '\n' && breaks[at] != '\n')
            text_append(&text, raw + at++, 1);
        else
            at += (size_t)append_escaped(&text, raw + at, false);
    }
    put_styled(stream, style, text_string(&text));
}

/* A copy with a space for each newline that `next` follows. */
static const char *without_newlines(Arena *arena, const char *text, const char *next)
{
    char *copy = arena_string(arena, text);
    for (char *at = copy; (at = strchr(at, '\n')); at++)
        if (strncmp(at + 1, next, strlen(next)) == 0)
            *at = ' ';
    return copy;
}

/* The text is made twice, the second time without the format's newlines, to tell those from any in
 * the arguments. */
void terminal_print(FILE *stream, Style style, const char *format, ...)
{
    Arena arena = {0};
    Text raw = {.arena = &arena};
    Text breaks = {.arena = &arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&raw, format, args);
    va_end(args);
    va_start(args, format);
    text_vprintf(&breaks, without_newlines(&arena, format, ""), args);
    va_end(args);
    put_with_breaks(&arena, stream, style, text_string(&raw), text_string(&breaks));
    arena_free(&arena);
}

void terminal_put_text(Bytes bytes)
{
    Arena arena = {0};
    Text text = {.arena = &arena};
    bool escapes = isatty(fileno(stdout));
    const char *raw = arena_substring(&arena, (const char *)bytes.data, bytes.size);
    for (size_t at = 0; at < bytes.size;) {
        if (!escapes || raw[at] == '\n' || raw[at] == '\t')
            text_append(&text, raw + at++, 1);
        else
            at += (size_t)append_escaped(&text, raw + at, false);
    }
    bool written = fwrite(text_string(&text), 1, text.length, stdout) == text.length;
    check_written(stdout, written ? fflush(stdout) : -1);
    arena_free(&arena);
}

void terminal_print_lines(FILE *stream, Style style, const char *lines)
{
    Arena arena = {0};
    put_with_breaks(&arena, stream, style, lines, without_newlines(&arena, lines, ""));
    arena_free(&arena);
}

void terminal_print_message(Style style, const char *prefix, const char *message)
{
    Arena arena = {0};
    const char *breaks = without_newlines(&arena, message, "  ");
    put_with_breaks(&arena, stderr, style, arena_format(&arena, "%s%s\n", prefix, message),
                    arena_format(&arena, "%s%s ", prefix, breaks));
    arena_free(&arena);
}

/* A message that starts with its place is left so, for editors to jump to. */
void terminal_print_error(const Error *error)
{
    int length = 0;
    sscanf(error->message, "%*[^:]:%*[0-9]:%*[0-9]:%n", &length);
    terminal_print_message(STYLE_ERROR, length ? "" : "nntrain: ", error->message);
}

bool terminal_flush(void)
{
    check_written(stdout, fflush(stdout));
    errno = stdout_failure ? stdout_failure : EIO;
    return !ferror(stdout);
}

void terminal_put_json(const char *line)
{
    Arena arena = {0};
    check_written(stdout, puts(escaped(&arena, line, true)));
    arena_free(&arena);
}

void terminal_print_json(const char *line)
{
    terminal_put_json(line);
    terminal_flush();
}

void listing_add(Listing *listing, const char *format, ...)
{
    Text cell = {.arena = listing->arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&cell, format, args);
    va_end(args);
    VEC_PUSH(listing->arena, listing->cells, escaped(listing->arena, text_string(&cell), false));
}

void listing_add_words(Listing *listing, const char *const *words)
{
    for (; *words; words++)
        listing_add(listing, "%s", *words);
}

void listing_print(const Listing *listing, FILE *stream)
{
    int columns = (int)strlen(listing->layout);
    int *widths = ARENA_ARRAY(listing->arena, int, columns);
    for (int i = 0; i < listing->cells.count; i++)
        widths[i % columns] = (int)max64(widths[i % columns], utf8_width(listing->cells.items[i]));
    for (int first = 0; first + columns <= listing->cells.count; first += columns) {
        Text row = {.arena = listing->arena};
        for (int column = 0; column < columns; column++) {
            const char *cell = listing->cells.items[first + column];
            int gap = widths[column] - utf8_width(cell);
            int before = listing->layout[column] == 'r' ? gap : 0;
            text_printf(&row, "%*s%s%*s", before, "", cell, gap - before + 2, "");
        }
        while (row.length && row.bytes[row.length - 1] == ' ')
            row.length--;
        terminal_print(stream, first ? STYLE_PLAIN : STYLE_BOLD, "%.*s\n", (int)row.length,
                       row.bytes);
    }
}
