/* A layout is one way in which data sets are arranged in a folder. Each is a file here that defines
 * NAME_layout, and a line in list.def. */
#pragma once

#include "data/layouts/folders.h"
#include "data/source.h"

enum { ANY_SPLIT = -1 };

/* A file or folder whose own layout is to be recognised in turn. */
typedef struct {
    const char *path;
    int split; /* the SplitId that it stands for, or ANY_SPLIT if it is the whole data set */
} Nested;

typedef struct {
    Sources sources;
    VEC(Nested) nested;
} Found;

/* Adds to `found` if the folder is laid out its way, and is false only for an error. Samples whose
 * split the names do not tell are `train`. `may_descend` is false within a split's own folder, and
 * several wrappers down. */
typedef bool Layout(const DataContext *cx, const Listing *listing, bool may_descend, Found *found);

#define LAYOUT(name) Layout name##_layout;
#include "data/layouts/list.def"
#undef LAYOUT
