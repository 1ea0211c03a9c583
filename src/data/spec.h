/* The `data` section of a config. */
#pragma once

#include "config/options.h"
#include "data/dataset.h"
#include "formats/csv.h"

typedef struct {
    const Tree *tree; /* NULL for a field that the config does not describe */
    IntList shape;
    double scale; /* 0 if it is not given */
    NumberList mean, std;
    bool standardize, transpose, invert;
    const Tree *class_tree, *column, *columns;

    /* Worked out from the trees. */
    const char *name;
    Classes classes;
    VEC(const Tree *) selection; /* the scalars of `column` or `columns` */
} FieldSpec;

typedef struct {
    SplitId split;
    const char *field; /* NULL if the path is the whole split's */
    const char *path;
    bool under_path; /* it is relative to DataSpec.path, or to the fallback */
} NamedPath;

typedef enum { MISSING_ERROR, MISSING_DROP, MISSING_MEAN } MissingPolicy;

struct DataSpec {
    const Tree *tree;
    const char *path, *fallback;
    const Tree *splits[SPLIT_COUNT];
    double holdout;
    int64_t limit;
    int64_t device_memory; /* 0 if it is not given */
    MissingPolicy missing;
    CsvHeader header;
    const Tree *field_tree;
    const Tree *augment, *generate; /* for the program to read */

    /* Worked out from the trees. */
    VEC(NamedPath) named;
    VEC(FieldSpec) fields;
};

extern const Schema data_schema;

/* `tree` is the value of `data`, and may be NULL. Reads no data. */
bool data_spec_read(Config *config, const Tree *tree, DataSpec *spec, Error *error);
/* Never NULL: a field that is not described gets the defaults. */
const FieldSpec *data_spec_field(const DataSpec *spec, const char *name);
