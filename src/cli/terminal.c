#include "cli/terminal.h"

#include "base/numbers.h"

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

static void append_escaped(Text *text, const char *raw)
{
    for (const unsigned char *at = (const unsigned char *)raw; *at; at++) {
        bool is_wide_control = at[0] == 0xC2 && at[1] >= 0x80 && at[1] <= 0x9F;
        if (is_wide_control)
            text_printf(text, "\\u%04x", *++at);
        else if ((*at < ' ' && *at != '\n') || *at == 0x7F)
            text_printf(text, "\\x%02x", *at);
        else
            text_append(text, at, 1);
    }
}

void terminal_print(FILE *stream, Style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "33", [STYLE_ERROR] = "1;31"};
    Arena arena = {0};
    Text raw = {.arena = &arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&raw, format, args);
    va_end(args);

    Text text = {.arena = &arena};
    append_escaped(&text, text_string(&raw));
    if (style != STYLE_PLAIN && shows_styles(stream))
        check_written(stream,
                      fprintf(stream, "\033[%sm%s\033[0m", codes[style], text_string(&text)));
    else
        check_written(stream, fputs(text_string(&text), stream));
    arena_free(&arena);
}

/* A message that starts with its place is left so, for editors to jump to. */
void terminal_print_error(const Error *error)
{
    int length = 0;
    sscanf(error->message, "%*[^:]:%*[0-9]:%*[0-9]:%n", &length);
    terminal_print(stderr, STYLE_ERROR, "%s%s\n", length ? "" : "nntrain: ", error->message);
}

bool terminal_flush(void)
{
    check_written(stdout, fflush(stdout));
    errno = stdout_failure ? stdout_failure : EIO;
    return !ferror(stdout);
}

void terminal_print_json(const char *line)
{
    check_written(stdout, puts(line));
    terminal_flush();
}

void listing_add(Listing *listing, const char *format, ...)
{
    Text cell = {.arena = listing->arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&cell, format, args);
    va_end(args);
    VEC_PUSH(listing->arena, listing->cells, text_string(&cell));
}

void listing_add_words(Listing *listing, const char *const *words)
{
    for (; *words; words++)
        listing_add(listing, "%s", *words);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

void listing_print(const Listing *listing, FILE *stream)
{
    int columns = (int)strlen(listing->layout);
    int *widths = ARENA_ARRAY(listing->arena, int, columns);
    for (int i = 0; i < listing->cells.count; i++)
        widths[i % columns] = (int)max64(widths[i % columns], width_of(listing->cells.items[i]));
    for (int first = 0; first + columns <= listing->cells.count; first += columns) {
        Text row = {.arena = listing->arena};
        for (int column = 0; column < columns; column++) {
            const char *cell = listing->cells.items[first + column];
            int gap = widths[column] - width_of(cell);
            int before = listing->layout[column] == 'r' ? gap : 0;
            text_printf(&row, "%*s%s%*s", before, "", cell, gap - before + 2, "");
        }
        while (row.length && row.bytes[row.length - 1] == ' ')
            row.length--;
        terminal_print(stream, first ? STYLE_PLAIN : STYLE_BOLD, "%.*s\n", (int)row.length,
                       row.bytes);
    }
}
