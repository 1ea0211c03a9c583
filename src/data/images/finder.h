/* Finding the picture that a cell of a table or a list names: by its path, by its file's name, or
 * by that without the ending. The pictures may be beside the table, or in a folder near it. */
#pragma once

#include "base/table.h"
#include "data/context.h"

typedef struct {
    Names folders;      /* where to look, the likeliest first */
    const char *ending; /* that worked last */
    bool is_found;      /* whether any of the pictures that were looked for exists */
    /* A name that is in none of those is looked up among all the pictures below `trees`. */
    Names trees; /* emptied once they are indexed */
    Table index; /* from a name to its place in `indexed` */
    Names indexed;
} Finder;

/* Whether the column names pictures, judging by some of its rows, and how to find them. */
bool finder_open(const DataContext *cx, const Csv *table, int column, Finder *finder);
/* The first column that does, or -1. A column that has pictures' endings does even if the files are
 * absent, so that they are reported. */
int finder_column(const DataContext *cx, const Csv *table);
/* The file's path, or where it should have been. */
const char *finder_path(const DataContext *cx, Finder *finder, const char *cell);
