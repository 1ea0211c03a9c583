/* Images that a column of a table lists, by their paths or their ids. */
#pragma once

#include "data/source.h"

/* The first column that names images, or -1. */
int listed_images_find(const DataContext *cx, const Sheet *sheet);
/* Whether a column does: that one, or another that holds paths, as of masks. */
bool listed_images_in(const Sheet *sheet, int column);
/* Makes a table's source the images of that column, with NULL where the cell is empty. */
bool listed_images_take(const DataContext *cx, Source *source, int column);
/* If a table holds nothing but its pictures and several columns of 0 and 1, those columns, which
 * together are the labels. Otherwise none. */
Columns listed_images_flags(const DataContext *cx, const Sheet *sheet);
