/* Which columns of each table belong to which field. */
#pragma once

#include "data/source.h"

/* Replaces each table that stands for a whole split by a source for each field that it gives. */
Sources assign_fields(const DataContext *cx, Sources sources);

/* Sets the `columns` of every table's source, and the names and places of the fields' columns. A
 * column that lists images makes its source those images. A test table without the target is set
 * aside, with a note. Also applies `columns` to matrices. */
bool assign_columns(const DataContext *cx, FieldLoads loads);
