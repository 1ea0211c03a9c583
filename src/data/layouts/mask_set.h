/* Pictures with their masks, as the layouts of masks gather them from a set's folders. */
#pragma once

#include "data/images/pairing.h"
#include "data/layouts/layout.h"

typedef struct {
    const char *root; /* the folder that holds the whole set */
    Names x[SPLIT_COUNT], y[SPLIT_COUNT];
} MaskSet;

/* Whether the config leaves room for masks: it names no column, and no classes by folder. */
bool mask_set_is_possible(const DataContext *cx);
/* The split that the last of the folders below the root names, if any does; else -1. */
int mask_set_split_of(Arena *arena, const MaskSet *set, const char *path);
/* Adds each picture that has a partner. Its split is that of its folders, or else the one that
 * lists it, in a file such as val.txt in `home` or in `masks_folder`, which may be NULL. */
void mask_set_add(const DataContext *cx, MaskSet *set, const char *home, const char *masks_folder,
                  Names pictures, Pairs pairs);
/* Adds its sources. Targets that look like photographs are not marked as masks. */
void mask_set_finish(const DataContext *cx, const MaskSet *set, Found *found);
