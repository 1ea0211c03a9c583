/* Images that a column of a table lists. */
#pragma once

#include "data/source.h"

/* The first column that names image files, or -1. */
int listed_images_column(const DataContext *cx, const Sheet *sheet);
/* Makes a table's source the images of that column. The paths are relative to the table's folder,
 * and NULL where the cell is empty. */
bool listed_images_take(const DataContext *cx, Source *source, int column);
