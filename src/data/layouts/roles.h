/* What the name of a file, a folder or an NPZ array says about its place in a data set. */
#pragma once

#include "data/split.h"
#include "formats/npz.h"

typedef struct {
    int split;         /* a SplitId, or -1 */
    const char *field; /* "x", "y" or NULL */
    int other_words;   /* that say neither, nor what the format is */
} Role;

/* "t10k-images-idx3-ubyte.gz", "y_train", "val_labels" */
Role role_of(const char *name);
/* Whether a file's ending is that of a table, gzipped or not. */
bool role_is_table(const char *name);
/* Fills the error for two paths that have the same role, and is false. */
bool role_rivals(const char *one, const char *other, SplitId split, Error *error);

static inline SplitId split_or_train(int split)
{
    return split < 0 ? SPLIT_TRAIN : (SplitId)split;
}

/* The array for a field: the one that names the field and the split, or else the field alone, or
 * else the only one there is. NULL if that does not settle it. */
const NpzMember *role_find_member(Npz npz, SplitId split, const char *field);
/* Whether an NPZ key names a field, by its own name or a usual one. */
bool role_names_field(const char *key, const char *field);
/* For messages. */
const char *role_member_keys(Arena *arena, Npz npz);
