/* Making small data files for tests. */
#pragma once

#include "formats/array.h"
#include "formats/image.h"

/* A string literal that may hold NULs. */
#define LITERAL_BYTES(text)                                                                        \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* From "uint8 2x3: 1 2 3 4 5 6". Values that are left out count on from the last, modulo 256. */
Array test_array(Arena *arena, const char *description, bool big_endian);
/* The same text again, with every value. */
const char *test_array_text(Arena *arena, const Array *array);

Bytes test_idx(Arena *arena, const char *description);
Bytes test_npy(Arena *arena, const char *description);
Bytes test_gzip(Arena *arena, Bytes content);
/* Every other member is deflated. */
Bytes test_zip(Arena *arena, const char *const *names, const Bytes *contents, int count);
/* At the best quality. `orientation` is Exif's, or 0 for none. Four channels are CMYK. */
Bytes test_jpeg(Arena *arena, Image image, int orientation);
/* From a description of uint8 [height, width, channels]. */
Image test_image(Arena *arena, const char *description);

/* Writes a file under test_folder(), with its folders, and gzipped if the name ends in .gz.
 * `content` is one of these, or else the file's text:
 *
 *     idx ARRAY      npy ARRAY      png ARRAY      jpeg ARRAY
 *     npz KEY=ARRAY;KEY=ARRAY       cifar LABEL LABEL ... */
const char *test_data_file(Arena *arena, const char *name, const char *content);
