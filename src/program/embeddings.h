/* A table's column of many categories is stored as one index. The network gets a learned vector in
 * its place, so that a first `dense` layer needs nothing special. */
#pragma once

#include "data/field.h"
#include "model/lowering.h"

/* The first column that gets such a vector, or NULL. */
const FieldColumn *embeddings_first(const Field *field);
/* `scaled`, with the vectors for the indices that `stored`, the same row before scaling, holds. */
Value embeddings_apply(Lowering *lw, const Field *field, Value stored, Value scaled);
