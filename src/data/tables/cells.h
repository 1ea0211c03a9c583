/* The cells of one column of a table: numbers if they are all plain numbers, and otherwise words,
 * each of which is held once, so that a column's type need look at no word twice. */
#pragma once

#include "formats/csv.h"

typedef struct {
    int64_t count;
    int64_t gaps;          /* cells that are empty, or say NA or the like */
    const double *numbers; /* NaN for a gap. NULL if the column is words. */
    Names words;           /* distinct, as they were written, in the order of first use */
    const int *codes;      /* each cell's place in `words` */
    const int64_t *uses;   /* how many cells hold each word */
    /* Numbers that were read from words, as dates are, are also `levels[level_of[row]]`. */
    const double *levels;
    const int *level_of;
    int level_count;
} Cells;

/* Sets `uses` and `gaps` from the words and codes. */
void cells_count_uses(Arena *arena, Cells *cells);
/* Makes a column of numbers one of words, in their shortest spelling. A gap becomes "". */
bool cells_spell(Arena *arena, Cells *cells, Error *error);
/* Makes a column of words one of numbers, given the number that each word stands for. */
bool cells_evaluate(Arena *arena, Cells *cells, const double *values, Error *error);

bool cells_is_gap(const Cells *cells, int64_t row);
/* The first row that holds a word. */
int64_t cells_find(const Cells *cells, int code);
/* The number of different values among the cells that are not gaps. */
int64_t cells_distinct(const Cells *cells);
/* Whether it is numbers, and none of them has a fraction. */
bool cells_are_whole(const Cells *cells);
/* Roughly how many words one of its different texts has; 0 for numbers. */
double cells_mean_words(const Cells *cells);
