/* A field's description: all that is needed, without the training files, to turn a user's data into
 * rows, rows into a network's input, and a network's output back into the user's terms. */
#pragma once

#include "base/json.h"

enum { FIELD_MAX_RANK = 8, FIELD_MAX_SIZE = 1 << 30, FIELD_MAX_CLASSES = 1 << 24 };

/* Distinct values in a fixed order: the classes of a field, or the words of a table's column. */
typedef struct {
    int count;
    bool numeric;             /* every name is a number, as JSON would spell it */
    const char *const *names; /* NULL where the values are simply 0 to count - 1 */
} Classes;

/* A column of a table that a field is made from, and what training found out about it. */
typedef struct {
    const char *name; /* NULL if the table had no header */
    int index;        /* its place in the table */
    const char *type; /* the name of a type in data/columns/list.def */
    int64_t gaps;     /* its empty cells in the training file */

    /* Its values in a row. A column that is left out, such as an id, has a width of 0. */
    int first, width;
    bool flags_gaps; /* the last of those is 1 where the cell was empty, and otherwise 0 */
    /* If not 0, the column's one value is a place in `words`, or words.count for any other word.
     * The network gets a learned vector of this length for it. */
    int embedding;

    /* What the type needs to encode a cell. Its own file says what these mean. */
    Classes words;
    double *fitted;
    int fitted_count;
} FieldColumn;

/* How the rows of a table make a time series. */
typedef struct {
    /* The columns of its time, as `date` or `number`, and then those of `category` that tell its
     * series apart. */
    const FieldColumn *keys;
    int key_count;
    double step;         /* in seconds for dates; 0 if each row simply is a step */
    bool skips_weekends; /* its days are Monday to Friday */
    bool is_exact;       /* every step is as long, so that 30 days are not a month */
    int series_count;    /* in the training table; not stored */
} Timing;

/* What nearly all of the training images have at their edges. */
typedef enum { BACKDROP_MIXED, BACKDROP_DARK, BACKDROP_LIGHT } Backdrop;

/* How text became a field's classes. See data/text/tokens.h. */
typedef enum {
    TOKENS_NONE,
    TOKENS_CHARACTERS,
    TOKENS_BYTES,
    TOKENS_IDS,
    TOKENS_WORDS,
    TOKENS_PUBLISHED
} Tokens;

typedef struct {
    const char *name;
    /* One sample, channels last. A label has rank 0, and any other lone number the shape [1]. */
    int rank;
    int64_t dim[FIELD_MAX_RANK];
    bool bytes;        /* rows hold uint8_t, else float */
    int integer_bytes; /* unless this is 2 or 4, for classes in rows of uint16_t or int32_t */

    /* A field with classes is categorical: its rows hold class indices, all in range. */
    Classes classes;
    bool has_void;   /* but rows may also hold a greater index, which counts for nothing */
    bool stratified; /* `holdout` and `limit` take the same share of each class */
    /* How often each class occurs in the training split; NULL if that is unknown. A target without
     * classes whose rows are multi-label or probabilities has the sum of each of its values here,
     * and then the number of rows. */
    const double *class_counts;

    /* A categorical field with one axis is a sequence. Voids at its end are padding. */
    Tokens tokens;
    const struct Tokenizer *tokenizer; /* with TOKENS_PUBLISHED; else NULL */
    const int64_t *end_tokens;         /* its ids that end a text */
    int end_token_count;
    bool is_next_token; /* each of its steps holds the token that follows that step of x */

    /* For each place along the last axis, what was taken off the values before they were rounded to
     * fp32; or NULL. It keeps apart large values that differ little, such as timestamps. */
    const double *offsets;

    /* The network sees (row * scale - mean[c]) / std[c], where c counts along the last axis.
     * `statistic_count` is 0 (no mean or std), 1 (the same for all) or that axis's length. A
     * categorical field has scale 1 and none. */
    double scale;
    int statistic_count;
    const float *mean, *std;
    /* This load found `mean` and `std`, or `class_counts`, in its training split; not stored. */
    bool is_measured, is_counted;

    /* The stored values that are black and white, if the field is an image. */
    float black, white;
    Backdrop backdrop;
    int file_size[2];   /* the commonest height and width of its image files, or 0; not stored */
    const float *fills; /* for each element, what is put in a gap; or NULL */
    /* If this load measured `fills`, where it put them (data/gaps.h); else NULL. Not stored. */
    const struct Gaps *gaps;
    const FieldColumn *columns; /* none unless it was read from a table */
    int column_count;
    bool decimal_comma; /* that table's numbers had one */
    /* If not NULL, a sample is [steps, channels] of a time series, and `fills` and `columns`
     * describe one step. */
    const Timing *timing;
} Field;

typedef struct {
    const Field *items;
    int count;
} Fields;

/* Its index, or -1. */
int fields_find(Fields fields, const char *name);
/* The elements, and the bytes, of one row. Past FIELD_MAX_SIZE they are no longer exact. */
int64_t field_size(const Field *field);
int64_t field_row_bytes(const Field *field);
/* The bytes of one element. */
int field_element_bytes(const Field *field);
/* The length of the last axis; 1 for a label. */
int64_t field_channels(const Field *field);
/* Whether a sample is [height, width], or that with 1 or 3 channels. */
bool field_is_image(const Field *field);
/* Element `index` of `rows`, counted through all samples, as it is stored. */
float field_stored(const Field *field, const void *rows, int64_t index);
/* What the network sees for a stored value that is element `index` of its row. */
double field_normalize(const Field *field, int64_t index, double stored);
/* From what the network sees to the user's own units. */
double field_restore(const Field *field, int64_t index, double seen);
/* NULL if its table had no header, or left its cell there empty. */
const char *field_column_name(const FieldColumn *column);
/* The column or the tag that element `index` of a row stands for; NULL if it has no name. */
const char *field_channel_name(Arena *arena, const Field *field, int64_t index);

/* A number as a label. `single` spells it as the float that it came from: 1.8, not
 * 1.7999999523162842. */
const char *label_of_number(Arena *arena, double value, bool single);
/* The user's own label for a class: "7", "2.5", "setosa". */
const char *classes_name(Arena *arena, const Classes *classes, int index);
/* For messages: "a, b, c", with the middle of a long list left out. */
const char *classes_text(Arena *arena, const Classes *classes);
/* A class's label as a JSON number or string. */
void classes_put(JsonWriter *writer, const char *key, const Classes *classes, int index);

/* Descriptions as a JSON array, which reads back exactly. Reading trusts nothing in the text. */
const char *fields_to_json(Arena *arena, Fields fields);
bool fields_from_json(Arena *arena, const char *text, Fields *fields, Error *error);
