/* Tables of text, as spreadsheets and scripts save them. The delimiter, the decimal mark, the
 * header and any title above it are worked out from the content. */
#pragma once

#include "base/file.h"
#include "formats/csv_scan.h"

typedef enum { CSV_HEADER_AUTO, CSV_HEADER_PRESENT, CSV_HEADER_ABSENT } CsvHeader;

typedef struct {
    CsvHeader header;
    Names expected;       /* column names: a first row that holds one of them is a header */
    const char *encoding; /* as iconv names it; NULL for UTF-8 */
} CsvOptions;

typedef struct {
    const char *name;
    char delimiter;
    bool decimal_comma;
    int title_rows, footnote_rows; /* that were passed over */
    int column_count;
    const char **header; /* NULL if there is none */
    CsvRow *rows;        /* at least one, and no empty lines */
    int64_t row_count;
    VEC(CsvRow) blanks; /* the lines that have a row's cells, but all of them empty */
} Csv;

/* Works in place, so `bytes` must be as format_read gives them, and outlive the table. */
bool csv_parse(Arena *arena, const char *name, Bytes bytes, const CsvOptions *options, Csv *table,
               Error *error);

/* Once the header and the margins are gone: keeps only the blanks between line `above` and the last
 * row. Spreadsheets leave many after that. */
void csv_trim_blanks(Csv *table, int64_t above);
/* A row's place from 0, counting those blanks as rows. */
int64_t csv_place(const Csv *table, int64_t row);
/* Makes rows of them. */
void csv_restore_blanks(Arena *arena, Csv *table);

/* Steps of csv_parse, in csv_header.c. */
void csv_skip_titles(Csv *table);
void csv_skip_footnotes(Csv *table);
bool csv_find_header(Arena *arena, const CsvOptions *options, Csv *table, Error *error);

/* Whether the first column's cells, below the first row, could name the rows. */
bool csv_has_row_names(const Csv *table);
/* Whether a row's cells are the header again. */
bool csv_repeats_header(const char **cells, const char **header, int count);
/* Fills `cells` with a row's column_count cells, unquoted and trimmed. */
void csv_cells(const Csv *table, int64_t row, const char **cells);

/* Whether the cell is a finite decimal number, and which: the double that strtod would give. */
bool cell_number(const char *cell, bool decimal_comma, double *value);
/* The same for the usual numbers, several times faster than strtod. Gives the cell's NUL, or NULL
 * for any other cell. */
const char *cell_short_number(const char *cell, bool decimal_comma, double *value);
/* Empty, NA, NaN, null, ? and their like. */
bool cell_is_missing(const char *cell);
/* A number in a form that is ambiguous or has a unit: "1,234", "$5", "12%". */
bool cell_resembles_number(const char *cell);
