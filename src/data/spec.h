/* The `data` section of a config. */
#pragma once

#include "base/file.h"
#include "config/options.h"
#include "data/field_spec.h"
#include "data/images/options.h"
#include "data/series/options.h"
#include "data/split.h"
#include "data/text/options.h"
#include "formats/csv.h"

typedef struct {
    SplitId split;
    const char *field; /* NULL if the path is the whole split's */
    const char *path;
    bool under_path; /* it is relative to DataSpec.path, or to the fallback */
} NamedPath;

typedef struct {
    const char *file;
    IntList end_tokens;
} TokenizerSpec;

typedef enum { MISSING_AUTO, MISSING_ERROR, MISSING_DROP, MISSING_MEAN } MissingPolicy;
typedef enum { STRATIFY_CLASSES, STRATIFY_NOTHING } Stratify;
typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;
typedef enum { DATES_AUTO, DATES_DAY_FIRST, DATES_MONTH_FIRST, DATES_YEAR_FIRST } DateOrder;

typedef struct {
    const Tree *tree;
    const char *path, *fallback;
    const Tree *splits[SPLIT_COUNT];
    double holdout;
    int folds, fold; /* 0 without cross-validation; `fold` counts from 1 */
    const Tree *holdout_group, *holdout_time;
    int64_t limit;
    Stratify stratify;
    int64_t device_memory; /* 0 if it is not given */
    MissingPolicy missing;
    StringList missing_values;
    CsvHeader header;
    const char *encoding;
    DecimalMark decimal;
    DateOrder dates;
    const Tree *types; /* a map from columns to the names of types */
    const ImageOptions *stated_images;
    const SeriesOptions *series;    /* NULL unless the data is a time series */
    const TextOptions *text;        /* or NULL */
    const TokenizerSpec *tokenizer; /* or NULL */
    const Tree *field_tree;
    const Tree *augment, *generate; /* for the program to read */

    /* Worked out from the trees. */
    ImageOptions images;
    VEC(NamedPath) named;
    VEC(FieldSpec) fields;
} DataSpec;

extern const Schema data_schema;

/* `tree` is the value of `data`, and may be NULL. Reads no data. */
bool data_spec_read(Config *config, const Tree *tree, DataSpec *spec, Error *error);
/* Whether `val` is made from the training samples, by `holdout` or `folds`. */
bool data_spec_holds_out(const DataSpec *spec);
/* Never NULL: a field that is not described gets the defaults. */
const FieldSpec *data_spec_field(const DataSpec *spec, const char *name);
/* x, y and whatever other fields the config describes. */
Names data_spec_field_names(Arena *arena, const DataSpec *spec);
