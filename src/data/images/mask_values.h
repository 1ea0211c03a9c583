/* The values that a field's masks hold, and the classes that those stand for. */
#pragma once

#include "data/images/mask_file.h"

typedef struct {
    MaskValue value;
    const char *path; /* of the first file that has it */
} MaskSighting;

typedef struct {
    VEC(MaskSighting) values;   /* in order */
    Extent usual;               /* the commonest size */
    bool by_colour;             /* the values are colours, which includes greys */
    bool is_blurred;            /* black and white, with the greys that JPEG or resizing leave */
    bool white_is_one;          /* some files have 255 for the 1 of the others */
    const MaskSurvey **surveys; /* for each source, one for each file */
    /* A file that has too many values to be a mask, or NULL; and whether any is JPEG. */
    const char *crowded;
    bool has_jpeg;
} MaskValues;

/* Looks through all of a field's files. */
bool mask_values_find(const DataContext *cx, const FieldLoad *load, MaskValues *found);
/* Sets the field's classes and void, unless it is trained, and what `coding` needs of them. */
bool mask_values_classify(const DataContext *cx, FieldLoad *load, const MaskValues *found,
                          MaskCoding *coding);
