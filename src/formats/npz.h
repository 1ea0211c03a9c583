/* NumPy's NPZ files: zip archives of NPY arrays. */
#pragma once

#include "formats/array.h"

typedef struct NpzArchive NpzArchive;

typedef struct {
    const char *key;  /* "x_train" */
    const char *name; /* for messages: "mnist.npz[x_train]" */
    NpzArchive *archive;
    uint64_t index, size;
} NpzMember;

typedef VEC(NpzMember) Npz;

/* Lists the arrays, of which there is at least one. They are read from `bytes`. */
bool npz_parse(Arena *arena, const char *name, Bytes bytes, Npz *npz, Error *error);
/* Unpacks one into the arena, and checks its checksum. Any thread may call this. */
bool npz_extract(Arena *arena, const NpzMember *member, Array *array, Error *error);
