/* What the layouts of image sets share. */
#pragma once

#include "data/layouts/layout.h"

/* The first folder that is named as the training split, or NULL. */
const char *listing_train_folder(Arena *arena, const Listing *listing);
/* folder_images, with the config's endings. */
bool images_below(const DataContext *cx, const char *path, ImageFiles *images);
/* Says how many files of a folder were not taken for images, if any. */
void images_note_others(const DataContext *cx, const char *path, const ImageFiles *images);

Source *found_add_images(const DataContext *cx, Found *found, SplitId split, const char *field,
                         const char *name, Names paths);
/* As y. Bytes that are not UTF-8 are spelt out, as in caf\xe9, since classes are saved as JSON. */
void found_add_labels(const DataContext *cx, Found *found, SplitId split, const char *name,
                      Names labels);

/* Parses a list such as train.txt, which has no header. */
bool list_read(const DataContext *cx, const char *path, Csv *list, Error *error);
