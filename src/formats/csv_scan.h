/* Cutting a table's text into rows and cells, and finding its delimiter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CSV_MAX_COLUMNS = 1000000 };
/* That of a table of one column: ASCII's unit separator, which no text holds. */
enum { CSV_NO_DELIMITER = 0x1F };

typedef struct {
    const char *cells; /* one after another, each with its NUL */
    int64_t line;
    int count;  /* of cells */
    int filled; /* of cells that are not empty */
    int width;  /* up to the last such cell */
} CsvRow;

typedef struct {
    char *at;
    char delimiter; /* a space stands for any run of spaces and tabs */
    int columns;    /* the usual number of cells in a row */
    int64_t line;
    int64_t open_quote; /* the line of a quote that is never closed, or 0 */
} CsvScanner;

/* Works out the delimiter and the usual number of cells from the first rows. */
CsvScanner csv_scan_start(char *text);
/* Unquotes, trims and terminates the next row's cells in place. At the end `*at` is NUL. */
CsvRow csv_scan_row(CsvScanner *scanner);
