/* Loading the data that a config names: fields (usually x and y) in splits. */
#pragma once

#include "base/file.h"
#include "data/field.h"

/* The `data` section of a config, which data_spec_read (data/spec.h) makes. */
typedef struct DataSpec DataSpec;

typedef enum { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT } SplitId;

/* "train", "val", "test" */
const char *split_name(SplitId split);
/* The SplitId of that name, or -1. */
int split_find(const char *name);

typedef struct {
    int64_t count; /* 0 if there is no such split */
    /* For each field, `count` contiguous rows of field_row_bytes; NULL where the split lacks it.
     * Rows of floats are aligned as floats. */
    const void **rows;
} Split;

/* Told now and then how many image files have been decoded, always on the caller's thread, and last
 * with done == total. */
typedef struct {
    void (*report)(void *context, int64_t done, int64_t total);
    void *context;
} DataProgress;

/* What the caller knows and the `data` section does not. {0} is a valid request. */
typedef struct {
    Names labels;  /* the fields that the model uses as labels, which makes them categorical */
    Names chances; /* the targets of bce: labels if each is one whole number, else probabilities */
    /* For eval and resume: the descriptions from training. The data is then made to fit them, and
     * nothing is measured afresh. */
    Fields trained;
    /* With `trained`: splits that are not needed, whose files are then not read if possible. */
    bool skip[SPLIT_COUNT];
    /* For check and bench: if the files are absent and the config states the fields' shapes, make
     * up a train split of random samples. */
    bool may_invent;
    int threads; /* 0 for every core */
    DataProgress progress;
} DataRequest;

typedef struct {
    Fields fields; /* none for generated data */
    Split splits[SPLIT_COUNT];
    Names notes; /* for the user, one line each: how labels were numbered, what was left out */
    /* If `fallback` was used: the line to print at the start and the end of the run. Else NULL. */
    const char *fallback_note;
    bool invented;
    Names paths; /* the files and folders that were read */
} Dataset;

/* Everything lives in `arena`. If the spec names no files, as with `generate`, the set is empty. */
bool dataset_load(Arena *arena, const DataSpec *spec, const DataRequest *request, Dataset *dataset,
                  Error *error);

/* The config's built-in `classes`: those of y, or else of the only categorical field; or 0. */
int dataset_classes(const Dataset *dataset);

/* Of the samples in every split, however the files were named or compressed. It reads them all once
 * (about 10 ms for MNIST), and may be called from any thread. */
uint64_t dataset_checksum(const Dataset *dataset);

/* A file, or a folder of images, given to `predict` for a field. */
typedef struct {
    const char *field, *path;
} DataInput;

typedef struct {
    Split split;                /* with rows for the fields that were given, in `trained`'s order */
    const char *const *sources; /* each sample's image file; NULL unless the inputs are images */
    /* Where each sample was in the inputs, if `missing: drop` left some out; else NULL. */
    const int64_t *positions;
    Names notes;
} Samples;

/* Loads images, tables, NPY and IDX files with the preprocessing of `request->trained`, and the
 * `transpose`, `invert`, `column` and `missing` of `spec`. The inputs of one field are joined in
 * order, and every field must come to the same number of samples. */
bool samples_load(Arena *arena, const DataSpec *spec, const DataRequest *request,
                  const DataInput *inputs, int input_count, Samples *samples, Error *error);
