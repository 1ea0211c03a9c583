/* What the stages of a load hand on: sources, and the fields that they are gathered in. */
#pragma once

#include "data/context.h"
#include "data/tables/sheet.h"
#include "formats/npz.h"
#include "formats/raster.h"

typedef enum {
    SOURCE_UNREAD,
    SOURCE_TABLE,   /* `sheet` is set, but the field's columns are still to be picked */
    SOURCE_COLUMNS, /* `cells` has one item for each of the field's columns */
    SOURCE_ARRAY,
    SOURCE_WORDS,  /* `strings` has an element for each of `array`'s, NULL where it is missing */
    SOURCE_IMAGES, /* `strings` has a path for each sample */
} SourceKind;

/* Some samples of one field of one split. Several sources of the same are joined in order. */
typedef struct {
    SplitId split;
    const char *field;       /* NULL for a table whose columns give all of the split's fields */
    const char *name;        /* the path, unless there is a `member` */
    const NpzMember *member; /* or NULL */
    Bytes content;           /* in `arena`, if the file had to be read to recognise it */

    SourceKind kind;
    Array array; /* of every kind, its first axis counts the samples */
    Arena arena; /* holds only the array's data, which source_writable lets one change */
    const char **strings;
    const Sheet *sheet;  /* stays, for messages */
    Columns columns;     /* in the sheet, for each of the field's columns; -1 if it lacks one */
    bool *listed;        /* for each column of the sheet, whether the config names it outright */
    const Cells *cells;  /* with every row of the table, even those that were dropped */
    const int64_t *kept; /* where each sample was in the file, if some were dropped */
    int64_t dropped;
    bool decoded;    /* from image files */
    bool has_floats; /* in its file, if that is an array */
    bool is_paired;  /* its layout has matched its files with the other fields' */
    bool are_masks;  /* its layout takes its files for masks */
    int64_t first;   /* the place in the split of its first sample */
} Source;

typedef VEC(Source *) Sources;

/* One field on its way through a load. */
typedef struct {
    Field *field;
    int index; /* of the field among the others */
    const FieldSpec *options;
    bool trained; /* the description is given, and the data must fit it */
    bool categorical;
    bool is_text;    /* a table's text, which text_field.c encodes */
    bool is_encoded; /* its rows were made from masks */
    /* The commonest size of its image files, with the most channels and depth of any; or zeros. */
    Raster files;
    bool has_gaps;           /* its rows hold NaN, which is to be filled */
    Sources sources;         /* in the order of the splits */
    void *rows[SPLIT_COUNT]; /* once the sources are joined */
} FieldLoad;

typedef VEC(FieldLoad) FieldLoads;

/* Adds an unread source. */
Source *source_add(const DataContext *cx, Sources *sources, SplitId split, const char *field,
                   const char *name);
/* The first source of that split and field, or of any field if that is NULL; or NULL. */
Source *sources_find(Sources sources, SplitId split, const char *field);
/* Makes it one of SOURCE_WORDS or SOURCE_IMAGES, with one string for each sample. */
void source_set_strings(Source *source, SourceKind kind, Names strings);
void source_set_sheet(Source *source, const Sheet *sheet);

/* Memory for the source's next array, whose type and axes are set. NULL after an error. Fill it,
 * and then call source_replace with the same arena. */
void *source_allocate(const DataContext *cx, const Source *source, Arena *fresh, Array *next);
/* The array's data, to be changed in place; a copy if it was mapped. NULL after an error. */
void *source_writable(const DataContext *cx, Source *source);
/* Frees the old array. If `ok` is false, frees the new one instead. Returns `ok`. */
bool source_replace(Source *source, Arena *fresh, Array next, bool ok);

/* Takes out the samples whose flag is set. It fails if none is left. */
bool source_drop(const DataContext *cx, Source *source, const bool *leaves);

/* Where a sample is in the file, counting those that were dropped. */
static inline int64_t source_place(const Source *source, int64_t sample)
{
    return source->kept ? source->kept[sample] : sample;
}

/* For messages: "iris.csv:12" or "labels.npy, sample 11". */
const char *source_where(const DataContext *cx, const Source *source, int64_t sample);
/* "[28, 28]" */
const char *source_shape_text(const DataContext *cx, const Source *source);

/* One for each of the trained fields, or else for each name, with no sources yet. The fields are
 * consecutive in the caller's arena. */
FieldLoads loads_declare(const DataContext *cx, Names names);
/* NULL if there is none. */
FieldLoad *loads_find(FieldLoads loads, const char *name);
/* Takes a split's sources out of every field, with a note that `name` has no labels. */
void loads_set_aside(const DataContext *cx, FieldLoads loads, SplitId split, const char *name);
/* The rows of every field in one split, which has `count` of them. */
Split loads_split(const DataContext *cx, FieldLoads loads, SplitId split, int64_t count);

bool load_is(const FieldLoad *load, const char *name);
/* The same input in the run that the weights come from; NULL if there is none, or for a target. */
const Field *load_inherited(const DataContext *cx, const FieldLoad *load);
/* The samples that its sources have in a split. */
int64_t load_count(const FieldLoad *load, SplitId split);
/* Sets `rows` from sources that are arrays of the field's rows. Where a split has only one, its
 * memory becomes the rows with no copy. */
bool load_join(const DataContext *cx, FieldLoad *load);
