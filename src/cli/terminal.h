/* Printing for people. Names come from users' files, so whatever in them would move the cursor,
 * start a line or turn text round is shown as an escape. */
#pragma once

#include "base/file.h"
#include "base/humanize.h"
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_WARNING, STYLE_ERROR } Style;

/* Whether the stream is a terminal on which a line can be redrawn. */
bool terminal_is_live(FILE *stream);
int terminal_columns(FILE *stream);

/* Styles show only on a live terminal, and not under NO_COLOR. Only the format's own newlines end a
 * line: one in an argument is escaped. */
PRINTF_LIKE(3, 4) void terminal_print(FILE *stream, Style style, const char *format, ...);
/* For text that is meant to have several lines. */
void terminal_print_lines(FILE *stream, Style style, const char *lines);
/* Writes a model's text to stdout at once. Only a terminal gets escapes, and none for \n or \t. */
void terminal_put_text(Bytes bytes);
/* To stderr. A message may go on over further lines that are indented by two spaces. */
void terminal_print_message(Style style, const char *prefix, const char *message);
void terminal_print_error(const Error *error);
/* Flushes stdout. False if any write to it has failed, with the first cause in errno. */
bool terminal_flush(void);
/* Prints one line of JSON to stdout. terminal_print_json also flushes it. */
void terminal_put_json(const char *line);
void terminal_print_json(const char *line);

/* Rows of cells, to be printed in aligned columns. Starts as {.arena = arena, .layout = ...}. */
typedef struct {
    Arena *arena;
    const char *layout; /* for each column, 'l' or 'r': the side that it is aligned to */
    VEC(const char *) cells;
} Listing;

/* Rows are filled in turn. The first is the heading. */
PRINTF_LIKE(2, 3) void listing_add(Listing *listing, const char *format, ...);
/* A cell for each of the words, which end with NULL. */
void listing_add_words(Listing *listing, const char *const *words);
void listing_print(const Listing *listing, FILE *stream);
