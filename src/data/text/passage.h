/* Reading one file of a text. */
#pragma once

#include "data/text/files.h"
#include "formats/array.h"

/* It holds text, or else the ids of tokens. */
typedef struct {
    const char *path;
    Bytes text;
    Array ids; /* with NULL data for a text */
    int64_t largest_id;
    bool is_lasting; /* its ids last as long as the data set */
} Passage;

typedef VEC(Passage) Passages;

/* `field` is NULL unless training or a tokenizer has settled what the tokens are. A file that holds
 * neither text nor ids is left out of a folder, and otherwise refused. */
bool passages_read(const DataContext *cx, TextFiles files, const Field *field, Passages *passages);
/* Writes the passages one after another as the field's elements, with room for `spare` more. A lone
 * file of ids that is stored as the field wants is used where it lies, if `spare` is 0. */
bool passages_encode(const DataContext *cx, Passages passages, const Field *field, int64_t spare,
                     const void **rows, int64_t *count);
/* Whether a newline is put after a passage, so that it does not run into the next. */
bool passage_needs_newline(Passages passages, int index);
