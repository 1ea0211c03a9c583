/* The state of one load, shared by its stages:
 *
 *   layout.h   finds the sources: which file gives which field of which split
 *   source.h   reads them, in parallel
 *   columns.h  turns tables into numbers, labels or image paths
 *   rows.h     describes each field and makes its rows, through labels.h and pictures.h
 *   prepare.h  holds out, fills gaps and measures statistics */
#pragma once

#include "base/threads.h"
#include "data/spec.h"
#include "formats/npz.h"

typedef enum {
    SOURCE_UNREAD,
    SOURCE_TABLE,
    SOURCE_ARRAY,
    SOURCE_WORDS,  /* `strings` has an element for each of `array`'s, NULL where it is missing */
    SOURCE_IMAGES, /* `strings` has a path for each sample */
} SourceKind;

/* Some samples of one field of one split. Several sources of the same are joined in order. */
typedef struct {
    SplitId split;
    const char *field;
    const char *name;        /* the path, unless there is a `member` */
    const NpzMember *member; /* or NULL */
    Bytes content;           /* in `arena`, if the file had to be read to recognise it */

    SourceKind kind;
    Array array; /* of every kind, its first axis counts the samples */
    Arena arena; /* holds only the array's data, which may be changed in place */
    const char **strings;
    const Csv *table;    /* stays, for messages */
    const int64_t *kept; /* where each sample was in the file, if some were dropped */
    int64_t dropped;
    bool decoded;  /* from image files */
    int64_t first; /* the place in the split of its first sample */
} Source;

typedef VEC(Source *) Sources;

/* One field, with its sources in the order of the splits. */
typedef struct {
    Field *field;
    const FieldSpec *options;
    bool trained; /* the description is given, and the data must fit it */
    bool categorical;
    Sources sources;
} FieldLoad;

typedef struct {
    Arena *arena;   /* for what the caller gets */
    Arena *scratch; /* for the rest */
    const DataSpec *spec;
    const DataRequest *request;
    Error *error;
    ThreadPool *pool;
    Sources sources;
    VEC(FieldLoad) fields;
    Dataset *dataset;
} Loader;

/* Empties `dataset`. Close the loader whether or not the load worked. */
Loader loader_open(Arena *arena, const DataSpec *spec, const DataRequest *request, Dataset *dataset,
                   Error *error);
void loader_close(Loader *loader);

/* Adds a line to the data set's notes, unless it is there already. */
PRINTF_LIKE(2, 3) void loader_note(Loader *loader, const char *format, ...);
/* Fills the error with STATUS_INPUT, and is false. */
#define loader_fail(loader, ...) error_set((loader)->error, STATUS_INPUT, __VA_ARGS__)

/* From the sources that were found to the data set's fields and splits, before any holdout. */
bool loader_run(Loader *loader);
/* Sets the data set's fields, and the loader's, given their names. */
void loader_declare_fields(Loader *loader, Names names);

bool names_contain(Names names, const char *name);
