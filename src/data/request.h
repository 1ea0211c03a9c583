/* What the caller of a load knows, and the config's `data` section does not. */
#pragma once

#include "base/file.h"
#include "data/field.h"
#include "data/split.h"

/* Told now and then how many image files have been decoded, always on the caller's thread, and last
 * with done == total. */
typedef struct {
    void (*report)(void *context, int64_t done, int64_t total);
    void *context;
} DataProgress;

/* {0} is a valid request. */
typedef struct {
    Names labels;  /* the fields that the model uses as labels, which makes them categorical */
    Names lookups; /* those of them that it gives to an embedding or a one_hot */
    Names chances; /* the targets of bce: labels if each is one whole number, else probabilities */
    Names images;  /* the fields that the model convolves, which therefore need a channel axis */
    /* For eval and resume: the descriptions from training. The data is then made to fit them, and
     * nothing is guessed or measured afresh. */
    Fields trained;
    /* For a run that starts from another's weights: that one's descriptions of the fields which
     * those read. They stand for its categories and words, so a column of the same name keeps
     * those. */
    Fields inherited;
    bool keeps_classes; /* those weights will not be trained, so a head too keeps its classes */
    /* With `trained`: splits that are not needed, whose files are then not read if possible. */
    bool skip[SPLIT_COUNT];
    /* For check and bench: if the files are absent and the config states the fields' shapes, make
     * up a train split of random samples. */
    bool may_invent;
    /* If not 0, those come in whole batches of this size, so that every step does all its work. */
    int64_t batch_size;
    /* For predict: if the config names no files, the fields are as it states them. */
    bool may_describe;
    /* If not 0, image files whose shape the config does not state are shrunk to fit this side, for
     * a quick look at a set. */
    int largest_side;
    /* No model says yet how the fields are used. x is then a table's free text if the table has no
     * other input, and masks with soft edges are classes. */
    bool is_for_draft;
    bool marks_train;   /* for a new run, which records what it trains on */
    bool marks_all_val; /* for a run that starts from weights, which may have seen some of val */
    int threads;        /* 0 for every core */
    DataProgress progress;
} DataRequest;

/* A file, or a folder of images, given to `predict` for a field. */
typedef struct {
    const char *field, *path;
} DataInput;
