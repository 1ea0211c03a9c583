/* Loading the data that a config names: fields (usually x and y) in splits. */
#pragma once

#include "data/request.h"
#include "data/spec.h"

/* What the windows of a time series have besides. Their ids are the times of their last rows. */
typedef struct {
    const char *series_name;   /* of the columns that tell the series apart; or NULL */
    const char *const *series; /* each window's cells in those */
    int64_t beyond;            /* the last so many windows each end a series */
    const char *const *times;  /* of each step that those forecast; NULL if they are not known */
} Forecasts;

/* Samples, and what names each of them for the user. */
typedef struct {
    Split split;                /* with rows for the fields that were given, in `trained`'s order */
    const char *const *sources; /* each sample's image file; NULL unless the inputs are images */
    /* Where each sample was in the inputs, if `missing: drop` left some out; else NULL. */
    const int64_t *positions;
    /* The id column of the tables, and each sample's cell in it as it was written; or NULL. */
    const char *id_name;
    const char *const *ids;
    Forecasts forecasts;
    Names notes;
} Samples;

/* The `val` split of one fold of a cross-validation. */
typedef struct {
    Samples all;            /* of the training files, without their rows */
    const uint32_t *places; /* of each sample of `val` among those */
} Fold;

typedef struct {
    Fields fields; /* none for generated data */
    Split splits[SPLIT_COUNT];
    /* For the user, one line each: what was guessed, filled or left out. They are there after a
     * failure too, which they often explain. */
    Names notes;
    /* If `fallback` was used: the line to print at the start and the end of the run. Else NULL. */
    const char *fallback_note;
    bool invented;
    Names paths;         /* the files and folders that were named or read, but for images */
    Names image_folders; /* those from which image files were read */
    const Fold *fold;    /* NULL without `folds` */
} Dataset;

/* Everything lives in `arena`. If the spec names no files, as with `generate`, the set is empty. */
bool dataset_load(Arena *arena, const DataSpec *spec, const DataRequest *request, Dataset *dataset,
                  Error *error);

/* The config's built-in `classes`: those of y, or its length if it is multi-label; or else those of
 * the only categorical field; or 0. */
int dataset_classes(const Dataset *dataset);

/* Of the samples in every split, however the files were named or compressed. It reads them all once
 * (about 10 ms for MNIST), and may be called from any thread. */
uint64_t dataset_checksum(const Dataset *dataset);

/* A file, or a folder of images, given to `predict` for a field. */
typedef struct {
    const char *field, *path;
} DataInput;

/* Loads images, tables, NPY and IDX files with the preprocessing of `request->trained`, and the
 * `transpose`, `invert`, `column` and `missing` of `spec`. The inputs of one field are joined in
 * order, and every field must come to the same number of samples. */
bool samples_load(Arena *arena, const DataSpec *spec, const DataRequest *request,
                  const DataInput *inputs, int input_count, Samples *samples, Error *error);
