/* The types of a table's columns. Each is a file here that defines NAME_column, and a line in
 * list.def. A column is guessed, read, fitted on the training rows, and encoded. */
#pragma once

#include "data/tables/sheet.h"
#include "data/vocabulary.h"

/* One column of one table, and what it is wanted for. */
typedef struct {
    const DataContext *cx;
    const Sheet *sheet;
    int index;
    bool is_target;
    bool is_labels;      /* a target that the model uses as classes */
    bool is_multi_label; /* a target of bce */
    bool is_alone;       /* its field has no other column */
    bool is_listed;      /* the config names it for its field */
} ColumnView;

typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_DEFAULT, /* any words will do */
    EVIDENCE_VARIETY, /* how many of the cells differ */
    EVIDENCE_CONTENT, /* how the cells are written */
    EVIDENCE_PURPOSE, /* the column's name or use, and cells that agree */
} Evidence;

/* A value that is (input - start) / length, of the cell's `input`th number. */
typedef struct {
    int input;
    double start, length;
    bool is_clamped; /* to run from 0 to 1 */
} Ramp;

/* The training rows of a column that has been read. */
typedef struct {
    const DataContext *cx;
    const FieldSpec *options;
    const Cells *cells;
    Selection rows;
    const int64_t *uses; /* of each of the cells' words in those rows */
} Fitting;

typedef struct {
    const char *name;
    /* Why such a column is left out, as in "it is an id". NULL for the types that are used, which
     * have the members below `guess`. */
    const char *left_out;
    Evidence (*guess)(const ColumnView *view); /* NULL if the type must be stated */

    /* Makes `cells` what the type encodes, which is numbers or words. A cell that it cannot read is
     * a problem (context_problem), not a failure. With `is_first`, this is the training table, and
     * `column` may record how it was read; otherwise it holds that record. */
    bool (*read)(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells);
    void (*fit)(const Fitting *fitting, FieldColumn *column); /* may be NULL */
    /* After that, takes what the weights of an earlier run rely on from its column. May be NULL. */
    void (*inherit)(const FieldColumn *earlier, FieldColumn *column);
    /* Without any flag for gaps. -1 if what was fitted is damaged. */
    int (*width)(const FieldColumn *column);

    /* A type has at most one of these; with neither, a number is its own encoding. `out` starts as
     * zeros. The second says whether training knew the word; `index` is of the column's words. */
    void (*encode_number)(const FieldColumn *column, double value, float *out);
    bool (*encode_word)(const FieldColumn *column, WordIndex *index, const char *word, float *out);
    /* For `check`: what was fitted. May be NULL. */
    const char *(*describe)(Arena *arena, const FieldColumn *column);
    /* How an exported model computes that value of the encoding. NULL leaves it to the caller. */
    Ramp (*ramp)(const FieldColumn *column, int index);
} ColumnType;

/* The `inherit` of a type whose values stand for its `words`. */
void column_inherit_words(const FieldColumn *earlier, FieldColumn *column);

#define COLUMN_TYPE(name) extern const ColumnType name##_column;
#include "data/columns/list.def"
#undef COLUMN_TYPE

/* NULL if there is none of that name. */
const ColumnType *column_type_find(const char *name);
Names column_type_names(Arena *arena);
/* The type with the strongest evidence. */
const ColumnType *column_guess(const ColumnView *view);
/* For `check`: how a column is encoded, or why it is left out. May be "". */
const char *column_describe(Arena *arena, const FieldColumn *column);

const Cells *column_cells(const ColumnView *view);
/* Its name in lower case, with one space between words: "customer id". "" if it has none. */
const char *column_words(const ColumnView *view);
/* Whether that ends in one of the words, which are separated by '|'. */
bool column_is_called(const ColumnView *view, const char *endings);
/* Whether so many of its values differ that few rows share one. */
bool column_nearly_all_differ(const ColumnView *view);
/* Records a problem with a word of the column, which `others` more cells have too. */
void column_problem(const ColumnView *view, int code, int64_t others, const char *what);
