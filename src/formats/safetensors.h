/* The safetensors format: named tensors, and metadata that maps strings to strings. */
#pragma once

#include "base/table.h"
#include "formats/array.h"

typedef struct {
    const char *name;
    Array array;
} NamedArray;

typedef struct {
    const char *key, *value;
} Metadatum;

/* To write one, start from {0} and push tensors and metadata. */
typedef struct {
    VEC(NamedArray) tensors;
    VEC(Metadatum) metadata;
    Table index; /* set by reading, for safetensors_find */
} Safetensors;

/* Checks all that the reference reader checks. The tensors point into `bytes`, and `name` is for
 * messages. Damage is STATUS_INPUT. */
bool safetensors_parse(Arena *arena, const char *name, Bytes bytes, Safetensors *file,
                       Error *error);
bool safetensors_read(Arena *arena, const char *path, Safetensors *file, Error *error);
/* In a file that was read. NULL if there is none. */
const Array *safetensors_find(const Safetensors *file, const char *name);
const char *safetensors_metadata(const Safetensors *file, const char *key);

/* Writes atomically (file_write_parts), with the tensors in the order given and not copied. They
 * must be little-endian, with names that differ. Equal input gives equal bytes. */
bool safetensors_write(const char *path, const Safetensors *file, Error *error);
