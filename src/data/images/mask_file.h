/* One mask's file: the values that it holds, and its pixels as classes. */
#pragma once

#include "data/images/pass.h"
#include "data/images/pictures.h"

/* A pixel's value: a grey level or a palette's index, or else MASK_COLOUR plus 0xRRGGBB. */
typedef uint32_t MaskValue;

enum { MASK_COLOUR = 1 << 24, MASK_MOST_WIDE = 64, MASK_WHITE = 255 };

/* A colour's value. That of a grey is its level. */
MaskValue mask_colour(uint32_t rgb);

typedef struct {
    Extent extent;
    uint8_t narrow[256 / 8]; /* a bit for each value below 256 that occurs */
    /* The other values. In a file with a palette of colours, instead each index that occurs,
     * shifted left by 24 bits, plus its 0xRRGGBB. */
    uint32_t wide[MASK_MOST_WIDE];
    int wide_count;
    bool overflows; /* there are more of those */
    bool indexed, is_jpeg;
    /* Shares of the pixels: nearly black or nearly white, and the same as the one to the left. */
    float extreme, flat;
} MaskSurvey;

/* Its row is a MaskSurvey, and it has no settings. */
FileWork mask_survey_file;
int mask_survey_count(const MaskSurvey *survey);

/* For a value below 256. */
static inline bool mask_survey_holds(const MaskSurvey *survey, MaskValue value)
{
    return survey->narrow[value / 8] >> value % 8 & 1;
}

/* Whether a file is a plausible mask, and not a photograph. */
bool mask_is_plausible(const char *path);
/* The same for one or more files, judging by two of them. */
bool masks_are_plausible(Names paths);

typedef struct {
    MaskValue value;
    int index;
} MaskClass;

typedef struct {
    Extent extent;
    Framing framing;
    bool bytes;             /* the row holds bytes, else floats */
    bool by_colour;         /* a palette's colours count, and not its indices */
    bool threshold;         /* the classes are simply dark and light */
    VEC(MaskClass) classes; /* in the order of their values, with every value that occurs */
} MaskCoding;

/* Its settings are a MaskCoding. Each pixel takes the class of the nearest in the file. */
FileWork mask_encode_file;
