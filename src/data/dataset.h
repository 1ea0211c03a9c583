/* Loading the data that a config names: fields (usually x and y) in splits. */
#pragma once

#include "data/request.h"
#include "data/spec.h"

/* The `val` split of one fold of a cross-validation. */
typedef struct {
    Samples all;            /* of the training files, without their rows */
    const uint32_t *places; /* of each sample of `val` among those */
    bool replaces_val;      /* the data has a val split of its own, which is left out */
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
    /* Of some training samples, and of those held out. Text and time series have none. */
    Marks train_marks, val_marks;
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

/* Loads images, tables, NPY and IDX files with the preprocessing of `request->trained`, and the
 * `transpose`, `invert`, `column` and `missing` of `spec`. The inputs of one field are joined in
 * order, and every field must come to the same number of samples. */
bool samples_load(Arena *arena, const DataSpec *spec, const DataRequest *request,
                  const DataInput *inputs, int input_count, Samples *samples, Error *error);
