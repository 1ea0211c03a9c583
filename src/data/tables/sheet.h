/* A table that has been read: its columns by name, and their cells. */
#pragma once

#include "base/table.h"
#include "data/context.h"
#include "data/tables/cells.h"
#include "data/tables/margins.h"

typedef struct Sheet {
    Csv csv;
    /* The header, but that a second column called `a` is `a.1`. NULL if there is no header. */
    const char **names;
    const bool *is_repeated; /* whether later columns had the same name as this one */
    Table exact, alike;
    bool knows_decimal; /* csv.decimal_comma rests on evidence, or on the config */
    Margins margins;
    const Cells *columns;
    const bool *is_key;       /* of a time series, for each column; NULL for any other table */
    const struct Sheet *test; /* the table without labels that came with this one, or NULL */
    bool is_joined;     /* its first column is the id by which another table has the same rows */
    int picture_column; /* the first that names images, or -1 */
} Sheet;

typedef VEC(int) Columns;

/* All but the cells, in `arena`. It uses only the settings of `cx`, so any thread may call it. */
bool sheet_read(const DataContext *cx, Arena *arena, const char *name, Bytes bytes, Sheet *sheet,
                Error *error);
/* Sets the cells, and notes what was guessed in reading. */
bool sheet_scan(const DataContext *cx, Sheet *sheet);

/* The column of that name, or else of one that is alike but for case, spaces, _ and -; or -1. */
int sheet_find(Arena *arena, const Sheet *sheet, const char *name);
/* The columns that `other` does not have. None unless both have headers. */
Columns sheet_lacked_by(Arena *arena, const Sheet *sheet, const Sheet *other);
/* For messages: "iris.csv:12". */
const char *sheet_where(Arena *arena, const Sheet *sheet, int64_t row);
/* For messages: "'age'", or "3" where there is no name. */
const char *sheet_column_text(Arena *arena, const Sheet *sheet, int column);
/* For messages: "column 'age'", or "columns 1, 2". */
const char *sheet_columns_text(Arena *arena, const Sheet *sheet, Columns columns);
/* For messages: "iris.csv has no column 'petl', only ...; did you mean 'petal'?" */
const char *sheet_lacks_text(const DataContext *cx, const Sheet *sheet, const char *name);
